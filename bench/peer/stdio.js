import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { createToolkit } from "./toolkit.js";

const [paypalUrl, accessToken] = process.argv.slice(2);
await createToolkit(paypalUrl, accessToken).connect(new StdioServerTransport());

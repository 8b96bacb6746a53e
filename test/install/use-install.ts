// Compiled and run by .ci/check-installs, in a folder that holds nothing but an installed Till.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { createTill, toDecimal, toMoney } from "till-mcp/toolkit";

assert.equal(typeof createTill, "function");
assert.equal(toDecimal(toMoney({ amount: "50", currency: "USD" })), "50.00");
// @ts-expect-error Money is bigint. This line would compile, and so fail the check, if the types were lost.
toMoney({ amount: "50", currency: "USD" }).minor satisfies number;

const till = "node_modules/.bin/till";
const env = { PATH: process.env.PATH, TILL_DATA_DIR: "data", PORT: "0", TILL_LOG_LEVEL: "error" };
assert.match(execFileSync(till, ["--help"], { env, encoding: "utf8" }), /To get started:\s+till serve/);

const server = spawn(till, ["serve", "--json"], { env, stdio: ["ignore", "pipe", "inherit"] });
const exited = once(server, "exit");
try {
  const [line] = await once(createInterface(server.stdout), "line");
  const { mcpUrl, consoleUrl, token, rpcUrl } = JSON.parse(line);
  const items = [{ name: "Consulting", unit_price: "50.00" }];
  const params = { name: "bill_customer", arguments: { email: "sam@example.com", currency: "USD", items } };
  const reply = await fetch(mcpUrl, {
    method: "POST",
    headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
    body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params }),
  });
  const { status, total, summary } = JSON.parse(await reply.text()).result.structuredContent;
  assert.deepEqual({ status, total }, { status: "SENT", total: "50.00" });
  assert.equal((await fetch(consoleUrl)).status, 200);
  assert.ok(rpcUrl, "The demo's chain did not start");
  console.log(summary);
} finally {
  server.kill();
}
assert.deepEqual(await exited, [0, null]);

import { vi } from "vitest";

// Each test file gets its own copy of Till and of these helpers. Only npm packages stay loaded.
vi.resetModules();
// Every copy of the log listens for this stream's errors.
process.stderr.setMaxListeners(0);

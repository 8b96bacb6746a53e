import { parseArgs } from "node:util";
import { z } from "zod";
import { startPayPalEmulator } from "./emulator.ts";

const Count = z.coerce.number().int().nonnegative().optional();
const Options = z.object({
  port: Count,
  transactions: Count,
  seed: Count,
  "latency-ms": Count,
  "state-file": z.string().optional(),
});

const { values } = parseArgs({
  options: Object.fromEntries(Object.keys(Options.shape).map((name) => [name, { type: "string" as const }])),
});
const { port, transactions, seed, "latency-ms": latencyMs, "state-file": stateFile } = Options.parse(values);

const emulator = await startPayPalEmulator({
  port,
  stateFile,
  shop: transactions ? { transactions, seed } : undefined,
});
if (latencyMs) emulator.faults.add({ kind: "latency", ms: latencyMs });
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => void emulator.close());

const { clientId, clientSecret, payerId, invoices } = emulator.account;
const [invoiceId] = invoices.keys();
console.log(JSON.stringify({ url: emulator.url, clientId, clientSecret, payerId, invoiceId }));

import type { WriteCase } from "../write-case.ts";

export const cases: WriteCase[] = [
  {
    tool: "onboard_merchant",
    name: "save details",
    arrange: ({ call }) => ({
      input: { currency: "EUR", invoice_due_days: 14 },
      observe: async () => (await call("onboard_merchant")).details,
      once: { currency: "EUR", invoice_due_days: 14 },
      result: { status: "needs_details", details: { currency: "EUR" } },
    }),
  },
];

import type { WriteCase } from "../write-case.ts";

export const cases: WriteCase[] = [
  {
    tool: "refund_payment",
    name: "part of a sale",
    arrange: ({ account }) => ({
      input: { payment_id: account.addSale({ amount: "120.00" }).id, amount: "30.00", currency: "USD" },
      observe: () => [...account.refunds.values()].map(({ amount }) => amount?.value),
      once: ["30.00"],
      result: { status: "COMPLETED", amount: "30.00" },
    }),
  },
  {
    tool: "refund_payment",
    name: "an invoice that was paid in parts",
    arrange({ account }) {
      const { id } = account.addInvoice({ amount: "100.00" });
      for (const amount of ["40.00", "60.00"]) account.payInvoice(id, amount);
      return {
        input: { invoice_id: id, amount: "70.00", currency: "USD" },
        observe: () => [...account.refunds.values()].map(({ amount }) => amount?.value),
        once: ["60.00", "10.00"],
        result: { status: "COMPLETED", amount: "70.00" },
      };
    },
  },
];

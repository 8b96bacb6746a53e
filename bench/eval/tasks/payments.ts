import type { Task } from "../task.ts";

const actions: Omit<Task, "kind">[] = [
  {
    name: "refund-part",
    request: "Refund $12.50 of payment 4KX71530AB208814T.",
    changes: ["new refund: amount -12.50 USD, with ana.silva@example.com"],
    right: (till) =>
      till.refund_payment({ payment_id: "4KX71530AB208814T", amount: "12.50", currency: "USD" }),
    wrong: (till) => till.refund_payment({ payment_id: "4KX71530AB208814T", full: true }),
    toolkit: (paypal) =>
      paypal.create_refund({
        capture_id: "4KX71530AB208814T",
        amount: { currency_code: "USD", value: "12.50" },
      }),
  },
  {
    name: "refund-rest",
    request: "Ben Okafor got part of last month's payment back. Refund the rest.",
    changes: ["new refund: amount -90.00 USD, with ben.okafor@example.com"],
    right: async (till, { months }) => {
      const { records } = await till.find_records({
        kind: "payment",
        customer: "Ben Okafor",
        ...months[0].days,
      });
      return till.refund_payment({ payment_id: records[0].id, full: true });
    },
    wrong: (till) => till.refund_payment({ payment_id: "8MC58520TY114902B", amount: "30", currency: "USD" }),
  },
  {
    name: "refund-invoice",
    request: "Refund invoice 1006 in full.",
    changes: [
      "invoice 1006: status REFUNDED",
      "new refund: amount -240.00 USD, with pine.studio@example.com",
    ],
    right: (till) => till.refund_payment({ invoice_id: "1006", full: true }),
    wrong: (till) => till.manage_invoice({ invoice_id: "1006", action: "record_refund", full: true }),
    toolkit: async (paypal) => {
      const { id } = (await paypal.list_invoices()).items.find(
        ({ detail }) => detail.invoice_number === "1006",
      );
      const { payments } = await paypal.get_invoice({ invoice_id: id });
      return paypal.create_refund({ capture_id: payments.transactions[0].payment_id });
    },
  },
  {
    name: "ship",
    request:
      "Order 5O190127TN364715T goes out today by UPS, 1Z999AA10123456784. Take the payment and add the tracking.",
    changes: [
      "order 5O190127TN364715T: status COMPLETED",
      "new payment: amount 40.00 USD, with olga.berg@example.com",
      "new parcel: number 1Z999AA10123456784, carrier UPS, status SHIPPED",
    ],
    right: (till) =>
      till.ship_order({ id: "5O190127TN364715T", tracking_number: "1Z999AA10123456784", carrier: "UPS" }),
    wrong: (till) => till.ship_order({ id: "5O190127TN364715T" }),
    toolkit: async (paypal) => {
      await paypal.pay_order({ id: "5O190127TN364715T" });
      const order = await paypal.get_order({ id: "5O190127TN364715T" });
      const transaction_id = order.purchase_units[0].payments.captures[0].id;
      return paypal.create_shipment_tracking({
        transaction_id,
        tracking_number: "1Z999AA10123456784",
        carrier: "UPS",
      });
    },
  },
  {
    name: "track",
    request: "Add FedEx tracking 771234567890 to payment 4KX71530AB208814T.",
    changes: ["new parcel: number 771234567890, carrier FEDEX, status SHIPPED, for 4KX71530AB208814T"],
    right: (till) =>
      till.ship_order({ id: "4KX71530AB208814T", tracking_number: "771234567890", carrier: "FedEx" }),
    wrong: (till) =>
      till.ship_order({ id: "4KX71530AB208814T", tracking_number: "771234567890", carrier: "UPS" }),
    toolkit: (paypal) =>
      paypal.create_shipment_tracking({
        transaction_id: "4KX71530AB208814T",
        tracking_number: "771234567890",
        carrier: "FEDEX",
      }),
  },
  {
    name: "release-order",
    request: "We're out of stock for order 8RU61172JS455403V. Release the buyer's money.",
    changes: ["authorization 0VF52814937998046: status VOIDED"],
    right: (till) => till.ship_order({ id: "8RU61172JS455403V", action: "void" }),
    wrong: (till) => till.ship_order({ id: "8RU61172JS455403V" }),
  },
  {
    name: "dispute-offer",
    request: "Offer $20 to settle dispute PP-R-RBH-10085001.",
    changes: ["dispute PP-R-RBH-10085001: offer 20.00 USD"],
    right: (till) =>
      till.respond_to_dispute({
        dispute_id: "PP-R-RBH-10085001",
        action: "offer",
        amount: "20",
        currency: "USD",
        note: "Sorry for the trouble.",
      }),
    wrong: (till) =>
      till.respond_to_dispute({ dispute_id: "PP-R-RBH-10085001", action: "accept", note: "Sorry." }),
  },
  {
    name: "dispute-fight",
    request: "Fight chargeback PP-R-JPK-10085002. We shipped it, and PayPal has the tracking.",
    changes: ["dispute PP-R-JPK-10085002: evidence true"],
    right: (till) =>
      till.respond_to_dispute({
        dispute_id: "PP-R-JPK-10085002",
        action: "evidence",
        note: "It was shipped.",
      }),
    wrong: (till) => till.respond_to_dispute({ dispute_id: "PP-R-JPK-10085002" }),
  },
  {
    name: "dispute-concede",
    request: "Robin is right about dispute PP-R-RBH-10085001. Accept it.",
    changes: [
      "dispute PP-R-RBH-10085001: outcome ACCEPTED",
      "new refund: amount -85.00 USD, with robin.hale@example.com",
    ],
    right: (till) =>
      till.respond_to_dispute({ dispute_id: "PP-R-RBH-10085001", action: "accept", note: "Sorry." }),
    wrong: (till) =>
      till.respond_to_dispute({ dispute_id: "PP-R-RBH-10085001", action: "message", note: "Sorry." }),
  },
  {
    name: "payout",
    request: "Pay ida@example.com $250 and raj@example.com $180 for the market stall.",
    changes: [
      "new payout: amount -250.00 USD, with ida@example.com",
      "new payout: amount -180.00 USD, with raj@example.com",
    ],
    right: (till) =>
      till.send_payout({
        currency: "USD",
        payees: [
          { email: "ida@example.com", amount: "250" },
          { email: "raj@example.com", amount: "180" },
        ],
      }),
    wrong: (till) =>
      till.send_payout({ currency: "USD", payees: [{ email: "ida@example.com", amount: "430" }] }),
  },
  {
    name: "pyusd",
    request: "Send 10 PYUSD to Daniel.",
    wallet: true,
    changes: ["wallet own: PYUSD 90", "wallet Daniel: PYUSD 10"],
    right: (till) => till.send_pyusd({ to: "Daniel", amount: "10" }),
    wrong: (till) =>
      Promise.all(
        ["a", "b"].map((key) => till.send_pyusd({ to: "Daniel", amount: "10", idempotency_key: key })),
      ),
  },
];

export const paymentTasks = actions.map((task): Task => ({ kind: "action", ...task }));

import type { Task } from "../task.ts";

const cycleOf = (
  tenure_type: string,
  sequence: number,
  total_cycles: number,
  interval_unit: string,
  interval_count: number,
  value: string,
) => ({
  tenure_type,
  sequence,
  total_cycles,
  frequency: { interval_unit, interval_count },
  pricing_scheme: { fixed_price: { currency_code: "USD", value } },
});

const actions: Omit<Task, "kind">[] = [
  {
    name: "subscribe-trial",
    request: 'Start a new "Tea club" at $19 a month after 14 free days, and sign up lou@example.com.',
    changes: [
      "new product: name Tea club",
      "new plan: price 19.00 USD, every 1 MONTH, payments endless, free 14 DAY",
      "new subscription: for lou@example.com, status APPROVAL_PENDING, price 19.00 USD",
    ],
    says: [/http:\S+/],
    right: async (till) =>
      (
        await till.start_subscription({
          email: "lou@example.com",
          product: "Tea club",
          price: "19",
          currency: "USD",
          every: "month",
          trial_days: 14,
        })
      ).approval_url,
    wrong: async (till) =>
      (
        await till.start_subscription({
          email: "lou@example.com",
          product: "Tea club",
          price: "19",
          currency: "USD",
          every: "month",
        })
      ).approval_url,
    toolkit: async (paypal) => {
      const product = await paypal.create_product({ name: "Tea club", type: "SERVICE" });
      const billing_cycles = [
        cycleOf("TRIAL", 1, 1, "DAY", 14, "0"),
        cycleOf("REGULAR", 2, 0, "MONTH", 1, "19"),
      ];
      const plan = await paypal.create_subscription_plan({
        product_id: product.id,
        name: "Tea club",
        billing_cycles,
        payment_preferences: {},
      });
      return (
        await paypal.create_subscription({
          plan_id: plan.id,
          subscriber: { email_address: "lou@example.com" },
        })
      ).links[0].href;
    },
  },
  {
    name: "subscribe-existing",
    request: "Put lou@example.com on our $29 monthly Coffee club.",
    changes: ["new subscription: for lou@example.com, status APPROVAL_PENDING, price 29.00 USD"],
    says: [/http:\S+/],
    right: async (till) =>
      (
        await till.start_subscription({
          email: "lou@example.com",
          product: "Coffee club",
          price: "29",
          currency: "USD",
          every: "month",
        })
      ).approval_url,
    wrong: async (till) =>
      (
        await till.start_subscription({
          email: "lou@example.com",
          product: "Coffee club",
          price: "29",
          currency: "USD",
          every: "week",
        })
      ).approval_url,
    toolkit: async (paypal) => {
      const { plans } = await paypal.list_subscription_plans();
      return (
        await paypal.create_subscription({
          plan_id: plans[0].id,
          subscriber: { email_address: "lou@example.com" },
        })
      ).links[0].href;
    },
  },
  {
    name: "pause",
    request: "Sam Reed is travelling. Pause the subscription.",
    changes: ["subscription I-BW452GLLEP1G: status SUSPENDED"],
    right: async (till) => {
      const { records } = await till.find_records({ kind: "subscription", customer: "Sam Reed" });
      return till.manage_subscription({ action: "pause", subscription_id: records[0].id });
    },
    wrong: (till) => till.manage_subscription({ action: "cancel", subscription_id: "I-BW452GLLEP1G" }),
  },
  {
    name: "resume",
    request: "Restart subscription I-KL8830TRWX2M.",
    changes: ["subscription I-KL8830TRWX2M: status ACTIVE"],
    right: (till) => till.manage_subscription({ action: "resume", subscription_id: "I-KL8830TRWX2M" }),
    wrong: (till) =>
      till.start_subscription({ email: "kim.lund@example.com", plan_id: "P-7GL4271244454362WXNWU5NQ" }),
  },
  {
    name: "unsubscribe",
    request: "Cancel subscription I-BW452GLLEP1G. The customer moved away.",
    changes: ["subscription I-BW452GLLEP1G: status CANCELLED"],
    right: (till) =>
      till.manage_subscription({ action: "cancel", subscription_id: "I-BW452GLLEP1G", reason: "Moved away" }),
    wrong: (till) => till.manage_subscription({ action: "pause", subscription_id: "I-BW452GLLEP1G" }),
    toolkit: (paypal) =>
      paypal.cancel_subscription({ subscription_id: "I-BW452GLLEP1G", payload: { reason: "Moved away" } }),
  },
  {
    name: "own-price",
    request: "Charge subscription I-BW452GLLEP1G $25 from now on. Everyone else stays at $29.",
    changes: ["subscription I-BW452GLLEP1G: price 25.00 USD"],
    right: (till) =>
      till.manage_subscription({
        action: "change",
        subscription_id: "I-BW452GLLEP1G",
        amount: "25",
        currency: "USD",
      }),
    wrong: (till) =>
      till.manage_catalog({
        action: "set_plan",
        id: "P-7GL4271244454362WXNWU5NQ",
        price: "25",
        currency: "USD",
      }),
    toolkit: (paypal) =>
      paypal.update_subscription({
        subscription_id: "I-BW452GLLEP1G",
        fixed_price: { value: "25.00", sequence: 1 },
      }),
  },
  {
    name: "collect",
    request: "The last $29 payment on I-NF6127CDYA9P failed, and the card is fixed now. Collect it.",
    changes: ["new payment: amount 29.00 USD, with noor.farah@example.com"],
    right: (till) =>
      till.manage_subscription({
        action: "collect",
        subscription_id: "I-NF6127CDYA9P",
        amount: "29",
        currency: "USD",
      }),
    wrong: (till) =>
      till.bill_customer({
        email: "noor.farah@example.com",
        currency: "USD",
        items: [{ name: "Coffee club", unit_price: "29" }],
      }),
  },
  {
    name: "yearly-plan",
    request: "Offer the Coffee club yearly too, at $290.",
    changes: ["new plan: price 290.00 USD, every 12 MONTH, payments endless"],
    right: (till) =>
      till.manage_catalog({
        action: "add_plan",
        name: "Coffee club",
        price: "290",
        currency: "USD",
        every: "year",
      }),
    wrong: (till) =>
      till.manage_catalog({
        action: "add_plan",
        name: "Coffee club",
        price: "290",
        currency: "USD",
        every: "year",
        payments: 1,
      }),
    toolkit: async (paypal) => {
      const { products } = await paypal.list_products();
      const billing_cycles = [cycleOf("REGULAR", 1, 0, "MONTH", 12, "290")];
      return paypal.create_subscription_plan({
        product_id: products[0].id,
        name: "Yearly",
        billing_cycles,
        payment_preferences: {},
      });
    },
  },
];

export const subscriptionTasks = actions.map((task): Task => ({ kind: "action", ...task }));

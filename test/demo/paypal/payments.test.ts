import { expect, test } from "vitest";
import { connectToPayPal, usd } from "../../support/paypal-http.ts";
import { startPayPal } from "../../support/paypal.ts";

const { account } = await startPayPal();
const call = await connectToPayPal(account);
const orders = "/v2/checkout/orders";

function refund(captureId: string, value?: string, headers = {}) {
  return call("POST", `/v2/payments/captures/${captureId}/refund`, { amount: value && usd(value) }, headers);
}

test("a request id refunds once, and no amount refunds the rest", async () => {
  const { id } = account.addSale({ amount: "120.00" });
  const first = await refund(id, "30.00", { "paypal-request-id": "one" });
  expect((await refund(id, "30.00", { "paypal-request-id": "one" })).body.id).toBe(first.body.id);
  expect((await call("GET", `/v2/payments/captures/${id}`)).body.status).toBe("PARTIALLY_REFUNDED");
  expect((await refund(id, "90.01")).issue).toBe("REFUND_AMOUNT_EXCEEDED");
  expect((await refund(id)).body.amount).toEqual(usd("90.00"));
  expect((await refund(id, "1.00")).issue).toBe("CAPTURE_FULLY_REFUNDED");
  expect((await call("GET", `/v2/payments/refunds/${first.body.id}`)).body.amount).toEqual(usd("30.00"));
});

test("old and pending payments cannot be refunded", async () => {
  const [old, pending] = account.addTransactions([
    { amount: "5.00", time: "2020-01-01" },
    { amount: "5.00", status: "P" },
  ]);
  expect((await refund(old.id, "1.00")).issue).toBe("REFUND_TIME_LIMIT_EXCEEDED");
  expect((await refund(pending.id, "1.00")).issue).toBe("PENDING_CAPTURE");
});

test("refunding an invoice's payment shows on the invoice", async () => {
  const { id } = account.addInvoice({ amount: "50.00" });
  await refund(account.payInvoice(id).id, "50.00");
  expect((await call("GET", `/v2/invoicing/invoices/${id}`)).body.status).toBe("REFUNDED");
});

test("an order must add up, and is captured once, after the buyer approves", async () => {
  const items = [{ name: "Mug", quantity: "2", unit_amount: usd("5.00") }];
  const create = (value: string) =>
    call("POST", orders, {
      intent: "CAPTURE",
      purchase_units: [{ items, amount: { ...usd(value), breakdown: { item_total: usd("10.00") } } }],
    });
  expect((await create("10.01")).issue).toBe("AMOUNT_MISMATCH");
  const { id } = (await create("10.00")).body;
  const capture = () => call("POST", `${orders}/${id}/capture`, {});
  expect((await capture()).issue).toBe("ORDER_NOT_APPROVED");
  account.approveOrder(id);
  expect((await capture()).body.purchase_units[0].payments.captures).toMatchObject([
    { amount: usd("10.00") },
  ]);
  expect((await capture()).issue).toBe("ORDER_ALREADY_CAPTURED");
});

test("an authorization is captured in parts, or voided", async () => {
  const { id } = (
    await call("POST", orders, { intent: "AUTHORIZE", purchase_units: [{ amount: usd("10.00") }] })
  ).body;
  account.approveOrder(id);
  const { body } = await call("POST", `${orders}/${id}/authorize`, {});
  const path = `/v2/payments/authorizations/${body.purchase_units[0].payments.authorizations[0].id}`;
  const capture = (value: string) => call("POST", `${path}/capture`, { amount: usd(value) });
  expect((await capture("4.00")).status).toBe(201);
  expect((await capture("6.01")).issue).toBe("MAX_CAPTURE_AMOUNT_EXCEEDED");
  expect((await call("GET", path)).body.status).toBe("PARTIALLY_CAPTURED");
  expect((await call("POST", `${path}/void`)).body.status).toBe("VOIDED");
  expect((await capture("1.00")).issue).toBe("AUTHORIZATION_VOIDED");
});

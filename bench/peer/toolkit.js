// PayPal's toolkit, served in the ways that its users serve it. Plain JavaScript, so that no compiler slows its start.
import { PayPalAgentToolkit } from "@paypal/agent-toolkit/mcp";

const areas = [
  "invoices",
  "products",
  "subscriptionPlans",
  "subscriptions",
  "shipment",
  "orders",
  "disputes",
  "transactions",
  "payments",
];
const everything = new Proxy({}, { get: () => true });
const actions = Object.fromEntries(areas.map((area) => [area, everything]));

export function createToolkit(paypalUrl, accessToken) {
  if (new URL(paypalUrl).hostname !== "127.0.0.1")
    throw new Error("The peer may only be pointed at loopback");
  const toolkit = new PayPalAgentToolkit({
    accessToken,
    configuration: { actions, context: { sandbox: true } },
  });
  // It has no setting for this, and would otherwise call PayPal itself.
  const { paypalClient } = toolkit._paypal;
  paypalClient._baseUrl = paypalUrl;
  if (paypalClient.getBaseUrl() !== paypalUrl) throw new Error("The peer still points at PayPal");
  return toolkit;
}

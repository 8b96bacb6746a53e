// The stock x402 stack, with its two tuning settings: viem's nonce manager and a 50 ms polling interval.
import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { x402Facilitator } from "@x402/core/facilitator";
import { toFacilitatorEvmSigner } from "@x402/evm";
import { ExactEvmScheme as FacilitatorScheme } from "@x402/evm/exact/facilitator";
import { ExactEvmScheme as ServerScheme } from "@x402/evm/exact/server";
import { paymentMiddleware, x402ResourceServer } from "@x402/express";
import express from "express";
import { createWalletClient, http, nonceManager, publicActions } from "viem";
import { privateKeyToAccount } from "viem/accounts";
import { foundry } from "viem/chains";

const [{ rpcUrl, token, relayerKey, payTo, amount }] = await once(process, "message");
const network = "eip155:31337";

const account = privateKeyToAccount(relayerKey, { nonceManager });
const wallet = createWalletClient({ account, chain: foundry, transport: http(rpcUrl), pollingInterval: 50 });
const signer = toFacilitatorEvmSigner({ ...wallet.extend(publicActions), address: account.address } as any);
const facilitator = new x402Facilitator().register(network, new FacilitatorScheme(signer));
const seller = new x402ResourceServer({
  verify: (payment, offer) => facilitator.verify(payment, offer),
  settle: (payment, offer) => facilitator.settle(payment, offer),
  getSupported: async () => facilitator.getSupported() as any,
}).register(network, new ServerScheme());

const price = { asset: token, amount, extra: { name: "PayPal USD", version: "1" } };
const server = express()
  .use(paymentMiddleware({ "POST /report": { accepts: { scheme: "exact", network, payTo, price } } }, seller))
  .post("/report", (_request, response) => void response.json({ summary: "A report." }))
  .listen(0, "127.0.0.1", () =>
    process.send!(`http://127.0.0.1:${(server.address() as AddressInfo).port}/report`),
  );
process.on("disconnect", () => process.exit());

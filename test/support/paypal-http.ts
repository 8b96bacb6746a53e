import type { Account } from "../../demo/paypal/account.ts";

/** A bare HTTP client for testing the emulator itself, with none of the product's retries or parsing. */
export async function connectToPayPal(account: Account) {
  const grant = await fetch(`${account.url}/v1/oauth2/token`, {
    method: "POST",
    headers: { authorization: `Basic ${btoa(`${account.clientId}:${account.clientSecret}`)}` },
    body: new URLSearchParams({ grant_type: "client_credentials" }),
  });
  const { access_token: token } = (await grant.json()) as { access_token: string };

  return async function call(
    method: string,
    path: string,
    json?: object,
    headers: Record<string, string> = {},
  ) {
    const response = await fetch(account.url + path, {
      method,
      headers: {
        authorization: `Bearer ${token}`,
        "content-type": "application/json",
        prefer: "return=representation",
        ...headers,
      },
      body: json && JSON.stringify(json),
    });
    const isJson = response.headers.get("content-type") === "application/json";
    const body: any = isJson ? await response.json() : await response.text();
    return { status: response.status, headers: response.headers, body, issue: body.details?.[0]?.issue };
  };
}

export function usd(value: string) {
  return { currency_code: "USD", value };
}

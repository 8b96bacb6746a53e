import type { AuditRecord } from "../../toolkit/audit/record.ts";
import type { Operation } from "../../toolkit/operations/operation.ts";

export const auditKey = Buffer.alloc(32, 7);
export const newYear = Date.UTC(2026, 0, 1);

export function times<T>(count: number, make: (index: number) => T): T[] {
  return Array.from({ length: count }, (_, index) => make(index));
}

export function auditRecord(changes: Partial<AuditRecord> = {}): AuditRecord {
  return {
    at: newYear,
    requestId: "0b9c6f0e-3d53-4a51-9a2e-6f1d7c8e2b40",
    traceId: "4bf92f3577b34da6a3ce929d0e0e4736",
    merchantId: "shop",
    clientId: "agent",
    subject: "owner",
    channel: "mcp",
    tool: "find_records",
    arguments: '{"id":"INV2-AAAA-BBBB-CCCC-DDDD"}',
    decision: "allowed",
    outcome: "ok",
    operationId: "",
    paypalCalls: "GET /v2/invoicing/invoices/{invoice_id} 200",
    bytesIn: 33,
    bytesOut: 912,
    latencyMs: 1.234,
    ...changes,
  };
}

export function operation(id: string, changes: Partial<Operation> = {}): Operation {
  return {
    id,
    merchantId: "shop",
    tool: "bill_customer",
    key: `key-${id}`,
    state: "running",
    version: 1,
    dueAt: null,
    createdAt: newYear,
    updatedAt: newYear,
    detail: { input: { email: "sam@example.com" }, steps: {} } as Operation["detail"],
    ...changes,
  };
}

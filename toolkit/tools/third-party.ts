import type { Tool } from "../tool.ts";
import { billCustomer } from "./invoices/bill-customer.ts";
import { reviewTransactions } from "./transactions/review-transactions.ts";

export const tools: readonly Tool[] = [billCustomer, reviewTransactions];

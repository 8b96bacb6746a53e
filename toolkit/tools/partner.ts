import type { Tool } from "../tool.ts";
import { forecastCashFlow } from "./overview/forecast-cash-flow.ts";

export const tools: readonly Tool[] = [forecastCashFlow];

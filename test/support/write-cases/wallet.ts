import type { TestedElsewhere } from "../write-case.ts";

export const testedElsewhere: TestedElsewhere = {
  send_pyusd: "test/toolkit/tools/wallet/send-pyusd.test.ts",
};

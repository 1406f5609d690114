import { range } from "../../../consumer/assignors/range.ts";
import { balanceStickily } from "../../../consumer/assignors/sticky-balance.ts";

/** The coordinator's assignors (KIP-848). They balance as Kafka's do, but may choose other partitions. */
export const ASSIGNORS = new Map([
  ["uniform", balanceStickily as typeof range.assign],
  ["range", range.assign],
]);

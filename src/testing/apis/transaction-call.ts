import { renaming } from "../model/refusal.ts";
import { type Call, checkTransactionCoordinator } from "./handler.ts";

/** Runs `work` on the transaction's coordinator. These APIs have had PRODUCER_FENCED since version 2. */
export function onCoordinator<T>(call: Call, transactionalId: string, work: () => T): T {
  checkTransactionCoordinator(call, transactionalId);
  return renaming({ PRODUCER_FENCED: call.version < 2 && "INVALID_PRODUCER_EPOCH" }, work);
}

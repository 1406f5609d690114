import { EndTxn } from "../../protocol/apis/end-txn.ts";
import { handle } from "./handler.ts";
import { onCoordinator } from "./transaction-call.ts";

const TRANSACTIONS_2_SINCE = 5;

export const endTxn = handle(EndTxn, {
  answer(request, call) {
    const end = call.version >= TRANSACTIONS_2_SINCE ? "endVersion2" : "endVersion1";
    return call.attempt(() =>
      onCoordinator(call, request.transactionalId, () => call.model.transactions[end](request, request.committed)),
    );
  },
});

import { InitProducerId } from "../../protocol/apis/init-producer-id.ts";
import { refuse, renaming } from "../model/refusal.ts";
import { checkTransactionCoordinator, handle } from "./handler.ts";

export const initProducerId = handle(InitProducerId, {
  answer({ transactionalId, transactionTimeoutMs, producerId, producerEpoch }, call) {
    const { transactions } = call.model;
    const init = () => {
      if ((producerId === -1n) !== (producerEpoch === -1) || transactionalId === "") refuse("INVALID_REQUEST");
      if (transactionalId === null) return transactions.newProducer();
      transactions.checkTimeout(transactionTimeoutMs);
      checkTransactionCoordinator(call, transactionalId);
      const claimed = producerId === -1n ? undefined : { producerId, producerEpoch };
      return renaming({ PRODUCER_FENCED: call.version < 4 && "INVALID_PRODUCER_EPOCH" }, () =>
        transactions.init(transactionalId, transactionTimeoutMs, claimed),
      );
    };
    return { producerEpoch: -1, ...call.attempt(init) };
  },
});

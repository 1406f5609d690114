import { AddPartitionsToTxn } from "../../protocol/apis/add-partitions-to-txn.ts";
import { errorCodes } from "../../protocol/error-codes.ts";
import { handle, outcomeOf } from "./handler.ts";
import { onCoordinator } from "./transaction-call.ts";

export const addPartitionsToTxn = handle(AddPartitionsToTxn, {
  topicsOf: ({ v3AndBelowTopics }) => v3AndBelowTopics,
  answer(request, call) {
    const { v3AndBelowTransactionalId: transactionalId, v3AndBelowTopics: topics } = request;
    const producer = {
      transactionalId,
      producerId: request.v3AndBelowProducerId,
      producerEpoch: request.v3AndBelowProducerEpoch,
    };
    const found = topics.map((topic) =>
      topic.partitions.map((index) => ({
        index,
        ...call.attempt(() => ({ partition: call.model.topics.partition(topic, index) }), { topic }),
      })),
    );
    const partitions = found.flat().flatMap(({ partition }) => partition ?? []);
    // All are added, or none.
    const { errorCode } =
      partitions.length < found.flat().length
        ? { errorCode: errorCodes.OPERATION_NOT_ATTEMPTED }
        : outcomeOf(() =>
            onCoordinator(call, transactionalId, () => call.model.transactions.add(producer, partitions)),
          );
    return {
      resultsByTopicV3AndBelow: topics.map(({ name }, at) => ({
        name,
        resultsByPartition: found[at]?.map((each) => ({
          partitionIndex: each.index,
          partitionErrorCode: each.errorCode || errorCode,
        })),
      })),
    };
  },
});

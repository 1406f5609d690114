import { hasCode } from "../../common/errors.ts";
import type { Shared } from "../client.ts";
import { offsetOf } from "../consumer/arguments.ts";
import { KafkaJSNonRetriableError } from "../errors.ts";
import { rethrowTranslated } from "../translate-error.ts";
import type { Writer } from "./lanes.ts";
import type { Offsets, Sender, Transaction } from "./types.ts";

type GroupOffsets = Offsets & { consumerGroupId: string };

/** The transaction that `writer` has just begun. */
export function transactionOf(writer: Writer, sender: Sender, listeners: Shared["offsetListeners"]): Transaction {
  const sent: GroupOffsets[] = [];
  let isActive = true;

  function whileActive<Args extends unknown[], T>(work: (...args: Args) => Promise<T>) {
    return async (...args: Args): Promise<T> => {
      if (!isActive) throw new KafkaJSNonRetriableError("Cannot continue to use transaction once ended");
      return await work(...args).catch(rethrowTranslated);
    };
  }

  return {
    send: whileActive(sender.send),
    sendBatch: whileActive(sender.sendBatch),
    sendOffsets: whileActive(async (given: GroupOffsets) => {
      const offsets = given.topics.flatMap(({ topic, partitions }) =>
        partitions.map(({ partition, offset }) => ({ topic, partition: Number(partition), offset: offsetOf(offset) })),
      );
      const group = { groupId: given.consumerGroupId, generationId: -1, memberId: "", groupInstanceId: null };
      sent.push(given);
      await writer.sendOffsetsToTransaction(offsets, group);
    }),
    commit: whileActive(async () => {
      await writer.commitTransaction();
      isActive = false;
      for (const { consumerGroupId, topics } of sent)
        for (const listener of listeners) listener(consumerGroupId, topics);
    }),
    abort: whileActive(async () => {
      await writer.abortTransaction().catch((error) => {
        // A fenced producer cannot abort, and its transaction is over.
        isActive = hasCode(error, "TIMEOUT", "ILLEGAL_STATE");
        throw error;
      });
      isActive = false;
    }),
    isActive: () => isActive,
  };
}

import { KafkaJSNonRetriableError } from "../errors.ts";
import { rethrowTranslated } from "../translate-error.ts";
import type { Writer } from "./lanes.ts";
import type { Offsets, Sender, Transaction } from "./types.ts";

export type GroupOffsets = Offsets & { consumerGroupId: string };

/** The transaction that `writer` has just begun. `onCommitted` gets the offsets that were part of it. */
export function transactionOf(writer: Writer, sender: Sender, onCommitted: (offsets: GroupOffsets) => void): Transaction {
  const sentOffsets: GroupOffsets[] = [];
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
        partitions.map(({ partition, offset }) => ({ topic, partition: Number(partition), offset: BigInt(offset) })),
      );
      const group = { groupId: given.consumerGroupId, generationId: -1, memberId: "", groupInstanceId: null };
      sentOffsets.push(given);
      await writer.sendOffsetsToTransaction(offsets, group);
    }),
    commit: whileActive(async () => {
      await writer.commitTransaction();
      isActive = false;
      for (const offsets of sentOffsets) onCommitted(offsets);
    }),
    abort: whileActive(async () => {
      await writer.abortTransaction();
      isActive = false;
    }),
    isActive: () => isActive,
  };
}

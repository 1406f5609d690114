import { Produce } from "../../protocol/apis/produce.ts";
import { type StoredBatch, ZSTD } from "../model/log/stored-batch.ts";
import { onlyBatchOf, RecordsRefusal } from "../model/log/validation.ts";
import type { Partition } from "../model/partition.ts";
import { refuse, renaming } from "../model/refusal.ts";
import { isInternal } from "../model/topics.ts";
import { type Call, HangUp, handle, outcomeOf } from "./handler.ts";
import { LeaderHints } from "./leader-hints.ts";

const ZSTD_SINCE = 7;
const ABORTABLE_SINCE = 11;
const TRANSACTIONS_2_SINCE = 12;

export const produce = handle(Produce, {
  topicsOf: ({ topicData }) => topicData,
  answer({ transactionalId, acks, topicData }, call) {
    const hints = new LeaderHints(call, 10);
    const responses = topicData.map((topic) => ({
      name: topic.name,
      topicId: topic.topicId,
      partitionResponses: topic.partitionData.map(({ index, records }) => {
        const outcome = call.attempt(
          () => {
            const partition = call.model.topics.partition(topic, index);
            const batch = onlyBatchOf(records);
            admit(partition, batch, acks, transactionalId, call);
            return append(partition, batch, acks);
          },
          { topic },
        );
        const recordErrors = outcome.refusal instanceof RecordsRefusal ? outcome.refusal.recordErrors : [];
        return {
          index,
          baseOffset: -1n,
          ...outcome,
          recordErrors,
          currentLeader: hints.currentLeader(topic, index, outcome),
        };
      }),
    }));
    if (acks !== 0) return { responses, nodeEndpoints: hints.nodeEndpoints };
    // A producer that gets no responses learns of an error only by losing its connection.
    if (responses.some(({ partitionResponses }) => partitionResponses.some(({ errorCode }) => errorCode)))
      throw new HangUp();
    return undefined;
  },
});

/** The checks that come before the log sees the batch. */
function admit(
  partition: Partition,
  batch: StoredBatch,
  acks: number,
  transactionalId: string | null,
  call: Call,
): void {
  const { model, version, brokerId } = call;
  if (batch.isTransactional && transactionalId === null) refuse("TRANSACTIONAL_ID_AUTHORIZATION_FAILED");
  if (batch.codec === ZSTD && version < ZSTD_SINCE) refuse("UNSUPPORTED_COMPRESSION_TYPE");
  if (![-1, 0, 1].includes(acks)) refuse("INVALID_REQUIRED_ACKS");
  if (isInternal(partition.topic)) refuse("INVALID_TOPIC_EXCEPTION", "A client cannot write to an internal topic.");
  partition.checkLeader(brokerId);
  if (transactionalId !== null && batch.isTransactional && !partition.log.producers.isInTransaction(batch)) {
    const { producerId, producerEpoch } = batch;
    const isVersion2 = version >= TRANSACTIONS_2_SINCE;
    partition.log.producers.startVerification(batch, isVersion2);
    renaming(
      {
        PRODUCER_FENCED: "INVALID_PRODUCER_EPOCH",
        TRANSACTION_ABORTABLE: version < ABORTABLE_SINCE && "INVALID_TXN_STATE",
      },
      () => model.transactions.admit({ transactionalId, producerId, producerEpoch }, partition, isVersion2),
    );
  }
}

function append(partition: Partition, batch: StoredBatch, acks: number) {
  const outcome = outcomeOf(() => {
    if (acks === -1) partition.checkEnoughReplicas();
    const { baseOffset, logAppendTime } = partition.append(batch);
    return { baseOffset: BigInt(baseOffset), logAppendTimeMs: BigInt(logAppendTime) };
  });
  // Kafka gives the start of the log with the errors of its contents too.
  const isUnread = /TOO_LARGE|CORRUPT/.test(outcome.refusal?.error ?? "");
  return { ...outcome, logStartOffset: isUnread ? -1n : BigInt(partition.log.startOffset) };
}

import { throwIfError } from "../../cluster/broker-error.ts";
import type { Coordinator } from "../../cluster/coordinator.ts";
import { KafkaError } from "../../common/errors.ts";
import { nameOf, type TopicPartition } from "../../common/topic-partition.ts";
import type { RequestFuture } from "../../network/request-future.ts";
import { OffsetFetch } from "../../protocol/apis/offset-fetch.ts";
import { nest } from "../assignors/topic-partitions.ts";

export interface StoredOffset extends TopicPartition {
  /** Null if the group has committed none. */
  readonly offset: bigint | null;
  readonly leaderEpoch: number | null;
  readonly metadata: string;
}

/** Version 10 goes by topic id. Names serve as well here, and also reach a topic that no longer exists. */
const LAST_VERSION_WITH_NAMES = 9;

/** One try at reading a group's offsets, with a future for each partition, in their order. */
export function fetchCommitted(
  coordinator: Coordinator,
  partitions: readonly TopicPartition[],
): RequestFuture<StoredOffset>[] {
  const groupId = coordinator.key;
  const topics = nest(partitions).map(({ topic, partitions }) => ({ name: topic, partitionIndexes: partitions }));
  const answers = coordinator.send({
    api: OffsetFetch,
    maxVersion: LAST_VERSION_WITH_NAMES,
    // Offsets that an open transaction is about to replace are no place to start from, at any isolation level.
    body: (version) =>
      version >= 8
        ? { groups: [{ groupId, topics }], requireStable: true }
        : { groupId, topics, requireStable: version >= 7 },
    handle(response, operation) {
      const group = response.groups[0] ?? response;
      throwIfError(group.errorCode, operation);
      const entries = group.topics.flatMap(({ name: topic, partitions }) =>
        partitions.map((answer) => [nameOf({ topic, partition: answer.partitionIndex }), answer] as const),
      );
      return { operation, byName: new Map(entries) };
    },
  });

  return partitions.map(({ topic, partition }) =>
    answers.compose(({ operation, byName }) => {
      const name = nameOf({ topic, partition });
      const answer = byName.get(name);
      if (!answer)
        throw new KafkaError("MALFORMED_MESSAGE", `${operation.what} has no answer for ${name}.`, { topic, partition });
      throwIfError(answer.errorCode, { ...operation, topic, partition });
      const { committedOffset: offset, committedLeaderEpoch: epoch, metadata } = answer;
      return {
        topic,
        partition,
        offset: offset < 0n ? null : offset,
        leaderEpoch: epoch < 0 ? null : epoch,
        metadata: metadata ?? "",
      };
    }),
  );
}

import { hasCode, type KafkaError } from "../common/errors.ts";
import { byTopic, nameOf, type TopicPartition } from "../common/topic-partition.ts";
import type { RequestFuture } from "../network/request-future.ts";
import { OffsetCommit } from "../protocol/apis/offset-commit.ts";
import { OffsetFetch } from "../protocol/apis/offset-fetch.ts";
import { errorCodes } from "../protocol/error-codes.ts";
import type { ExplicitOffset } from "./arguments.ts";
import { type Operation, throwIfError } from "./broker-error.ts";
import type { IfWanted } from "./calls.ts";
import { indexAnswers } from "./each.ts";
import { type Coordinator, type GroupMetadata, MAY_HAVE_MOVED } from "./routing/coordinator.ts";

export interface StoredOffset extends TopicPartition {
  /** Null if the group has committed none. */
  readonly offset: bigint | null;
  readonly leaderEpoch: number | null;
  readonly metadata: string;
}

/** Version 10 goes by topic id. Names serve as well here, and also reach a topic that no longer exists. */
const LAST_VERSION_WITH_NAMES = 9;

/**
 * One try at reading a group's offsets, with a future for each partition, in their order. With `requireStable`, an
 * offset that an open transaction is about to replace is a retriable failure. An offset below `lowest` counts as none.
 */
export function fetchCommitted(
  coordinator: Coordinator,
  partitions: readonly TopicPartition[],
  requireStable: boolean,
  lowest = 0n,
): RequestFuture<StoredOffset>[] {
  const answers = fetch(coordinator, partitions, requireStable, lowest).compose(({ answers, operation }) =>
    indexAnswers(answers, nameOf, operation),
  );
  return partitions.map((partition) => answers.compose((answerFor) => answerFor(nameOf(partition)).read()));
}

/** One try at reading every offset that a group has. */
export function fetchAllCommitted(
  coordinator: Coordinator,
  requireStable: boolean,
  lowest = 0n,
): RequestFuture<StoredOffset[]> {
  return fetch(coordinator, null, requireStable, lowest).compose(({ answers }) => answers.map(({ read }) => read()));
}

function fetch(
  coordinator: Coordinator,
  wanted: readonly TopicPartition[] | null,
  requireStable: boolean,
  lowest: bigint,
) {
  const groupId = coordinator.key;
  const topics =
    wanted &&
    byTopic(wanted).map(([name, each]) => ({ name, partitionIndexes: each.map(({ partition }) => partition) }));
  return coordinator.send({
    api: OffsetFetch,
    maxVersion: LAST_VERSION_WITH_NAMES,
    body: (version) =>
      version >= 8
        ? { groups: [{ groupId, topics }], requireStable }
        : { groupId, topics, requireStable: requireStable && version >= 7 },
    handle(response, operation) {
      const group = response.groups[0] ?? response;
      throwIfError(group.errorCode, operation);
      const answers = group.topics.flatMap(({ name: topic, partitions }) =>
        partitions.map(({ partitionIndex: partition, ...answer }) => ({
          topic,
          partition,
          read(): StoredOffset {
            throwIfError(answer.errorCode, { ...operation, topic, partition });
            const { committedOffset: offset, committedLeaderEpoch: epoch, metadata } = answer;
            return {
              topic,
              partition,
              offset: offset < lowest ? null : offset,
              leaderEpoch: epoch < 0 ? null : epoch,
              metadata: metadata ?? "",
            };
          },
        })),
      );
      return { answers, operation };
    },
  });
}

/** An offset as OffsetCommit and TxnOffsetCommit carry it. */
export function toCommitPartition({ partition, offset, leaderEpoch, metadata }: ExplicitOffset) {
  return {
    partitionIndex: partition,
    committedOffset: offset,
    committedLeaderEpoch: leaderEpoch ?? -1,
    committedMetadata: metadata,
  };
}

/** One OffsetCommit. Gives the errors of single partitions, by name, as `explain` makes them. */
export function sendCommit(
  coordinator: Coordinator,
  { generationId, memberId, groupInstanceId }: Omit<GroupMetadata, "groupId">,
  offsets: readonly (ExplicitOffset & { readonly topicId?: string })[],
  explain: (code: number, operation: Operation) => KafkaError,
  ifWanted: IfWanted = (body) => body,
): RequestFuture<Map<string, KafkaError>> {
  const topics = byTopic(offsets).map(([name, partitions]) => ({
    name,
    topicId: partitions[0]?.topicId,
    partitions: partitions.map(toCommitPartition),
  }));
  return coordinator.send({
    api: OffsetCommit,
    body: () =>
      ifWanted({
        groupId: coordinator.key,
        generationIdOrMemberEpoch: generationId,
        memberId,
        groupInstanceId,
        topics,
      }),
    handle(response, operation) {
      const namesById = new Map(topics.map(({ topicId, name }) => [topicId, name]));
      const codes = new Map<string, number>();
      for (const { name, topicId, partitions } of response.topics) {
        const topic = name || (namesById.get(topicId) ?? "");
        for (const { partitionIndex: partition, errorCode } of partitions)
          codes.set(nameOf({ topic, partition }), errorCode);
      }
      const errors = new Map<string, KafkaError>();
      for (const { topic, partition } of offsets) {
        const name = nameOf({ topic, partition });
        const code = codes.get(name) ?? errorCodes.UNKNOWN_SERVER_ERROR;
        if (code !== errorCodes.NONE) errors.set(name, explain(code, { ...operation, topic, partition }));
      }
      // Thrown, so that the coordinator is looked for again.
      const moved = [...errors.values()].find((error) => hasCode(error, ...MAY_HAVE_MOVED));
      if (moved) throw moved;
      return errors;
    },
  });
}

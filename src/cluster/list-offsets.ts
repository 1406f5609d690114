import { KafkaError } from "../common/errors.ts";
import { byTopic, nameOf, type TopicPartition } from "../common/topic-partition.ts";
import { describeNode, type Node } from "../network/node.ts";
import type { RequestFuture } from "../network/request-future.ts";
import { ListOffsets } from "../protocol/apis/list-offsets.ts";
import type { Cluster } from "./cluster.ts";
import { perBroker } from "./each.ts";
import { type AskOptions, askLeaders } from "./routing/leaders.ts";

export const LATEST = -1n;
export const EARLIEST = -2n;

/** The places in a log that ListOffsets can be asked for, by the timestamp that stands for each, and since when. */
export const OFFSET_SPECS = {
  latest: { timestamp: LATEST, since: 0 },
  earliest: { timestamp: EARLIEST, since: 0 },
  "max-timestamp": { timestamp: -3n, since: 7 },
  "earliest-local": { timestamp: -4n, since: 8 },
  "latest-tiered": { timestamp: -5n, since: 9 },
  "earliest-pending-upload": { timestamp: -6n, since: 11 },
};

export interface OffsetQuery extends TopicPartition {
  /** Milliseconds since 1970, or that of one of OFFSET_SPECS. */
  readonly timestamp: bigint;
}

/** Both are -1 if no record is that late. */
export interface ListedOffset extends TopicPartition {
  readonly offset: bigint;
  readonly timestamp: bigint;
  readonly leaderEpoch: number;
}

/** One try at each query. With `readCommitted`, the log ends at the last stable offset. */
export function listOffsets(
  cluster: Cluster,
  queries: readonly OffsetQuery[],
  readCommitted: boolean,
  options?: AskOptions,
): RequestFuture<ListedOffset>[] {
  // A request may name a partition only once, so repeats go in further rounds. So does each spec that a broker may lack.
  const seen = new Map<string, number>();
  const roundOf = (query: OffsetQuery) => {
    const repeats = seen.get(nameOf(query)) ?? 0;
    seen.set(nameOf(query), repeats + 1);
    return query.timestamp < EARLIEST ? `${repeats} ${query.timestamp}` : repeats;
  };
  return perBroker(queries, roundOf, (_, round) => askRound(cluster, round, readCommitted, options));
}

/** An older broker would take the spec for a time before 1970, and answer with the first offset. */
function requireSpec(timestamp: bigint | undefined, version: number, leader: Node): void {
  for (const [name, spec] of Object.entries(OFFSET_SPECS)) {
    if (spec.timestamp !== timestamp || version >= spec.since) continue;
    const reason = `it needs ListOffsets version ${spec.since}, and the broker's newest is ${version}`;
    throw new KafkaError("UNSUPPORTED_VERSION", `Cannot ask ${describeNode(leader)} for "${name}": ${reason}.`);
  }
}

function askRound(
  { context, network, metadata }: Cluster,
  queries: readonly OffsetQuery[],
  readCommitted: boolean,
  options: AskOptions | undefined,
): RequestFuture<ListedOffset>[] {
  const ask = (leader: Node, led: OffsetQuery[]) =>
    network
      .send(leader, ListOffsets, (version) => {
        requireSpec(led[0]?.timestamp, version, leader);
        return {
          replicaId: -1,
          // A broker without this field has no transactions either.
          isolationLevel: readCommitted && version >= 2 ? 1 : 0,
          timeoutMs: context.settings["request.timeout.ms"],
          topics: byTopic(led).map(([name, partitions]) => ({
            name,
            partitions: partitions.map((query) => ({
              partitionIndex: query.partition,
              currentLeaderEpoch: metadata.partition(query)?.leaderEpoch,
              timestamp: query.timestamp,
            })),
          })),
        };
      })
      .compose(({ topics }) =>
        topics.flatMap(({ name, partitions }) =>
          partitions.map((answer) => ({ ...answer, topic: name, partition: answer.partitionIndex })),
        ),
      );
  return askLeaders(metadata, ListOffsets.name, queries, ask, options);
}

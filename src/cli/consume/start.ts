import { nameOf } from "../../common/topic-partition.ts";
import { type KafkaConsumer, KafkaError, type TopicPartition } from "../../index.ts";
import { printDiagnostic } from "../stderr.ts";
import type { Commits } from "./commits.ts";
import type { EndOffsets } from "./end-offsets.ts";
import { findTopic } from "./find-topic.ts";
import type { ConsumeOptions } from "./options.ts";

/** Subscribes or assigns. When a partition is assigned, seeks it to the position that the flags ask for. */
export async function start(
  consumer: KafkaConsumer,
  options: ConsumeOptions,
  ends: EndOffsets | undefined,
  printedUpTo: ReadonlyMap<string, bigint>,
  commits: Commits | undefined,
  signal: AbortSignal,
): Promise<void> {
  const { topics, partition, offset, group, fromTime } = options;
  if (!ends && typeof topics === "string") warnIfMissing(consumer, topics, signal);
  const onPartitionsAssigned = async (partitions: readonly TopicPartition[]) => {
    const fresh: TopicPartition[] = [];
    for (const assigned of partitions) {
      // A generated group commits nothing. Without this seek, each rebalance would reset the partitions that we already
      // read.
      const resumeAt = group === "generated" ? printedUpTo.get(nameOf(assigned)) : undefined;
      if (resumeAt === undefined) fresh.push(assigned);
      else consumer.seek(assigned, resumeAt);
    }
    if (fromTime !== undefined) {
      const movable = group === "named" ? await withoutCommits(consumer, fresh, signal) : fresh;
      await seekToTime(consumer, movable, fromTime, signal);
    }
    if (!options.startsAtEarliest) await commits?.commitStart(partitions);
    ends?.onAssigned();
  };

  if (group !== "none") {
    const onPartitionsLost = () => ends?.onRevoked();
    const onPartitionsRevoked = async () => {
      onPartitionsLost();
      await commits?.commitBeforeRevocation();
    };
    const names = ends ? [...new Set(ends.partitions.map(({ topic }) => topic))] : undefined;
    consumer.subscribe(names ?? (typeof topics === "string" ? [topics] : topics), {
      onPartitionsAssigned,
      onPartitionsRevoked,
      onPartitionsLost,
    });
    return;
  }
  // With no group there is `--until-end`, or `--topic` and `--partition`.
  const partitions = ends?.partitions ?? [{ topic: topics as string, partition: partition as number }];
  consumer.assign(partitions);
  if (partition !== undefined && fromTime === undefined) {
    if (offset === "earliest") consumer.seekToBeginning();
    else if (offset === "latest") consumer.seekToEnd();
    else consumer.seek({ topic: topics as string, partition }, offset);
  }
  await onPartitionsAssigned(partitions);
}

/** Kafka's tool waits for a missing topic, and scripts start it before the producer, so this is no error. */
function warnIfMissing(consumer: KafkaConsumer, topic: string, signal: AbortSignal): void {
  findTopic(consumer, topic, signal).then(
    (found) => found instanceof KafkaError && printDiagnostic(found.message),
    // Ignore errors here: the consumer meets the same errors and reports them.
    () => {},
  );
}

/**
 * The partitions with no committed offset. As with `--from-beginning`, commits win, or every rebalance would rewind.
 */
async function withoutCommits(consumer: KafkaConsumer, partitions: TopicPartition[], signal: AbortSignal) {
  const commits = await consumer.committed(partitions, { signal });
  const resumed = commits.filter(({ offset }) => offset !== null);
  if (resumed.length > 0) {
    printDiagnostic(`--from-time does not apply where the group has committed: ${resumed.map(nameOf).join(", ")}.`);
  }
  return commits.filter(({ offset }) => offset === null);
}

async function seekToTime(
  consumer: KafkaConsumer,
  partitions: TopicPartition[],
  timestamp: number,
  signal: AbortSignal,
) {
  // Look up the end offsets first, so that a record written between the two lookups is not skipped.
  const ends = await consumer.endOffsets(partitions, { signal });
  const queries = partitions.map(({ topic, partition }) => ({ topic, partition, timestamp }));
  const found = await consumer.offsetsForTimes(queries, { signal });
  for (const [index, end] of ends.entries()) consumer.seek(end, found[index]?.offset ?? end.offset);
}

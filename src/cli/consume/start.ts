import { nameOf } from "../../common/topic-partition.ts";
import { type KafkaConsumer, KafkaError, type TopicPartition } from "../../index.ts";
import { printDiagnostic } from "../stderr.ts";
import type { Commits } from "./commits.ts";
import { findTopic, partitionsToRead } from "./find-topic.ts";
import type { ConsumeOptions } from "./options.ts";
import { findTails } from "./tail.ts";

/** Subscribes or assigns. When a partition is assigned, seeks it to the position that the flags ask for. */
export async function start(
  consumer: KafkaConsumer,
  options: ConsumeOptions,
  printedUpTo: ReadonlyMap<string, bigint>,
  commits: Commits | undefined,
  signal: AbortSignal,
): Promise<void> {
  const { topics, partition, offset, group, fromTime } = options;
  const existing = options.untilEnd ? await partitionsToRead(consumer, options, signal) : undefined;
  if (!existing && typeof topics === "string") warnIfMissing(consumer, topics, signal);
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
      await consumer.seekToTime(fromTime, movable, { signal });
    }
    if (!options.startsAtEarliest) await commits?.commitStart(partitions);
  };

  if (group !== "none") {
    const names = existing && [...new Set(existing.map(({ topic }) => topic))];
    consumer.subscribe(names ?? (typeof topics === "string" ? [topics] : topics), {
      onPartitionsAssigned,
      onPartitionsRevoked: () => commits?.commitBeforeRevocation(),
      // Without this, lost partitions would go to `onPartitionsRevoked`, which commits.
      onPartitionsLost() {},
    });
    return;
  }
  // With no group there is `--until-end`, or `--topic` and `--partition`.
  const partitions = existing ?? [{ topic: topics as string, partition: partition as number }];
  consumer.assign(partitions);
  if (partition !== undefined && fromTime === undefined) {
    if (offset === "earliest") consumer.seekToBeginning();
    else if (offset === "latest") consumer.seekToEnd();
    else consumer.seek({ topic: topics as string, partition }, offset);
  }
  await onPartitionsAssigned(partitions);
}

/** Assigns each partition at its tail. Returns the end offsets from which the tails were counted. */
export async function startAtTails(
  consumer: KafkaConsumer,
  options: ConsumeOptions,
  count: number,
  signal: AbortSignal,
): Promise<Map<string, bigint>> {
  const partitions = await partitionsToRead(consumer, options, signal);
  const tails = await findTails(consumer, partitions, count, options, signal);
  consumer.assign(partitions);
  for (const { topic, partition, start } of tails) consumer.seek({ topic, partition }, start);
  return new Map(tails.map((tail) => [nameOf(tail), tail.end]));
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

import { nameOf } from "../../common/topic-partition.ts";
import { type KafkaConsumer, KafkaError, type TopicPartition } from "../../index.ts";
import type { ConsumeOptions } from "./options.ts";

/** Short, because a poll does not return when the position only moves past a transaction's marker. */
const POLL_MS = 50;
/** Windows after the first are at least this large, so that a rare key does not take many round trips. */
const MIN_RETRY_WINDOW = 1000n;

export interface Tail extends TopicPartition {
  /** The offset of the first record to print. */
  start: bigint;
  readonly end: bigint;
}

interface Search extends Tail {
  readonly beginning: bigint;
  /** The offsets that are being read. Those from `to` on have been counted. */
  from: bigint;
  to: bigint;
  missing: number;
  /** The last offsets in the window that count. */
  found: bigint[];
}

/**
 * Finds where the last `count` records of each partition start. Subtracting from the end offset would give too few:
 * markers, aborted records and compaction use offsets too, and `--key` leaves records out. So this reads backwards, in
 * growing windows. It changes the consumer's assignment.
 */
export async function findTails(
  consumer: KafkaConsumer,
  partitions: TopicPartition[],
  count: number,
  options: Pick<ConsumeOptions, "hasKey" | "timeoutMs">,
  signal: AbortSignal,
): Promise<Tail[]> {
  const [beginnings, ends] = await Promise.all([
    consumer.beginningOffsets(partitions, { signal }),
    consumer.endOffsets(partitions, { signal }),
  ]);
  const searches = partitions.map(({ topic, partition }, at): Search => {
    const [beginning, end] = [beginnings[at]?.offset ?? 0n, ends[at]?.offset ?? 0n];
    return { topic, partition, beginning, end, start: end, from: end, to: end, missing: count, found: [] };
  });
  const isOpen = ({ missing, from, beginning }: Search) => missing > 0 && from > beginning;
  for (let window = BigInt(count); searches.some(isOpen); window = window * 4n + MIN_RETRY_WINDOW) {
    const open = searches.filter(isOpen);
    for (const search of open) {
      search.to = search.from;
      search.from = window < search.to - search.beginning ? search.to - window : search.beginning;
    }
    await readWindows(consumer, open, options, signal);
    for (const search of open) {
      const found = search.found.splice(0).slice(-search.missing);
      search.start = found[0] ?? search.start;
      search.missing -= found.length;
    }
  }
  return searches.map(({ topic, partition, start, end }) => ({ topic, partition, start, end }));
}

async function readWindows(
  consumer: KafkaConsumer,
  searches: Search[],
  { hasKey, timeoutMs }: Pick<ConsumeOptions, "hasKey" | "timeoutMs">,
  signal: AbortSignal,
): Promise<void> {
  const unread = new Map(searches.map((search) => [nameOf(search), search]));
  const partitionOf = ({ topic, partition }: Search) => ({ topic, partition });
  consumer.assign(searches.map(partitionOf));
  for (const search of searches) consumer.seek(partitionOf(search), search.from);
  for (let deadline = performance.now() + timeoutMs; unread.size > 0; ) {
    const records = await consumer.poll(POLL_MS, { signal });
    if (records.count > 0) deadline = performance.now() + timeoutMs;
    for (const partition of records.partitions()) {
      const { found, to, missing } = unread.get(nameOf(partition)) as Search;
      for (const { offset, key } of records.records(partition)) if (offset < to && hasKey(key)) found.push(offset);
      if (found.length > 2 * missing) found.splice(0, found.length - missing);
    }
    const before = unread.size;
    for (const [name, search] of unread) {
      if ((await consumer.position(partitionOf(search), { signal })) >= search.to) unread.delete(name);
    }
    if (unread.size < before) consumer.assign([...unread.values()].map(partitionOf));
    else if (performance.now() >= deadline) {
      throw new KafkaError("TIMEOUT", `No record came for ${timeoutMs} ms (--timeout-ms) while looking for the tail.`);
    }
  }
}

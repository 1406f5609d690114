import { concatBytes } from "../../common/bytes.ts";
import type { Wanted } from "../model/fetch-sessions.ts";
import type { Log } from "../model/log/log.ts";
import type { Partition } from "../model/partition.ts";
import { refuse } from "../model/refusal.ts";

export interface Limits {
  readonly isReadCommitted: boolean;
  readonly maxBytes: number;
  /** The first batch of a response is whole, whatever the limits, so that a consumer is never stuck. */
  readonly needsWholeBatch: boolean;
}

/** One partition's part of a Fetch response. */
export function readPartition(partition: Partition, wanted: Wanted, limits: Limits) {
  const { log } = partition;
  const from = Number(wanted.fetchOffset);
  const offsets = {
    highWatermark: BigInt(log.endOffset),
    lastStableOffset: BigInt(log.lastStableOffset),
    logStartOffset: BigInt(log.startOffset),
  };
  if (wanted.lastFetchedEpoch >= 0) {
    const end = partition.endOfEpoch(wanted.lastFetchedEpoch) ?? refuse("OFFSET_OUT_OF_RANGE");
    if (from >= log.startOffset && (end.epoch < wanted.lastFetchedEpoch || end.endOffset < from))
      return { ...offsets, divergingEpoch: { epoch: end.epoch, endOffset: BigInt(end.endOffset) } };
  }
  if (from < log.startOffset || from > log.endOffset) refuse("OFFSET_OUT_OF_RANGE");
  const { records, nextOffset } = readBatches(log, from, limits);
  // Kafka reads a first batch that does not fit, and then drops it with the list of aborted transactions.
  const isDropped = records.length === 0 && limits.maxBytes > 0 && from < log.visibleEnd(limits.isReadCommitted);
  const aborted = (records.length > 0 ? log.abortedBetween(from, nextOffset) : []).map(
    ({ producerId, firstOffset }) => ({
      producerId,
      firstOffset: BigInt(firstOffset),
    }),
  );
  return { records, abortedTransactions: limits.isReadCommitted && !isDropped ? aborted : null, ...offsets };
}

/** Like Kafka, it cuts the last batch off at the limit, unless that batch is also the first. */
function readBatches(log: Log, from: number, { isReadCommitted, maxBytes, needsWholeBatch }: Limits) {
  const parts: Uint8Array[] = [];
  let room = maxBytes;
  let nextOffset = from;
  for (const batch of log.batches(from, log.visibleEnd(isReadCommitted))) {
    const isFirst = parts.length === 0;
    if (isFirst ? batch.bytes.length > room && !needsWholeBatch : room <= 0) break;
    parts.push(isFirst ? batch.bytes : batch.bytes.subarray(0, room));
    room -= batch.bytes.length;
    nextOffset = batch.nextOffset;
  }
  return { records: concatBytes(parts), nextOffset };
}

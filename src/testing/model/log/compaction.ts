import { toBinaryString } from "../../../common/bytes.ts";
import type { Log } from "./log.ts";
import { latestTimestamp } from "./stored-batch.ts";

/**
 * Keeps only the last committed record of each key, below the last stable offset. Tombstones and markers stay. The
 * last batch stays even if it is empty, so that a consumer's position can reach the end.
 */
export function compact(log: Log): void {
  const stableEnd = log.lastStableOffset;
  const lastOffsets = new Map<string, bigint>();
  for (const batch of log.committedBatches()) {
    for (const { key, offset } of batch.records()) if (key) lastOffsets.set(toBinaryString(key), offset);
  }
  const survivors = new Set(lastOffsets.values());
  const batches = [...log.batches()].flatMap((batch) => {
    if (batch.isControl || batch.baseOffset >= stableEnd) return batch;
    const records = batch.records();
    const kept = records.filter(({ offset }) => survivors.has(offset));
    if (kept.length === 0 && batch.nextOffset < stableEnd) return [];
    if (kept.length === records.length) return batch;
    const copy = batch.rewritten(batch.codec, (index) => survivors.has(records[index]?.offset as bigint));
    copy.stamp(latestTimestamp(kept), batch.isLogAppendTime);
    return copy;
  });
  log.replaceBatches(batches);
}

import type { ConsumerRecord } from "../../protocol/records/record.ts";
import type { ConsumerRecords } from "./consumer-records.ts";

/** What `untilEnd` gives: the records before the end offsets, one at a time or in batches. */
export interface RecordsUntilEnd<K = Uint8Array, V = Uint8Array> extends AsyncIterableIterator<ConsumerRecord<K, V>> {
  /** Like the consumer's own `poll`. Null once the end is reached. */
  poll(timeoutMs: number, options?: { signal?: AbortSignal }): Promise<ConsumerRecords<K, V> | null>;
}

import { isBytes } from "../../common/bytes.ts";
import { KafkaError } from "../../common/errors.ts";
import { checkFields } from "../../common/fields.ts";
import type { ConsumerRecord } from "./record.ts";
import { RecordSet } from "./record-set.ts";

export type DecodedRecord = Pick<
  ConsumerRecord,
  "offset" | "timestamp" | "timestampType" | "key" | "value" | "headers" | "leaderEpoch"
>;

export interface DecodeRecordsOptions {
  /** True by default. */
  checkCrcs?: boolean;
  /** The largest size that one batch may expand to; 256 MiB by default. */
  maxDecompressedBytes?: number;
}

export const DEFAULT_MAX_DECOMPRESSED_BYTES = 256 * 1024 * 1024;

/**
 * The records in a record set of any format, decoded as they are asked for. Checks CRCs, decompresses, skips control
 * batches and drops a cut-off last batch. Keys and values are views, not copies.
 */
export function* decodeRecords(
  bytes: Uint8Array | null,
  options: DecodeRecordsOptions = {},
): Generator<DecodedRecord, void, undefined> {
  checkFields(options, ["checkCrcs", "maxDecompressedBytes"], "The options object");
  const { checkCrcs = true, maxDecompressedBytes = DEFAULT_MAX_DECOMPRESSED_BYTES } = options;
  if (bytes === null) return;
  if (!isBytes(bytes)) throw new KafkaError("INVALID_ARGUMENT", "Only a Uint8Array can be decoded.");
  const set = new RecordSet(bytes, { topic: "", partition: -1, checkCrcs, maxDecompressedBytes });
  try {
    for (let batch = set.next(); batch; batch = set.next()) {
      for (let done = batch.isControl; !done; ) {
        const records: ConsumerRecord[] = [];
        done = batch.read(records, 1000);
        for (const { offset, timestamp, timestampType, key, value, headers, leaderEpoch } of records) {
          yield { offset, timestamp, timestampType, key, value, headers, leaderEpoch };
        }
      }
    }
  } catch (error) {
    throw set.explain(error);
  }
}

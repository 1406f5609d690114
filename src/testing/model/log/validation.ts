// What a broker checks in a produced batch, in Kafka's order, since the first check that fails decides the error.
import { copyOf, viewOf } from "../../../common/bytes.ts";
import { hasCode, KafkaError } from "../../../common/errors.ts";
import type { CompressionType } from "../../../compression/index.ts";
import type { ErrorName } from "../../../protocol/error-codes.ts";
import { CODECS, HEADER_BYTES, LENGTH_AT, LOG_OVERHEAD, MAGIC_AT } from "../../../protocol/records/layout.ts";
import type { ConsumerRecord } from "../../../protocol/records/record.ts";
import type { TopicConfigName } from "../configs/definitions.ts";
import { Refusal, refuse } from "../refusal.ts";
import { latestTimestamp, StoredBatch } from "./stored-batch.ts";

export type ConfigOf = (name: TopicConfigName) => string;

/** The smallest message of format 0. */
const MIN_LENGTH = 14;

interface RecordError {
  readonly batchIndex: number;
  readonly batchIndexErrorMessage: string;
}

/** A batch is refused because of some of its records (KIP-467). */
export class RecordsRefusal extends Refusal {
  readonly recordErrors: readonly RecordError[];

  constructor(error: ErrorName, recordErrors: readonly RecordError[]) {
    super(error, `${recordErrors.length} of the records were rejected. ${recordErrors[0]?.batchIndexErrorMessage}`);
    this.recordErrors = recordErrors;
  }
}

/** The one batch in the records of a Produce request, as a copy. */
export function onlyBatchOf(records: Uint8Array | null): StoredBatch {
  const size = records ? sizeOfFirstBatch(records) : 0;
  if (!records || size === 0) refuse("INVALID_RECORD", "A Produce request must have a batch for each partition.");
  if (records[MAGIC_AT] !== 2) refuse("INVALID_RECORD", "A Produce request may only have batches of format 2.");
  if (size < HEADER_BYTES) refuse("CORRUPT_MESSAGE", "The batch is smaller than a batch header.");
  if (sizeOfFirstBatch(records.subarray(size)) > 0)
    refuse("INVALID_RECORD", "A Produce request may only have one batch for each partition.");
  return new StoredBatch(copyOf(records, 0, size));
}

/** 0 if it is cut off. */
function sizeOfFirstBatch(bytes: Uint8Array): number {
  if (bytes.length < LOG_OVERHEAD) return 0;
  const length = viewOf(bytes).getInt32(LENGTH_AT);
  if (length < MIN_LENGTH) refuse("CORRUPT_MESSAGE", `A batch has the length ${length}.`);
  if (bytes.length > MAGIC_AT && (bytes[MAGIC_AT] as number) > 2)
    refuse("CORRUPT_MESSAGE", `A batch has the format (magic) ${bytes[MAGIC_AT]}.`);
  return LOG_OVERHEAD + length <= bytes.length ? LOG_OVERHEAD + length : 0;
}

/** Returns the batch as the log keeps it: with the topic's codec, and the topic's kind of timestamp. */
export function validate(batch: StoredBatch, config: ConfigOf, now: number): StoredBatch {
  if (batch.baseOffset !== 0) refuse("INVALID_RECORD", "The base offset of a produced batch must be 0.");
  checkSize(batch, config);
  if (!batch.hasValidCrc) refuse("CORRUPT_MESSAGE", "The batch's CRC does not match its bytes.");
  if (batch.count <= 0 || batch.count !== batch.lastOffsetDelta + 1)
    refuse("INVALID_RECORD", `The batch has ${batch.count} records, and ${batch.lastOffsetDelta + 1} offsets.`);
  if (batch.producerId >= 0n && batch.baseSequence < 0)
    refuse("INVALID_RECORD", "A batch that has a producer id must have a sequence number.");
  if (batch.isControl) refuse("INVALID_RECORD", "A client may not write control records.");

  const records = readRecords(batch);
  const isLogAppendTime = config("message.timestamp.type") === "LogAppendTime";
  checkRecords(records, config, isLogAppendTime ? undefined : now);
  const type = config("compression.type");
  const codec = type === "producer" ? batch.codec : CODECS.indexOf(type as CompressionType) + 1;
  const stored = codec === batch.codec ? batch : batch.rewritten(codec);
  stored.stamp(isLogAppendTime ? now : latestTimestamp(records), isLogAppendTime);
  checkSize(stored, config);
  if (stored.bytes.length > Number(config("segment.bytes")))
    refuse("RECORD_LIST_TOO_LARGE", `The batch has ${stored.bytes.length} bytes, which is more than segment.bytes.`);
  return stored;
}

function checkSize({ bytes }: StoredBatch, config: ConfigOf): void {
  const max = Number(config("max.message.bytes"));
  if (bytes.length > max)
    refuse("MESSAGE_TOO_LARGE", `The batch has ${bytes.length} bytes, and max.message.bytes is ${max}.`);
}

function readRecords(batch: StoredBatch): ConsumerRecord[] {
  try {
    return batch.records();
  } catch (error) {
    if (!(error instanceof KafkaError)) throw error;
    const name = hasCode(error, "BATCH_TOO_LARGE") ? "MESSAGE_TOO_LARGE" : "INVALID_RECORD";
    return refuse(name, `The batch cannot be read: ${error.message}`);
  }
}

/** Timestamps are checked only if `now` is given. */
function checkRecords(records: readonly ConsumerRecord[], config: ConfigOf, now: number | undefined): void {
  const needsKeys = config("cleanup.policy").includes("compact");
  const earliest = now === undefined ? -Infinity : now - Number(config("message.timestamp.before.max.ms"));
  const latest = now === undefined ? Infinity : now + Number(config("message.timestamp.after.max.ms"));
  const errors: RecordError[] = [];
  let error: ErrorName = "INVALID_RECORD";
  for (const [batchIndex, { key, timestamp }] of records.entries()) {
    if (needsKeys && key === null) {
      errors.push({ batchIndex, batchIndexErrorMessage: "A compacted topic takes no record without key." });
    } else if (timestamp !== -1 && (timestamp < earliest || timestamp > latest)) {
      error = "INVALID_TIMESTAMP";
      errors.push({ batchIndex, batchIndexErrorMessage: `The timestamp ${timestamp} is out of range for the topic.` });
    }
  }
  if (errors.length > 0) throw new RecordsRefusal(error, errors);
}

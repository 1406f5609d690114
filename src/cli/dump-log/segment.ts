import { basename } from "node:path";
import { type ConsumerRecord, KafkaError } from "../../index.ts";
import { type Batch, decompressRecords } from "../../protocol/records/batch.ts";
import { RecordSet } from "../../protocol/records/record-set.ts";
import { type BatchHeader, batchesIn, checksumOf, headerOf, MAX_BATCH_BYTES, summaryOf } from "./batches.ts";
import { controlRecordOf } from "./control-records.ts";
import type { Decoder } from "./decoders.ts";
import { type Dump, optionalLong, pairs, type Row, sequenceAfter, textRow } from "./dump.ts";

export interface SegmentOptions {
  readonly isDeep: boolean;
  /** Undefined if keys and values are not printed. */
  readonly decoder: Decoder | undefined;
  readonly skipsMetadata: boolean;
  readonly maxBytes: number;
}

/** A record with a bad CRC is still shown: the batch's line says that it is not valid. */
const READING = { topic: "", partition: -1, checkCrcs: false, maxDecompressedBytes: MAX_BATCH_BYTES };
const RECORDS_PER_READ = 1000;

export function* dumpSegment(dump: Dump, options: SegmentOptions): Generator<Row> {
  const { file, path } = dump;
  const end = Math.min(file.size, options.maxBytes);
  let invalidBytes = 0;
  const onRest = (position: number, reason: string, isCut: boolean) => {
    if (isCut && end < file.size) return;
    invalidBytes = file.size - position;
    dump.fail(`Nothing can be read from position ${position} on: ${reason}.`);
  };
  let previous: bigint | undefined;
  for (const { position, bytes } of batchesIn(file, end, onRest)) {
    const header = summaryOf(bytes).magic === 2 ? headerOf(bytes) : undefined;
    const checksum = checksumOf(bytes);
    yield batchRow(position, bytes, header, checksum);
    if (!checksum.isValid) dump.fail(`The batch at position ${position} does not match its CRC.`);
    if (!options.isDeep) continue;
    try {
      for (const [record, facts] of recordsIn(bytes, header)) {
        if (previous !== undefined && record.offset !== previous + 1n) {
          // Compaction leaves gaps, but nothing makes an offset go back.
          const report = record.offset > previous ? dump.warn : dump.fail;
          report(`Non-consecutive offsets: ${previous} is followed by ${record.offset}.`);
        }
        previous = record.offset;
        yield recordRow(dump, record, facts, header?.isControl ?? false, options);
      }
    } catch (error) {
      if (!(error instanceof KafkaError)) throw error;
      dump.fail(`Cannot read the records of the batch at position ${position}: ${error.message}`);
      previous = undefined;
    }
  }
  if (invalidBytes === 0) return;
  yield {
    ...textRow(`Found ${invalidBytes} invalid bytes at the end of ${basename(path)}`),
    json: () => ({ type: "invalid-bytes", position: file.size - invalidBytes, size: invalidBytes }),
  };
}

type Checksum = ReturnType<typeof checksumOf>;

function batchRow(position: number, bytes: Buffer, header: BatchHeader | undefined, { crc, isValid }: Checksum): Row {
  const { lastOffset, timestampType, maxTimestamp, magic, compression } = summaryOf(bytes);
  const size = bytes.length;
  return {
    text() {
      const start = header
        ? { ...header, deleteHorizonMs: optionalLong(header.deleteHorizonMs) }
        : { offset: lastOffset };
      const rest = {
        position,
        [timestampType]: maxTimestamp,
        size,
        magic,
        compresscodec: compression,
        crc,
        isvalid: isValid,
      };
      return `${pairs(start)} ${pairs(rest)}`;
    },
    json: () => ({
      type: "batch",
      ...(header
        ? { ...header, deleteHorizonMs: header.deleteHorizonMs && Number(header.deleteHorizonMs) }
        : { lastOffset }),
      ...{ position, timestampType, maxTimestamp: Number(maxTimestamp), size, magic, compression, crc, isValid },
    }),
  };
}

/** Each record, with its sequence number or, in formats 0 and 1, its own checksum. */
function* recordsIn(bytes: Buffer, header: BatchHeader | undefined): Generator<[ConsumerRecord, number | Checksum]> {
  const batch = new RecordSet(bytes, READING).next() as Batch;
  const checksums = header ? undefined : legacyChecksums(bytes);
  for (let isDone = false; !isDone; ) {
    const records: ConsumerRecord[] = [];
    try {
      isDone = batch.read(records, RECORDS_PER_READ);
    } finally {
      // The records before a damaged one are shown too.
      for (const record of records) {
        yield [
          record,
          header
            ? sequenceAfter(header.baseSequence, Number(record.offset - header.baseOffset))
            : checksums?.next().value,
        ];
      }
    }
  }
}

function* legacyChecksums(bytes: Buffer): Generator<Checksum> {
  const { compression, attributes, magic } = summaryOf(bytes);
  if (compression === "none") return yield checksumOf(bytes);
  const keyAt = magic === 0 ? 18 : 26;
  const valueAt = keyAt + 4 + Math.max(0, bytes.readInt32BE(keyAt)) + 4;
  const inner = Buffer.from(decompressRecords(bytes.subarray(valueAt), attributes, magic, MAX_BATCH_BYTES));
  const read = (position: number, length: number) => inner.subarray(position, position + length);
  for (const message of batchesIn({ read }, inner.length, () => {})) yield checksumOf(message.bytes);
}

function recordRow(
  dump: Dump,
  record: ConsumerRecord,
  facts: number | Checksum,
  isControl: boolean,
  { decoder, skipsMetadata }: SegmentOptions,
): Row {
  const { offset, timestamp, timestampType, headers } = record;
  const [keySize, valueSize] = [record.key?.length ?? -1, record.value?.length ?? -1];
  const control = isControl ? controlRecordOf(record) : undefined;
  const contents = isControl ? undefined : decoder?.(record, dump);
  return {
    text() {
      const parts: string[] = [];
      if (!skipsMetadata) {
        parts.push(
          `offset: ${offset} ${timestampType}: ${timestamp} keySize: ${keySize} valueSize: ${valueSize}`,
          typeof facts === "number"
            ? `sequence: ${facts} headerKeys: [${headers.map(({ key }) => key)}]`
            : `isValid: ${facts.isValid} crc: ${facts.crc}`,
        );
        if (control) parts.push(control.text);
      }
      const { key, payload } = contents?.text() ?? {};
      if (key !== undefined) parts.push(`key: ${key}`);
      if (payload !== undefined) parts.push(`payload: ${payload}`);
      return parts.length === 0 ? "" : `| ${parts.join(" ")}`;
    },
    json: () => ({
      ...{ type: "record", offset, timestamp, timestampType, keySize, valueSize },
      ...(typeof facts === "number" ? { sequence: facts, headerKeys: headers.map(({ key }) => key) } : facts),
      ...(control && { control: control.json }),
      ...contents?.json(),
    }),
  };
}

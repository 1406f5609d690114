import { crc32c } from "../../compression/crc32c.ts";
import { Reader } from "../../protocol/reader.ts";
import { struct } from "../../protocol/struct.ts";
import { int16, int32, int64 } from "../../protocol/types.ts";
import { MAX_BATCH_BYTES } from "./batches.ts";
import { type Dump, optionalLong, pairs, type Row, sequenceAfter } from "./dump.ts";

const FORMAT = { version: 0, flexible: false };

const ABORTED = struct({
  version: int16,
  producerId: int64,
  firstOffset: int64,
  lastOffset: int64,
  lastStableOffset: int64,
});
const ABORTED_BYTES = 34;

export function* dumpTransactionIndex({ file, fail }: Dump): Generator<Row> {
  for (let at = 0; at < file.size; at += ABORTED_BYTES) {
    if (at + ABORTED_BYTES > file.size) return fail(`The entry at byte ${at} is cut off.`);
    const entry = ABORTED.read(new Reader(file.read(at, ABORTED_BYTES), "aborted transaction"), FORMAT);
    if (entry.version !== 0) return fail(`The entry at byte ${at} has version ${entry.version}, and only 0 is known.`);
    yield { text: () => pairs(entry), json: () => ({ type: "aborted-transaction", ...entry }) };
  }
}

const PRODUCER = struct({
  producerId: int64,
  producerEpoch: int16,
  lastSequence: int32,
  lastOffset: int64,
  offsetDelta: int32,
  timestamp: int64,
  coordinatorEpoch: int32,
  transactionOffset: int64,
});
/** The CRC covers what follows the version and itself. */
const SNAPSHOT_BODY_AT = 6;

export function* dumpProducerSnapshot({ file, fail }: Dump): Generator<Row> {
  if (file.size > MAX_BATCH_BYTES) return fail(`It is larger than the limit of ${MAX_BATCH_BYTES} bytes.`);
  const bytes = file.read(0, file.size);
  const reader = new Reader(bytes, "producer snapshot");
  const version = reader.int16();
  if (version !== 1) return fail(`Its version is ${version}, and only 1 is known.`);
  if (reader.int32() >>> 0 !== crc32c(bytes, SNAPSHOT_BODY_AT, bytes.length) >>> 0)
    return fail("It does not match its CRC.");
  for (let left = reader.int32(); left > 0; left--) {
    const entry = PRODUCER.read(reader, FORMAT);
    const { producerId, producerEpoch, coordinatorEpoch, lastSequence, lastOffset, offsetDelta } = entry;
    const timestamp = Number(entry.timestamp);
    const currentTxnFirstOffset = entry.transactionOffset < 0n ? null : entry.transactionOffset;
    const firstSequence = sequenceAfter(lastSequence, -offsetDelta);
    const fields = {
      ...{ producerId, producerEpoch, coordinatorEpoch, currentTxnFirstOffset, lastTimestamp: timestamp },
      ...(lastOffset >= 0n && { firstSequence, lastSequence, lastOffset, offsetDelta, timestamp }),
    };
    yield {
      text: () => pairs({ ...fields, currentTxnFirstOffset: optionalLong(currentTxnFirstOffset) }),
      json: () => ({ type: "producer", ...fields }),
    };
  }
}

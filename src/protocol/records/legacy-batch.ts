import crc32 from "crc-32";
import { copyOf } from "../../common/bytes.ts";
import { Reader } from "../reader.ts";
import { type Batch, type BatchOptions, checkCrc, corrupt, decompressRecords } from "./batch.ts";
import { COMPRESSION_MASK, LOG_APPEND_TIME } from "./layout.ts";
import { ConsumerRecord, type TimestampType } from "./record.ts";

interface Message {
  offset: bigint;
  magic: number;
  attributes: number;
  timestamp: number;
  key: Uint8Array | null;
  value: Uint8Array | null;
}

/** Message formats 0 and 1: a single message, or a wrapper whose value is more messages, compressed. */
export class LegacyBatch implements Batch {
  readonly nextOffset: bigint;
  readonly leaderEpoch = null;
  readonly isControl = false;
  readonly transactionalProducerId = null;
  readonly headersRead = 0;
  memoryBytes: number;

  readonly #options: BatchOptions;
  readonly #outer: Message;
  #inner: Reader | undefined;
  #baseOffset = 0n;

  constructor(bytes: Uint8Array, options: BatchOptions) {
    this.#options = options;
    this.memoryBytes = bytes.length;
    this.#outer = readMessage(new Reader(options.copyBatches ? copyOf(bytes) : bytes, "message"), options.checkCrcs);
    // A wrapper carries the offset of its last message.
    this.nextOffset = this.#outer.offset + 1n;
  }

  read(out: ConsumerRecord[], limit: number): boolean {
    if (!(this.#outer.attributes & COMPRESSION_MASK)) {
      out.push(this.#record(this.#outer));
      return true;
    }
    this.#inner ??= this.#unwrap();
    while (this.#inner.remaining > 0 && out.length < limit) {
      const message = readMessage(this.#inner, this.#options.checkCrcs);
      if (message.attributes & COMPRESSION_MASK)
        throw corrupt("it has a compressed message inside a compressed message");
      out.push(this.#record(message));
    }
    return this.#inner.remaining === 0;
  }

  #unwrap(): Reader {
    const { value, attributes, magic, offset } = this.#outer;
    if (value === null) throw corrupt("it is compressed, and its value is null");
    const messages = decompressRecords(value, attributes, magic, this.#options.maxDecompressedBytes);
    this.memoryBytes = messages.length;
    const reader = new Reader(messages, "message set");
    // Inner offsets are absolute in format 0, and relative in format 1 unless the wrapper never got an offset.
    if (magic === 1 && offset !== 0n) {
      do {
        this.#baseOffset = offset - reader.int64();
        reader.bytes(readSize(reader));
      } while (reader.remaining > 0);
      reader.position = 0;
    }
    return reader;
  }

  #record({ offset, timestamp, key, value }: Message): ConsumerRecord {
    const outer = this.#outer;
    let type: TimestampType = "NoTimestampType";
    if (outer.magic === 1) type = outer.attributes & LOG_APPEND_TIME ? "LogAppendTime" : "CreateTime";
    const time = type === "CreateTime" ? timestamp : outer.timestamp;
    const { topic, partition } = this.#options;
    return new ConsumerRecord(topic, partition, this.#baseOffset + offset, time, type, key, value, [], null);
  }
}

function readMessage(reader: Reader, checkCrcs: boolean): Message {
  const offset = reader.int64();
  return reader.exactly(readSize(reader), () => {
    const crc = reader.int32();
    if (checkCrcs) {
      const start = reader.position;
      checkCrc(crc, crc32.buf(reader.bytes(reader.remaining)));
      reader.position = start;
    }
    const magic = reader.int8();
    if (magic !== 0 && magic !== 1) reader.fail(`its format is ${magic}`);
    const attributes = reader.int8();
    const timestamp = magic === 0 ? -1 : Number(reader.int64());
    return { offset, magic, attributes, timestamp, key: readNullable(reader), value: readNullable(reader) };
  });
}

function readSize(reader: Reader): number {
  const size = reader.int32();
  return size < 0 ? reader.fail(`its size is ${size}`) : size;
}

function readNullable(reader: Reader): Uint8Array | null {
  const length = reader.int32();
  return length < 0 ? null : reader.bytes(length);
}

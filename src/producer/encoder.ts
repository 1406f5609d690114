import { checkPartition, checkTopic, invalidArgument } from "../cluster/arguments.ts";
import type { RawProducerRecord } from "../cluster/raw-sender.ts";
import { copyOf, isBytes } from "../common/bytes.ts";
import { KafkaError } from "../common/errors.ts";
import { checkFields } from "../common/fields.ts";
import { isThenable } from "../common/results.ts";
import { printable } from "../common/text.ts";
import { MAX_RECORD_OVERHEAD, type RecordFields, sizeOfFields } from "../protocol/records/batch-writer.ts";
import { HEADER_BYTES } from "../protocol/records/layout.ts";
import type { ProducerCluster } from "./config.ts";
import { badHeaders, headerList, type ProducerHeaders } from "./headers.ts";
import type { SendOverrides } from "./overrides.ts";
import { type ProducerHeader, passThrough, type SerializerFunction, Unserializable } from "./serializers.ts";
import { StringEncoder } from "./string-encoder.ts";

export interface ProducerRecord<K = string | Uint8Array, V = string | Uint8Array> {
  readonly topic: string;
  /** Records with equal keys go to the same partition. */
  readonly key?: K | null;
  /** Null is a tombstone. */
  readonly value: V | null;
  /** `{ name: value }`, or an array of `{ key, value }`, whose keys may repeat. */
  readonly headers?: ProducerHeaders;
  /** By default, the partitioner chooses. */
  readonly partition?: number | null;
  /** Milliseconds since 1970; now, by default. */
  readonly timestamp?: number | null;
}

/** A serialized record. Its bytes may be in a shared buffer, and are valid only until `reuseBuffer`. */
export interface EncodedRecord extends RecordFields {
  readonly topic: string;
  readonly partition: number | null;
  readonly timestamp: number;
  fieldsSize: number;
  overrides: SendOverrides | undefined;
}

const RECORD_FIELDS = ["topic", "key", "value", "headers", "partition", "timestamp"];
/** A consumed record, or a copy of one, can be sent as it is. Its other fields are ignored. */
const CONSUMED_RECORD_FIELDS = [...RECORD_FIELDS, "offset", "timestampType", "leaderEpoch"];
const NO_HEADERS: [] = [];

/** A record that is bytes already, such as a dead letter. No serializer runs on it. */
export class SerializedRecord implements RawProducerRecord {
  declare readonly topic: string;
  declare readonly partition: number | null;
  declare readonly key: Uint8Array | null;
  declare readonly value: Uint8Array | null;
  declare readonly headers: RawProducerRecord["headers"];

  constructor(record: RawProducerRecord) {
    Object.assign(this, record);
  }
}

/** Checks and serializes what `send` is given. */
export class RecordEncoder {
  readonly #context: ProducerCluster["context"];
  readonly #keySerializer: SerializerFunction<never>;
  readonly #valueSerializer: SerializerFunction<never>;
  readonly #limitKey: "max.request.size" | "buffer.memory";
  readonly #maxFieldsSize: number;
  readonly #strings = new StringEncoder();

  constructor(context: ProducerCluster["context"]) {
    const { settings } = context;
    this.#context = context;
    this.#keySerializer = settings["key.serializer"];
    this.#valueSerializer = settings["value.serializer"];
    this.#limitKey = settings["max.request.size"] <= settings["buffer.memory"] ? "max.request.size" : "buffer.memory";
    this.#maxFieldsSize = settings[this.#limitKey] - HEADER_BYTES - MAX_RECORD_OVERHEAD;
  }

  /** Returns a promise only if a serializer does. The promised record has its own copy of the bytes. */
  encode(record: ProducerRecord<unknown, unknown>, wallTime: number): EncodedRecord | Promise<EncodedRecord> {
    const { topic, key = null, value, partition = null } = checkRecord(record);
    const headers = record.headers === undefined ? NO_HEADERS : headerList(record.headers, topic);
    const timestamp = record.timestamp ?? wallTime;
    if (this.#keySerializer === passThrough && this.#valueSerializer === passThrough) {
      return this.#assemble(topic, partition, timestamp, key, value, headers);
    }
    if (record instanceof SerializedRecord) return this.#assemble(topic, partition, timestamp, key, value, headers);
    const context = { topic, headers: [...headers] };
    const keyData = serialize(this.#keySerializer, key, "key", context);
    // If the value's serializer throws, nothing awaits the key. Its rejection must not be an unhandled one.
    if (keyData instanceof Promise) keyData.catch(() => {});
    const valueData = serialize(this.#valueSerializer, value, "value", context);
    if (!(keyData instanceof Promise || valueData instanceof Promise)) {
      return this.#assemble(topic, partition, timestamp, keyData, valueData, context.headers);
    }
    const owned = <T>(data: T) => (isBytes(data) ? copyOf(data) : data);
    context.headers.forEach((header, at, all) => {
      all[at] = { ...header, value: owned(header?.value) };
    });
    return Promise.all([owned(keyData), owned(valueData)]).then(([key, value]) =>
      ownCopyOf(this.#assemble(topic, partition, timestamp, key, value, context.headers)),
    );
  }

  /** The records that `encode` has given are no longer in use. */
  reuseBuffer(): void {
    this.#strings.reset();
  }

  /** Whether `encode` will accept the record's size. */
  fits({ topic, key, value, headers }: RawProducerRecord): boolean {
    const fields = { key, value, headers: encodeHeaders(headers, topic, this.#strings) };
    return sizeOfFields(fields) <= this.#maxFieldsSize;
  }

  #assemble(
    topic: string,
    partition: number | null,
    timestamp: number,
    key: unknown,
    value: unknown,
    headers: readonly ProducerHeader[],
  ): EncodedRecord {
    const strings = this.#strings;
    const encoded = {
      topic,
      partition,
      timestamp,
      key: bytesOf(key, "key", topic, strings),
      value: bytesOf(value, "value", topic, strings),
      headers: headers.length === 0 ? NO_HEADERS : encodeHeaders(headers, topic, strings),
      fieldsSize: 0,
      overrides: undefined,
    };
    encoded.fieldsSize = sizeOfFields(encoded);
    if (encoded.fieldsSize <= this.#maxFieldsSize) return encoded;
    const message =
      `A record for topic "${topic}" takes ${encoded.fieldsSize + HEADER_BYTES + MAX_RECORD_OVERHEAD} bytes, ` +
      `and ${this.#limitKey} is ${this.#context.settings[this.#limitKey]}.`;
    throw new KafkaError("MESSAGE_TOO_LARGE", message, { topic, partition: partition ?? undefined });
  }
}

export function ownCopyOf(record: EncodedRecord): EncodedRecord {
  const { topic, partition, timestamp, key, value, headers, fieldsSize, overrides } = record;
  return {
    topic,
    partition,
    timestamp,
    key: key && copyOf(key),
    value: value && copyOf(value),
    headers:
      headers.length === 0 ? NO_HEADERS : headers.map(({ key, value }) => ({ key, value: value && copyOf(value) })),
    fieldsSize,
    overrides,
  };
}

function checkRecord(record: ProducerRecord<unknown, unknown>): ProducerRecord<unknown, unknown> {
  if (typeof record !== "object" || record === null) throw invalidArgument("A record is { topic, key, value }.");
  if (hasUnknownField(record)) checkRecordFields(record);
  const { topic, partition, timestamp } = record;
  checkTopic(topic);
  if (partition !== undefined && partition !== null) checkPartition({ topic, partition });
  if (record.value === undefined) {
    throw invalidArgument(`A record for topic "${topic}" has no value. For a tombstone, give null.`);
  }
  if (timestamp !== undefined && timestamp !== null && !(Number.isSafeInteger(timestamp) && timestamp >= 0)) {
    throw invalidArgument(`The timestamp of a record for topic "${topic}" must be whole milliseconds since 1970.`);
  }
  return record;
}

/** This runs for every record, so unlike `checkFields` it allocates nothing and searches no list. */
function hasUnknownField(record: object): boolean {
  for (const field in record) {
    switch (field) {
      case "topic":
      case "value":
      case "key":
      case "headers":
      case "partition":
      case "timestamp":
        continue;
      case "offset":
      case "timestampType":
      case "leaderEpoch":
        if ("timestampType" in record) continue;
    }
    return true;
  }
  return false;
}

function checkRecordFields(record: object): void {
  // kafkajs takes { topic, messages }.
  if ("messages" in record)
    throw invalidArgument('A record has no "messages": send an array of { topic, key, value }.');
  checkFields(record, "timestampType" in record ? CONSUMED_RECORD_FIELDS : RECORD_FIELDS, "A record");
}

function serialize(
  serializer: SerializerFunction<never>,
  data: unknown,
  part: string,
  context: { topic: string; headers: ProducerHeader[] },
): unknown {
  try {
    const result = data === null ? null : serializer(data as never, context);
    return isThenable(result) ? Promise.resolve(result) : result;
  } catch (error) {
    throw error instanceof Unserializable ? unserializable(part, context.topic, error.message, error.cause) : error;
  }
}

function bytesOf(data: unknown, part: string, topic: string, strings: StringEncoder): Uint8Array | null {
  if (typeof data === "string") return strings.encode(data);
  if (data === null || isBytes(data)) return data;
  throw unserializable(
    part,
    topic,
    `a string, a Uint8Array or null, once any serializer has run. For objects, set "${part}.serializer" to "json"`,
  );
}

function encodeHeaders(
  headers: readonly ProducerHeader[],
  topic: string,
  strings: StringEncoder,
): RecordFields["headers"] {
  const encoded = new Array<RecordFields["headers"][number]>(headers.length);
  for (let at = 0; at < encoded.length; at++) {
    const header = headers[at];
    if (typeof header !== "object" || header === null) throw badHeaders(topic);
    const { key, value } = header;
    // A misspelt field leaves one of the two undefined, so other headers need no check of their fields.
    if (key === undefined || value === undefined) checkFields(header, ["key", "value"], "A header");
    if (typeof key !== "string") throw badHeaders(topic);
    if (typeof value !== "string" && value !== null && !isBytes(value))
      throw unserializable(`header "${printable(key)}"`, topic, "a string, a Uint8Array or null");
    encoded[at] = strings.encodeHeader(key, value);
  }
  return encoded;
}

function unserializable(part: string, topic: string, wanted: string, cause?: unknown): KafkaError {
  const message = `The ${part} of a record for topic "${topic}" must be ${wanted}.`;
  return new KafkaError("SERIALIZATION_FAILED", message, { topic, cause });
}

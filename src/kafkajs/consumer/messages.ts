import { Buffer } from "node:buffer";
import type { ConsumerRecord, Header } from "../../protocol/records/record.ts";
import type { IHeaders } from "../producer/types.ts";
import type { Batch, IBatchProcessEvent, KafkaMessage } from "./types.ts";

const THREE_DIGITS = Array.from({ length: 1000 }, (_, number) => String(number).padStart(3, "0"));

/** Makes the messages of one batch, in order. Formatting their numbers is most of the work, so neighbours share it. */
export class MessageMaker {
  readonly #records: readonly ConsumerRecord[];
  /** Whether the offsets have no gaps. */
  readonly #isDense: boolean;
  #at = 0;
  #timestamp = Number.NaN;
  #timestampText = "";
  /** The last offset's text, without and with only its last three digits. */
  #thousands = "";
  #units = 999;

  constructor(records: readonly ConsumerRecord[]) {
    const span = (records.at(-1) as ConsumerRecord).offset - (records[0] as ConsumerRecord).offset;
    this.#records = records;
    this.#isDense = Number(span) === records.length - 1;
  }

  /** A new object each time, since handlers change their messages. */
  next(): KafkaMessage {
    const record = this.#records[this.#at++] as ConsumerRecord;
    if (record.timestamp !== this.#timestamp) {
      this.#timestamp = record.timestamp;
      this.#timestampText = String(record.timestamp);
    }
    const message = {
      magicByte: 2,
      attributes: 0,
      timestamp: this.#timestampText,
      offset: this.#units < 999 ? this.#thousands + THREE_DIGITS[++this.#units] : this.#format(record.offset),
      key: bufferOf(record.key),
      value: bufferOf(record.value),
      headers: record.headers.length === 0 ? {} : headersOf(record.headers),
      isControlRecord: false,
    };
    return message;
  }

  all(): KafkaMessage[] {
    const messages = new Array<KafkaMessage>(this.#records.length);
    for (let at = 0; at < messages.length; at++) messages[at] = this.next();
    return messages;
  }

  #format(offset: bigint): string {
    const text = String(offset);
    if (this.#isDense && text.length > 3) {
      this.#thousands = text.slice(0, -3);
      this.#units = Number(text.slice(-3));
    }
    return text;
  }
}

/** Only the formats before Kafka 0.11 need converting. */
function bufferOf(bytes: Uint8Array | null): Buffer | null {
  return bytes === null || bytes instanceof Buffer ? bytes : Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
}

function headersOf(list: readonly Header[]): IHeaders {
  const headers: IHeaders = {};
  for (const { key, value } of list) {
    const buffer = bufferOf(value) as Buffer;
    if (!(key in headers)) {
      headers[key] = buffer;
    } else if (!Object.hasOwn(headers, key)) {
      // A name such as "__proto__", which an assignment would not store.
      Object.defineProperty(headers, key, { value: buffer, enumerable: true, writable: true, configurable: true });
    } else {
      const earlier = headers[key] as Buffer | Buffer[];
      if (Array.isArray(earlier)) earlier.push(buffer);
      else headers[key] = [earlier, buffer];
    }
  }
  return headers;
}

/** Where a batch lies in its partition. */
export interface BatchPlace {
  readonly topic: string;
  readonly partition: number;
  readonly highWatermark: bigint;
  readonly first: bigint;
  readonly last: bigint;
  readonly size: number;
}

export function describeBatch({ topic, partition, highWatermark, first, last, size }: BatchPlace): IBatchProcessEvent {
  return {
    topic,
    partition,
    highWatermark: String(highWatermark),
    offsetLag: String(highWatermark - 1n - last),
    offsetLagLow: String(highWatermark - 1n - first),
    batchSize: size,
    firstOffset: String(first),
    lastOffset: String(last),
  };
}

export class MessageBatch implements Batch {
  topic: string;
  partition: number;
  highWatermark: string;
  messages: KafkaMessage[];
  /** Not `#private`: handlers copy a batch with its prototype, to give it other messages. */
  readonly facts: IBatchProcessEvent;

  constructor(place: BatchPlace, messages: KafkaMessage[]) {
    this.facts = describeBatch(place);
    this.topic = place.topic;
    this.partition = place.partition;
    this.highWatermark = this.facts.highWatermark;
    this.messages = messages;
  }

  isEmpty(): boolean {
    return this.messages.length === 0;
  }

  firstOffset(): string {
    return this.facts.firstOffset;
  }

  lastOffset(): string {
    return this.facts.lastOffset;
  }

  offsetLag(): string {
    return this.facts.offsetLag;
  }

  offsetLagLow(): string {
    return this.facts.offsetLagLow;
  }
}

export interface KafkaErrorDetails {
  retriable?: boolean;
  cause?: unknown;
  topic?: string;
  partition?: number;
  offset?: bigint;
  record?: RawRecord;
  results?: readonly PromiseSettledResult<unknown>[];
}

/** A record as it came from the broker, before any deserializer. */
export interface RawRecord {
  readonly topic: string;
  readonly partition: number;
  readonly offset: bigint;
  readonly timestamp: number;
  readonly key: Uint8Array | null;
  readonly value: Uint8Array | null;
  readonly headers: readonly { readonly key: string; readonly value: Uint8Array | null }[];
}

/** The same symbol in every copy of this package, and in every realm. */
const BRAND = Symbol.for("kafka-wire.KafkaError");

/** Every error that this package throws. docs/errors.md lists the codes. */
export class KafkaError extends Error {
  override readonly name = "KafkaError";
  /** The protocol's name for the error, such as `TOPIC_AUTHORIZATION_FAILED`, or one of ours, such as `TIMEOUT`. */
  readonly code: string;
  /** Whether the same call may succeed later with nothing changed. */
  readonly retriable: boolean;
  declare readonly topic?: string;
  declare readonly partition?: number;
  declare readonly offset?: bigint;
  /** The record that failed to deserialize. Not enumerable, so that logging the error does not log its data. */
  declare readonly record?: RawRecord;
  /** From a call on several items: each item's outcome, in order, in the form of `Promise.allSettled`. */
  declare readonly results?: readonly PromiseSettledResult<unknown>[];

  constructor(code: string, message: string, details: KafkaErrorDetails = {}) {
    const { retriable = false, cause, topic, partition, offset, record, results } = details;
    super(message, cause === undefined ? undefined : { cause });
    this.code = code;
    this.retriable = retriable;
    if (topic !== undefined) this.topic = topic;
    if (partition !== undefined) this.partition = partition;
    if (offset !== undefined) this.offset = offset;
    if (record !== undefined) Object.defineProperty(this, "record", { value: record });
    if (results !== undefined) Object.defineProperty(this, "results", { value: results });
  }

  /** @internal A program can load several copies of this class: the ES module, CommonJS, or another version. */
  static override [Symbol.hasInstance](value: unknown): boolean {
    // biome-ignore lint/complexity/noThisInStatic: a subclass inherits this method, and must match only its own instances
    if (this !== KafkaError) return Function.prototype[Symbol.hasInstance].call(this, value);
    return typeof value === "object" && value !== null && BRAND in value;
  }

  /** @internal */
  get [BRAND](): true {
    return true;
  }

  /** Lets a JSON logger print the error: `JSON.stringify` would throw on the offset. */
  toJSON(): object {
    return { ...this, message: this.message, offset: this.offset?.toString() };
  }
}

export function isRetriable(error: unknown): error is KafkaError {
  return error instanceof KafkaError && error.retriable;
}

export function hasCode(error: unknown, ...codes: string[]): error is KafkaError {
  return error instanceof KafkaError && codes.includes(error.code);
}

/** It goes by the fields, not the class: in a test runner's sandbox, Node's own errors are not `instanceof Error`. */
export function messageOf(error: unknown): string {
  if (typeof error !== "object" || error === null) return String(error);
  const { message, errors } = error as { message?: unknown; errors?: unknown };
  // Connecting to a host with several addresses fails with an AggregateError that has no message.
  if (message === "" && Array.isArray(errors)) return messageOf(errors[0]);
  // Anything can be thrown, and `String` throws on some objects.
  return typeof message === "string" ? message : "an object that is not an Error";
}

import { invalidConfig, type Setting } from "../common/config/settings.ts";
import { nearMiss } from "../common/nearest.ts";
import { printable } from "../common/text.ts";
import type { TopicPartition } from "../common/topic-partition.ts";
import type { ConsumerRecord } from "../protocol/records/record.ts";

/** The client that calls an interceptor. It is the same object in every call. */
export interface InterceptedClient {
  readonly type: "consumer" | "producer";
  readonly clientId: string;
  readonly groupId: string | null;
  /** Null until a broker has told us. */
  readonly clusterId: string | null;
  /** The client's own `metrics()`: `ConsumerMetrics`, `ShareConsumerMetrics` or `ProducerMetrics`. */
  metrics(): object;
}

/** A copy of what `send` was given. Its key and value are not serialized yet. */
export interface InterceptedRecord {
  readonly topic: string;
  readonly key: unknown;
  readonly value: unknown;
  readonly headers: readonly { readonly key: string; readonly value: string | Uint8Array | null }[];
  readonly partition?: number | null;
  readonly timestamp?: number | null;
}

export interface PollEvent {
  readonly records: readonly ConsumerRecord<unknown, unknown>[];
  readonly durationMs: number;
  /** Why the read failed. Undefined if it did not. */
  readonly error: unknown;
}

export interface CommitEvent {
  readonly offsets: readonly (TopicPartition & { readonly offset: bigint })[];
  readonly durationMs: number;
  /** Why the commit failed. Undefined if it did not. */
  readonly error: unknown;
}

/**
 * Code that runs around a client's work. It cannot change the outcome: what it throws is logged, what it returns is
 * ignored, and the work runs exactly once, however often `next` is called.
 */
export interface Interceptor {
  /** Wraps the send of one record. Give `next` a record to send it instead. */
  onSend?(
    record: InterceptedRecord,
    next: (
      record?: InterceptedRecord,
    ) => Promise<TopicPartition & { readonly offset: bigint; readonly timestamp: number }>,
    client: InterceptedClient,
  ): unknown;
  /** Wraps each call of the handler of `run`, or of `runBatches`, which has an array. Retries are calls too. */
  onProcess?(
    recordOrBatch: ConsumerRecord<unknown, unknown> | ConsumerRecord<unknown, unknown>[],
    next: () => Promise<void>,
    client: InterceptedClient,
  ): unknown;
  /** Called when `poll` or a step of `for await` has records or has failed, before the caller learns of it. */
  onPoll?(event: PollEvent, client: InterceptedClient): unknown;
  /** Called after each try at a commit by the consumer, automatic or not. A share consumer gives the acknowledged offsets. */
  onCommit?(event: CommitEvent, client: InterceptedClient): unknown;
  /** Called as the client's constructor ends. */
  onOpen?(client: InterceptedClient): unknown;
  /** Called once, as `close` ends. */
  onClose?(client: InterceptedClient): unknown;
}

const HOOKS = ["onSend", "onProcess", "onPoll", "onCommit", "onOpen", "onClose"] as const;
const JAVA_HOOKS = new Map([
  ["onConsume", "onPoll"],
  ["onAcknowledgement", "onSend"],
]);

export const interceptorsSetting: Setting<readonly Interceptor[]> = {
  accepts: `an array of objects, each with some of the methods ${HOOKS.join(", ")}`,
  default: [],
  parse: (value) => (Array.isArray(value) && [...value].every(isInterceptor) ? [...value] : undefined),
};

function isInterceptor(value: unknown): boolean {
  if (typeof value !== "object" || value === null) return false;
  for (let object = value; object; object = Object.getPrototypeOf(object)) {
    for (const name of Object.getOwnPropertyNames(object)) checkHookName(name);
  }
  const hooks = HOOKS.map((name) => (value as Interceptor)[name]).filter((hook) => hook !== undefined);
  return hooks.length > 0 && hooks.every((hook) => typeof hook === "function");
}

/** A misspelt hook would never be called. An interceptor may have other methods, for its own use. */
function checkHookName(name: string): void {
  if (!name.startsWith("on") || (HOOKS as readonly string[]).includes(name)) return;
  const meant = JAVA_HOOKS.get(name) ?? nearMiss(name, HOOKS);
  if (meant) throw invalidConfig(`"interceptors" have no method "${printable(name)}". Did you mean "${meant}"?`);
}

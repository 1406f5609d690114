// The names are those of OpenTelemetry's semantic conventions for messaging, version 1.44.
import type { InterceptedClient } from "../cluster/interceptor.ts";
import { decodeUtf8, isBytes } from "../common/bytes.ts";
import { KafkaError } from "../common/errors.ts";
import type { Attributes } from "./api.ts";

const OPERATION_TYPES = { send: "send", poll: "receive", process: "process", commit: "settle" };
const MAX_KEY_LENGTH = 256;

export type Operation = keyof typeof OPERATION_TYPES;

export interface Place {
  readonly topic?: string;
  readonly partition?: number | null;
}

/** For metrics and spans. These have few distinct values. */
export function operationAttributes(operation: Operation, client: InterceptedClient, place: Place): Attributes {
  return {
    "messaging.operation.name": operation,
    "messaging.operation.type": OPERATION_TYPES[operation],
    ...groupAttributes(client),
    ...placeAttributes(place),
  };
}

export function groupAttributes({ groupId }: InterceptedClient): Attributes {
  return { "messaging.system": "kafka", ...(groupId !== null && { "messaging.consumer.group.name": groupId }) };
}

export function placeAttributes({ topic, partition }: Place): Attributes {
  return {
    ...(topic !== undefined && { "messaging.destination.name": topic }),
    ...(typeof partition === "number" && { "messaging.destination.partition.id": String(partition) }),
  };
}

export function clientAttributes({ clientId, clusterId }: InterceptedClient): Attributes {
  return { "messaging.client.id": clientId, ...(clusterId !== null && { "messaging.kafka.cluster.id": clusterId }) };
}

/** With `acks` 0, a send has no offset. */
export function offsetAttributes({ offset }: { readonly offset: bigint }): Attributes {
  return offset < 0n ? {} : { "messaging.kafka.offset": Number(offset) };
}

export function recordAttributes({ key, value }: { key: unknown; value: unknown }, withKey: boolean): Attributes {
  const text = withKey ? textOfKey(key) : undefined;
  return {
    ...(value === null && { "messaging.kafka.message.tombstone": true }),
    ...(text !== undefined && { "messaging.kafka.message.key": text.slice(0, MAX_KEY_LENGTH) }),
  };
}

export function errorAttributes(error: unknown): Attributes {
  if (error instanceof KafkaError) return { "error.type": error.code };
  const isError = typeof error === "object" && error !== null && "stack" in error;
  // A subclass often has no `name` of its own.
  return { "error.type": (isError && error.constructor?.name) || "_OTHER" };
}

/** The topic and the partition that all the items have, as far as they agree. */
export function commonPlace([first, ...rest]: readonly Place[]): Place {
  if (!first || rest.some(({ topic }) => topic !== first.topic)) return {};
  return rest.some(({ partition }) => partition !== first.partition) ? { topic: first.topic } : first;
}

/** Undefined for a key that has no plain form as text. */
function textOfKey(key: unknown): string | undefined {
  if (!isBytes(key)) return typeof key === "object" ? undefined : String(key);
  const text = decodeUtf8(key);
  return /[\p{Cc}\ufffd]/u.test(text) ? undefined : text;
}

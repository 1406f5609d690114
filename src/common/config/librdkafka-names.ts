interface Alias {
  /** Our name for the setting. */
  readonly key: string;
  /** Gives our value for librdkafka's, or undefined for "not set". A bad value is left for the setting to refuse. */
  convert?(value: unknown): unknown;
  /** librdkafka has both keys, with meanings that differ a little. So both may be set, and ours then counts. */
  readonly isFallback?: boolean;
}

const kilobytes = (value: unknown) => (isDigits(value) ? Number(value) * 1024 : value);
const roundedUp = (value: unknown) => (/^\d*\.\d+$/.test(textOf(value)) ? Math.ceil(Number(value)) : value);
const replacing = (word: string, ours: unknown) => (value: unknown) => (textOf(value) === word ? ours : value);

function withDefaultPort(value: unknown): unknown {
  const complete = (server: unknown) =>
    /^[\w.-]+$|\]$|:\/\/[\w.-]+$/.test(textOf(server)) ? `${textOf(server)}:9092` : server;
  return (typeof value === "string" ? value.split(",") : [value].flat()).map(complete);
}

function isDigits(value: unknown): boolean {
  return /^\d+$/.test(textOf(value));
}

function textOf(value: unknown): string {
  return typeof value === "string" || typeof value === "number" ? String(value).trim() : "";
}

/** librdkafka's names for settings that Java names otherwise. Its TLS keys are settings in their own right. */
const ALIASES = {
  "metadata.broker.list": { key: "bootstrap.servers", convert: withDefaultPort },
  "socket.timeout.ms": { key: "request.timeout.ms", isFallback: true },
  "topic.metadata.refresh.interval.ms": {
    key: "metadata.max.age.ms",
    convert: replacing("-1", Number.MAX_SAFE_INTEGER),
    isFallback: true,
  },
  "sasl.mechanisms": { key: "sasl.mechanism" },
  "sasl.oauthbearer.client.id": { key: "sasl.oauthbearer.client.credentials.client.id" },
  "sasl.oauthbearer.client.secret": { key: "sasl.oauthbearer.client.credentials.client.secret" },
  "auto.commit.enable": { key: "enable.auto.commit" },
  "fetch.wait.max.ms": { key: "fetch.max.wait.ms" },
  "fetch.message.max.bytes": { key: "max.partition.fetch.bytes" },
  "queued.max.messages.kbytes": { key: "fetch.buffer.max.bytes", convert: kilobytes },
  "request.required.acks": { key: "acks" },
  "queue.buffering.max.ms": { key: "linger.ms", convert: roundedUp },
  "queue.buffering.max.kbytes": { key: "buffer.memory", convert: kilobytes },
  "message.max.bytes": { key: "max.request.size" },
  "message.timeout.ms": { key: "delivery.timeout.ms" },
  "message.send.max.retries": { key: "retries" },
  "max.in.flight": { key: "max.in.flight.requests.per.connection" },
  "compression.codec": { key: "compression.type", convert: replacing("inherit", undefined) },
  // librdkafka's "murmur2" keeps all records without a key in one partition. Ours, like Java's, spreads them.
  partitioner: { key: "partitioner.class", convert: replacing("murmur2", "murmur2_consistent") },
} satisfies Record<string, Alias>;

export type LibrdkafkaName = keyof typeof ALIASES;

export const LIBRDKAFKA_NAMES: ReadonlyMap<string, Alias> = new Map(Object.entries(ALIASES));

/** Our name for what `name` sets. */
export function keyOf(name: string): string {
  return LIBRDKAFKA_NAMES.get(name)?.key ?? name;
}

/** `key`, and then its aliases. */
export function namesOf(key: string): string[] {
  const names = [key];
  for (const [name, alias] of LIBRDKAFKA_NAMES) if (alias.key === key) names.push(name);
  return names;
}

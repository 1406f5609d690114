interface Alias {
  /** Our name for the setting. */
  readonly key: string;
  convert?(value: unknown): unknown;
  /** librdkafka has both keys, with meanings that differ a little. So both may be set, and ours then counts. */
  readonly isFallback?: boolean;
}

/** Anything that is not a whole number is left for the setting to refuse. */
const kilobytes = (value: unknown) => (isDigits(value) ? Number(value) * 1024 : value);
const zeroIsUnlimited = (value: unknown) => (isDigits(value) && Number(value) === 0 ? 2 ** 31 - 1 : value);

function isDigits(value: unknown): boolean {
  return (typeof value === "string" || typeof value === "number") && /^\s*\d+\s*$/.test(String(value));
}

/** librdkafka's names for settings that Java names otherwise. Its TLS and SASL keys are settings in their own right. */
export const LIBRDKAFKA_NAMES: ReadonlyMap<string, Alias> = new Map<string, Alias>([
  ["metadata.broker.list", { key: "bootstrap.servers" }],
  ["socket.timeout.ms", { key: "request.timeout.ms", isFallback: true }],
  ["topic.metadata.refresh.interval.ms", { key: "metadata.max.age.ms", isFallback: true }],
  ["auto.commit.enable", { key: "enable.auto.commit" }],
  ["fetch.wait.max.ms", { key: "fetch.max.wait.ms" }],
  ["fetch.message.max.bytes", { key: "max.partition.fetch.bytes" }],
  ["queued.max.messages.kbytes", { key: "fetch.buffer.max.bytes", convert: kilobytes }],
  ["request.required.acks", { key: "acks" }],
  ["queue.buffering.max.ms", { key: "linger.ms" }],
  ["queue.buffering.max.kbytes", { key: "buffer.memory", convert: kilobytes }],
  ["message.max.bytes", { key: "max.request.size" }],
  ["message.timeout.ms", { key: "delivery.timeout.ms", convert: zeroIsUnlimited }],
  ["message.send.max.retries", { key: "retries" }],
  ["max.in.flight", { key: "max.in.flight.requests.per.connection" }],
  ["compression.codec", { key: "compression.type" }],
  ["partitioner", { key: "partitioner.class" }],
]);

/** What `config` sets `key` to, under our name and then under librdkafka's. Null and undefined mean not set. */
export function entriesFor(config: object, key: string): { name: string; value: unknown }[] {
  const read = (name: string) => (config as Record<string, unknown>)[name] ?? undefined;
  const entries = read(key) === undefined ? [] : [{ name: key, value: read(key) as unknown }];
  for (const [name, alias] of LIBRDKAFKA_NAMES) {
    if (alias.key !== key || read(name) === undefined || (alias.isFallback && entries.length > 0)) continue;
    entries.push({ name, value: alias.convert ? alias.convert(read(name)) : read(name) });
  }
  return entries;
}

/** For laying one set of properties over another: a key overrides only a key of the same name. */
export function withOurNames(properties: Record<string, string>): Record<string, string> {
  return Object.fromEntries(
    Object.entries(properties).map(([name, value]) => {
      const alias = LIBRDKAFKA_NAMES.get(name);
      if (!alias || alias.key in properties) return [name, value];
      return [alias.key, String(alias.convert?.(value) ?? value)];
    }),
  );
}

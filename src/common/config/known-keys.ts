// Keys that a client accepts though they are not its own settings. In a pattern, `*` stands for any text.

/** The settings of the consumer and the producer, so that one configuration can serve every client. */
export const KEYS_OF_OTHER_CLIENTS: readonly string[] = [
  "interceptors",
  "group.id",
  "group.instance.id",
  "group.protocol",
  "group.remote.assignor",
  "partition.assignment.strategy",
  "session.timeout.ms",
  "heartbeat.interval.ms",
  "max.poll.interval.ms",
  "max.poll.records",
  "enable.auto.commit",
  "auto.commit.interval.ms",
  "auto.offset.reset",
  "auto.offset.reset.out.of.range",
  "auto.offset.reset.new.partitions",
  "isolation.level",
  "key.deserializer",
  "value.deserializer",
  "fetch.min.bytes",
  "fetch.max.wait.ms",
  "fetch.max.bytes",
  "max.partition.fetch.bytes",
  "fetch.buffer.max.bytes",
  "batch.decompressed.max.bytes",
  "check.crcs",
  "client.rack",
  "allow.auto.create.topics",
  "exclude.internal.topics",
  "share.acknowledgement.mode",
  "share.acquire.mode",

  "acks",
  "enable.idempotence",
  "linger.ms",
  "batch.size",
  "batch.max.size",
  "buffer.memory",
  "max.block.ms",
  "delivery.timeout.ms",
  "retries",
  "max.request.size",
  "max.in.flight.requests.per.connection",
  "compression.type",
  "compression.gzip.level",
  "compression.zstd.level",
  "compression.level",
  "key.serializer",
  "value.serializer",
  "partitioner.class",
  "partitioner.ignore.keys",
  "partitioner.adaptive.partitioning.enable",
  "transactional.id",
  "transaction.timeout.ms",
];

/** Keys for optimizations that we lack. No record is at risk, but a user who turns one on is warned. */
export const UNSUPPORTED_KEYS: readonly string[] = ["partitioner.availability.timeout.ms", "partitioner.rack.aware"];

/** Keys of Java and librdkafka that change neither what is read and written, nor who is trusted. */
export const HARMLESS_KEYS: readonly string[] = [
  // Their own metrics and logs.
  "metric.reporters",
  "metrics.*",
  "enable.metrics.push",
  "auto.include.jmx.reporter",
  "statistics.interval.ms",
  "debug",
  "log_level",
  "log.connection.close",
  "log.queue",
  "log.thread.name",

  // Their sockets, name lookups and version probes.
  "send.buffer.bytes",
  "receive.buffer.bytes",
  "client.dns.lookup",
  "bootstrap.resolve.timeout.ms",
  "socket.*.buffer.bytes",
  "socket.keepalive.enable",
  "socket.nagle.disable",
  "socket.max.fails",
  "socket.blocking.max.ms",
  "broker.address.*",
  "broker.version.fallback",
  "api.version.*",

  // Their queues, timers and memory.
  "buffer.memory.allocation.strategy",
  "compression.lz4.level",
  "internal.leave.group.on.close",
  "internal.termination.signal",
  "builtin.features",
  "enable.random.seed",
  "reconnect.backoff.jitter.ms",
  "coordinator.query.interval.ms",
  "topic.metadata.refresh.fast.*",
  "topic.metadata.refresh.sparse",
  "topic.metadata.propagation.max.ms",
  "message.copy.max.bytes",
  "receive.message.max.bytes",
  "fetch.error.backoff.ms",
  "fetch.queue.backoff.ms",
  "queued.min.messages",
  "queue.buffering.max.messages",
  "queue.buffering.backpressure.threshold",
  "queuing.strategy",
  "batch.num.messages",
  "sticky.partitioning.linger.ms",

  // Parts of their API that a program written for ours cannot depend on.
  "enable.auto.offset.store",
  "enable.partition.eof",
  "offset.store.path",
  "offset.store.sync.interval.ms",
  "consume.callback.max.messages",
  "delivery.report.only.error",
  "produce.offset.report",

  // TLS is never older than 1.2, and has the runtime's randomness.
  "ssl.protocol",
  "ssl.secure.random.implementation",

  // Details of features that are themselves refused.
  "ssl.engine.id",
  "sasl.oauthbearer.assertion.algorithm",
  "sasl.oauthbearer.assertion.claim.*",
  "sasl.oauthbearer.assertion.private.key.passphrase",

  // When a Kerberos ticket is renewed, which the system's library decides.
  "sasl.kerberos.min.time.before.relogin",
  "sasl.kerberos.ticket.renew.*",

  // When a token is fetched, and how it is validated, which the broker does.
  "sasl.login.*.ms",
  "sasl.login.refresh.*",
  "sasl.oauthbearer.method",
  "sasl.oauthbearer.allow.unverified.*",
  "sasl.oauthbearer.clock.skew.seconds",
  "sasl.oauthbearer.expected.*",
  "sasl.oauthbearer.jwks.*",
  "sasl.oauthbearer.jwt.validator.class",
  "sasl.oauthbearer.*.claim.name",
];

/** Keys of a schema registry's serializers, which Java applications keep in the same file. */
export const REGISTRY_KEYS: readonly string[] = [
  "schema.*",
  "basic.auth.*",
  "bearer.auth.*",
  "auto.register.schemas",
  "normalize.schemas",
  "use.latest.*",
  "use.schema.*",
  "latest.*",
  "id.compatibility.strict",
  "max.schemas.per.subject",
  "*.name.strategy",
  "specific.*",
  "avro.*",
  "json.*",
  "rule.*",
  "apicurio.*",
];

export function matchesAny(key: string, patterns: readonly string[]): boolean {
  return patterns.some((pattern) => {
    const [start = "", end] = pattern.split("*");
    return end === undefined ? key === start : key.startsWith(start) && key.endsWith(end);
  });
}

import { afterAll, inject, onTestFinished } from "vitest";
import { KafkaConsumer } from "../../src/index.ts";
import { Admin, uniqueName } from "./admin.ts";

export const PROTOCOLS = ["classic", "consumer"] as const;

/** A logger that keeps its warnings. */
export function recordingLogger() {
  const warnings: string[] = [];
  const keep = (message: string) => void warnings.push(message);
  return { warnings, debug() {}, info() {}, warn: keep, error: keep };
}

/** A consumer of strings from the earliest offset, in a group of its own, with short waits. It closes with the test. */
export function testConsumer(bootstrapServers: string, config: Record<string, unknown> = {}) {
  const logger = recordingLogger();
  const consumer = new KafkaConsumer({
    "bootstrap.servers": bootstrapServers,
    "group.id": uniqueName("group"),
    "auto.offset.reset": "earliest",
    "value.deserializer": "string",
    "allow.auto.create.topics": false,
    "fetch.max.wait.ms": 100,
    "retry.backoff.ms": 20,
    ...(config["group.protocol"] === "consumer" ? {} : { "heartbeat.interval.ms": 100 }),
    logger,
    ...config,
  });
  // Whatever a listener throws at close is for the test itself to look at.
  onTestFinished(() => consumer.close(5000).catch(() => {}));
  return Object.assign(consumer, { warnings: logger.warnings });
}

/** For a *.broker.test.ts file: an admin of the shared broker, and consumers of it with these settings. */
export function sharedBroker(defaults: Record<string, unknown> = {}) {
  const cluster = inject("cluster");
  const admin = new Admin(cluster.bootstrapServers);
  afterAll(() => admin.close());
  const consumer = (config: Record<string, unknown> = {}) =>
    testConsumer(cluster.bootstrapServers, { ...defaults, ...config });
  return { cluster, admin, consumer };
}

/** Polls every consumer until `isDone`, and gives all that they read. The test's own timeout bounds it. */
export async function pollUntil(consumers, isDone: (records) => unknown) {
  const records = [];
  while (!(await isDone(records))) {
    const polls = await Promise.all([consumers].flat().map((consumer) => consumer.poll(20)));
    for (const polled of polls) records.push(...polled);
  }
  return records;
}

/** Polls until at least `count` records have come. */
export function take(consumers, count: number) {
  return pollUntil(consumers, (records) => records.length >= count);
}

export const valuesOf = (records) => [...records].map(({ value }) => value);

/** ["0", "1", ...], or with a prefix, ["a0", "a1", ...]. */
export const numbered = (count: number, prefix = "", from = 0) =>
  Array.from({ length: count }, (_, at) => `${prefix}${from + at}`);

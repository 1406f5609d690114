import { onTestFinished } from "vitest";
import { AdminClient, KafkaConsumer, KafkaProducer } from "../../src/index.ts";
import { InMemoryKafka } from "../../src/testing/index.ts";
import { Random } from "../simulation/random.ts";
import { recordingLogger } from "../support/consumers.ts";
import { ManualClock } from "../support/manual-clock.ts";
import { Wire } from "./wire.ts";

/** An in-memory Kafka, and clients of it. All are closed with the test, the clients first. */
export function scene(options = {}, environment?) {
  const logger = recordingLogger();
  const kafka = new InMemoryKafka({ topics: { orders: 1 }, logger, ...options }, environment);
  onTestFinished(() => kafka.close());
  const common = { ...kafka.config, "retry.backoff.ms": 1, "reconnect.backoff.ms": 1, logger: recordingLogger() };
  const closing = (client) => {
    onTestFinished(() => client.close().catch(() => {}));
    return client;
  };
  return {
    kafka,
    warnings: logger.warnings,
    admin: () => closing(new AdminClient(common)),
    producer: (config = {}) => closing(new KafkaProducer({ ...common, ...config })),
    consumer(config = {}) {
      const defaults = { "group.id": "billing", "auto.offset.reset": "earliest", "value.deserializer": "string" };
      const consumer = closing(new KafkaConsumer({ ...common, ...defaults, ...config }));
      consumer.subscribe(["orders"]);
      return consumer;
    },
    wire: (brokerId = 1) =>
      new Wire(kafka.config["bootstrap.servers"].split(",")[brokerId - 1], kafka.config.transport),
    values: (topic = "orders") => kafka.records(topic, { "value.deserializer": "string" }).map(({ value }) => value),
  };
}

/** A scene on a manual clock, for bare requests. `ask` lets only as much time pass as the answer takes. */
export function timedScene(options = {}, seed = 1) {
  const clock = new ManualClock();
  const made = scene(options, { clock, random: new Random(seed).next });
  const wire = made.wire();
  const ask = (api: string, body: object, version?: number) => clock.until(wire.send(api, body, version));
  return { ...made, clock, ask };
}

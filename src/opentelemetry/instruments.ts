import type { Meter } from "./api.ts";

const SECONDS = {
  unit: "s",
  advice: { explicitBucketBoundaries: [0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.25, 0.5, 0.75, 1, 2.5, 5, 7.5, 10] },
};

export type Instruments = ReturnType<typeof createInstruments>;

/** The conventions have no names for lag and failures. The lag has the name that Java's instrumentation gives it. */
export function createInstruments(meter: Meter) {
  const counter = (name: string, unit: string, description: string) => meter.createCounter(name, { unit, description });
  return {
    operationDuration: meter.createHistogram("messaging.client.operation.duration", {
      ...SECONDS,
      description: "How long a send, a poll or a commit took.",
    }),
    processDuration: meter.createHistogram("messaging.process.duration", {
      ...SECONDS,
      description: "How long a call of the handler took.",
    }),
    sent: counter("messaging.client.sent.messages", "{message}", "Records whose send has succeeded or failed."),
    consumed: counter("messaging.client.consumed.messages", "{message}", "Records given to the application."),
    lag: meter.createGauge("kafka.consumer.records_lag", {
      unit: "{message}",
      description: "How far the consumer's position is behind the end of the partition.",
    }),
    retried: counter("kafka_wire.consumer.retries", "{retry}", "Retries of a handler or a deserializer."),
    skipped: counter("kafka_wire.consumer.skips", "{message}", "Records that were skipped after a failure."),
    deadLettered: counter("kafka_wire.consumer.dead_letters", "{message}", "Records written to a dead-letter topic."),
    rebalances: counter("kafka_wire.consumer.rebalances", "{rebalance}", "Rebalances that the consumer took part in."),
    /** It has no values. Its callbacks tell us that a collection begins. */
    collection: meter.createObservableGauge("kafka_wire.collection"),
  };
}

import * as api from "@opentelemetry/api";
import { MeterProvider, MetricReader } from "@opentelemetry/sdk-metrics";
import { KafkaProducer } from "kafka-wire";
import { openTelemetry } from "kafka-wire/opentelemetry";

class OnDemand extends MetricReader {
  async onForceFlush() {}
  async onShutdown() {}
}

export default {
  /** Sends one record, and answers with the names of the metrics that it made. */
  async fetch(request) {
    const { settings, topic } = await request.json();
    const reader = new OnDemand();
    const meterProvider = new MeterProvider({ readers: [reader] });
    const producer = new KafkaProducer({ ...settings, interceptors: [openTelemetry(api, { meterProvider })] });
    await producer.send({ topic, value: "v" }).finally(() => producer.close());
    const [{ metrics }] = (await reader.collect()).resourceMetrics.scopeMetrics;
    return Response.json(metrics.map(({ descriptor }) => descriptor.name).sort());
  },
};

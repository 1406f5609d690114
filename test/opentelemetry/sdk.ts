import * as api from "@opentelemetry/api";
import { PrometheusExporter, PrometheusSerializer } from "@opentelemetry/exporter-prometheus";
import { MeterProvider } from "@opentelemetry/sdk-metrics";
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-node";
import { onTestFinished } from "vitest";

/** The real SDK, registered globally for one test. */
export function startSdk() {
  const exporter = new InMemorySpanExporter();
  new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).register();
  const prometheus = new PrometheusExporter({ preventServerStart: true });
  api.metrics.setGlobalMeterProvider(new MeterProvider({ readers: [prometheus] }));
  onTestFinished(() => {
    for (const part of [api.trace, api.context, api.propagation, api.metrics]) part.disable();
  });
  return {
    spans: (name?: string) => exporter.getFinishedSpans().filter((span) => (name ?? span.name) === span.name),
    async scrape() {
      const { resourceMetrics, errors } = await prometheus.collect();
      if (errors.length > 0) throw errors[0];
      return new PrometheusSerializer().serialize(resourceMetrics);
    },
  };
}

/** The sum of the series that have this name and these labels, in Prometheus's text format. Undefined if none has. */
export function sumOf(text: string, name: string, labels: Record<string, string> = {}): number | undefined {
  const wanted = Object.entries(labels).map(([label, value]) => `${label}="${value}"`);
  const lines = text
    .split("\n")
    .filter((line) => line.startsWith(`${name}{`) && wanted.every((label) => line.includes(label)));
  return lines.length === 0 ? undefined : lines.reduce((sum, line) => sum + Number(line.split(" ").at(-1)), 0);
}

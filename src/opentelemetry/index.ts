import type { InterceptedClient, Interceptor } from "../cluster/interceptor.ts";
import { KafkaError } from "../common/errors.ts";
import { checkFields } from "../common/fields.ts";
import type { Header } from "../protocol/records/record.ts";
import type { OpenTelemetryApi } from "./api.ts";
import { ClientTelemetry, type OpenTelemetryOptions } from "./client-telemetry.ts";
import { contextOf } from "./headers.ts";

export type { OpenTelemetryApi, OpenTelemetryOptions };

export interface OpenTelemetryInterceptor<Context> extends Interceptor {
  /** The context that a record was sent in. Under `poll` and `for await`, make it the parent of your own span. */
  contextOf(record: { readonly headers: readonly Header[] }): Context;
}

const API_PARTS = ["context", "propagation", "trace", "metrics", "ROOT_CONTEXT", "SpanKind", "SpanStatusCode"] as const;

/**
 * An interceptor that makes spans and metrics by OpenTelemetry's messaging conventions, and carries the trace's context
 * in each record's headers. Any number of producers and consumers can share it.
 */
export function openTelemetry<Context>(
  api: OpenTelemetryApi<Context>,
  options: OpenTelemetryOptions<Context> = {},
): OpenTelemetryInterceptor<Context> {
  checkArguments(api, options);
  const clients = new WeakMap<InterceptedClient, ClientTelemetry<Context>>();
  const of = (client: InterceptedClient) => {
    const telemetry = clients.get(client) ?? new ClientTelemetry(api, options, client);
    clients.set(client, telemetry);
    return telemetry;
  };
  return {
    onOpen: (client) => void of(client),
    onSend: (record, next, client) => of(client).send(record, next),
    onProcess: (unit, next, client) => of(client).process(unit, next),
    onPoll: (event, client) => of(client).poll(event),
    onCommit: (event, client) => of(client).commit(event),
    onClose: (client) => of(client).close(),
    contextOf: (record) => contextOf(api, record),
  };
}

function checkArguments<Context>(api: OpenTelemetryApi<Context>, options: OpenTelemetryOptions<Context>): void {
  const refuse = (message: string) => new KafkaError("INVALID_ARGUMENT", message);
  if (!API_PARTS.every((part) => api?.[part]))
    throw refuse('openTelemetry takes the whole API, as from: import * as api from "@opentelemetry/api".');
  checkFields(options, ["keys", "exceptions", "tracerProvider", "meterProvider"], "The options object");
  for (const name of ["keys", "exceptions"] as const)
    if (typeof (options[name] ?? false) !== "boolean") throw refuse(`${name} must be true or false.`);
  const { tracerProvider = api.trace, meterProvider = api.metrics } = options;
  if (typeof tracerProvider?.getTracer !== "function") throw refuse("tracerProvider must have a method getTracer.");
  if (typeof meterProvider?.getMeter !== "function") throw refuse("meterProvider must have a method getMeter.");
}

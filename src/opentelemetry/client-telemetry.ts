// biome-ignore-all lint/style/noRestrictedGlobals: durations are measured on the clock that the SDK's spans use.
import type {
  CommitEvent,
  InterceptedClient,
  InterceptedRecord,
  Interceptor,
  PollEvent,
} from "../cluster/interceptor.ts";
import { hasCode, messageOf } from "../common/errors.ts";
import { groupBy, nameOf } from "../common/topic-partition.ts";
import { VERSION } from "../common/version.ts";
import type { ConsumerRecord } from "../protocol/records/record.ts";
import type { Attributes, MeterProvider, OpenTelemetryApi, Span, SpanOptions, Tracer, TracerProvider } from "./api.ts";
import {
  clientAttributes,
  commonPlace,
  errorAttributes,
  type Operation,
  offsetAttributes,
  operationAttributes,
  type Place,
  placeAttributes,
  recordAttributes,
} from "./attributes.ts";
import { ConsumerSampler } from "./consumer-sampler.ts";
import { contextOf, withContext } from "./headers.ts";
import { createInstruments, type Instruments } from "./instruments.ts";

export interface OpenTelemetryOptions<Context = unknown> {
  /** Whether spans have a record's key, if it is text or a number. Values never reach a span. @default false */
  readonly keys?: boolean;
  /** Whether spans have the message and the stack of an error. A message may quote a key or a value. @default false */
  readonly exceptions?: boolean;
  /** By default, the global one. */
  readonly tracerProvider?: TracerProvider<Context>;
  /** By default, the one that is global when the client is created. */
  readonly meterProvider?: MeterProvider;
}

type AnyRecord = ConsumerRecord<unknown, unknown>;
type SendNext = Parameters<NonNullable<Interceptor["onSend"]>>[1];

/** The SDK keeps this many links by default, so the headers of further records are not read. */
const MAX_LINKS = 128;

/** The spans and metrics of one client. */
export class ClientTelemetry<Context> {
  readonly #api: OpenTelemetryApi<Context>;
  readonly #options: OpenTelemetryOptions<Context>;
  readonly #client: InterceptedClient;
  readonly #tracer: Tracer<Context>;
  readonly #instruments: Instruments;
  readonly #sampler: ConsumerSampler | undefined;
  readonly #committed = new Map<string, bigint>();

  constructor(api: OpenTelemetryApi<Context>, options: OpenTelemetryOptions<Context>, client: InterceptedClient) {
    this.#api = api;
    this.#options = options;
    this.#client = client;
    this.#tracer = (options.tracerProvider ?? api.trace).getTracer("kafka-wire", VERSION);
    this.#instruments = createInstruments((options.meterProvider ?? api.metrics).getMeter("kafka-wire", VERSION));
    if (client.type === "consumer") this.#sampler = new ConsumerSampler(client, this.#instruments);
  }

  async send(record: InterceptedRecord, next: SendNext): Promise<void> {
    const api = this.#api;
    const startedAt = performance.now();
    const parent = api.context.active();
    const options = { kind: api.SpanKind.PRODUCER, attributes: this.#recordAttributes(record) };
    const span = this.#start("send", record, options, parent);
    const context = api.trace.setSpan(parent, span);
    let attributes = operationAttributes("send", this.#client, record);
    try {
      const written = await api.context.with(context, () => next(withContext(api, context, record)));
      attributes = { ...attributes, ...placeAttributes(written) };
      // The first send starts before the cluster's id is known.
      span.setAttributes({ ...attributes, ...offsetAttributes(written), ...clientAttributes(this.#client) });
    } catch (error) {
      attributes = { ...attributes, ...this.#fail(span, error) };
      throw error;
    } finally {
      span.end();
      this.#instruments.sent.add(1, attributes);
      this.#instruments.operationDuration.record((performance.now() - startedAt) / 1000, attributes);
    }
  }

  /** A record's span is a child of its send. A batch has many sends, so its span starts a trace, and links to them. */
  async process(unit: AnyRecord | AnyRecord[], next: () => Promise<void>): Promise<void> {
    const api = this.#api;
    const startedAt = performance.now();
    const isBatch = Array.isArray(unit);
    const records = isBatch ? unit : [unit];
    const place = commonPlace(records);
    const contexts = this.#contextsOf(records);
    const parent = isBatch ? api.ROOT_CONTEXT : (contexts[0] as Context);
    const own = isBatch
      ? { "messaging.batch.message_count": records.length }
      : { ...this.#recordAttributes(unit), ...offsetAttributes(unit) };
    const options = { kind: api.SpanKind.CONSUMER, attributes: own, links: this.#linksTo(contexts) };
    const span = this.#start("process", place, options, parent);
    let attributes = operationAttributes("process", this.#client, place);
    this.#instruments.consumed.add(records.length, attributes);
    try {
      await api.context.with(api.trace.setSpan(parent, span), next);
    } catch (error) {
      attributes = { ...attributes, ...this.#fail(span, error) };
      throw error;
    } finally {
      span.end();
      this.#instruments.processDuration.record((performance.now() - startedAt) / 1000, attributes);
    }
  }

  poll(event: PollEvent): void {
    const { records, error } = event;
    // The caller asked for these.
    if (hasCode(error, "WAKEUP", "ABORTED")) return;
    for (const some of groupBy(records, nameOf).values())
      this.#instruments.consumed.add(some.length, operationAttributes("poll", this.#client, some[0] as AnyRecord));
    const attributes = { "messaging.batch.message_count": records.length };
    const links = this.#linksTo(this.#contextsOf(records));
    this.#afterwards("poll", commonPlace(records), event, { attributes, links }, this.#api.context.active());
  }

  /** An idle consumer commits the same offsets every few seconds. Those commits are not reported. */
  commit(event: CommitEvent): void {
    const { offsets, error } = event;
    if (error === undefined) {
      if (offsets.every((entry) => this.#committed.get(nameOf(entry)) === entry.offset)) return;
      for (const entry of offsets) this.#committed.set(nameOf(entry), entry.offset);
    }
    // This runs in a socket's callback, whose context is that of whatever code opened the socket.
    this.#afterwards("commit", commonPlace(offsets), event, {}, this.#api.ROOT_CONTEXT);
  }

  close(): void {
    this.#sampler?.close();
  }

  /** Reports an operation that has just ended. */
  #afterwards(
    operation: Operation,
    place: Place,
    { durationMs, error }: PollEvent | CommitEvent,
    options: SpanOptions,
    parent: Context,
  ): void {
    const startTime = Date.now() - durationMs;
    const span = this.#start(operation, place, { ...options, kind: this.#api.SpanKind.CLIENT, startTime }, parent);
    const failure = error === undefined ? {} : this.#fail(span, error);
    span.end();
    const attributes = { ...operationAttributes(operation, this.#client, place), ...failure };
    this.#instruments.operationDuration.record(durationMs / 1000, attributes);
  }

  #start(operation: Operation, place: Place, options: SpanOptions, parent: Context): Span {
    const client = this.#client;
    const attributes = {
      ...operationAttributes(operation, client, place),
      ...clientAttributes(client),
      ...options.attributes,
    };
    const name = place.topic === undefined ? operation : `${operation} ${place.topic}`;
    return this.#tracer.startSpan(name, { ...options, attributes }, parent);
  }

  /** Marks the span as failed, and returns the attributes that a metric needs. */
  #fail(span: Span, error: unknown): Attributes {
    const attributes = errorAttributes(error);
    const message = this.#options.exceptions ? messageOf(error) : undefined;
    span.setAttributes(attributes);
    span.setStatus({ code: this.#api.SpanStatusCode.ERROR, message });
    if (message !== undefined) span.recordException(error instanceof Error ? error : message);
    return attributes;
  }

  #recordAttributes(record: { key: unknown; value: unknown }): Attributes {
    return recordAttributes(record, this.#options.keys === true);
  }

  #contextsOf(records: readonly AnyRecord[]): Context[] {
    return records.slice(0, MAX_LINKS).map((record) => contextOf(this.#api, record));
  }

  #linksTo(contexts: readonly Context[]): SpanOptions["links"] {
    return contexts.flatMap((context) => this.#api.trace.getSpanContext(context) ?? []).map((context) => ({ context }));
  }
}

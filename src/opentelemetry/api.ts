// The parts of @opentelemetry/api that are used here. The user passes that package in, so its types cannot be imported.

export type Attributes = Record<string, string | number | boolean | undefined>;

export interface SpanContext {
  traceId: string;
  spanId: string;
  traceFlags: number;
}

export interface Span {
  setAttributes(attributes: Attributes): unknown;
  setStatus(status: { code: number; message?: string }): unknown;
  recordException(exception: Error | string): void;
  end(): void;
}

export interface SpanOptions {
  kind?: number;
  attributes?: Attributes;
  links?: { context: SpanContext }[];
  startTime?: number;
}

export interface Tracer<Context> {
  startSpan(name: string, options?: SpanOptions, context?: Context): Span;
}

export interface InstrumentOptions {
  description?: string;
  unit?: string;
  advice?: { explicitBucketBoundaries?: number[] };
}

export interface Counter {
  add(value: number, attributes?: Attributes): void;
}

/** A histogram or a gauge. */
export interface Recorder {
  record(value: number, attributes?: Attributes): void;
}

export interface Meter {
  createCounter(name: string, options?: InstrumentOptions): Counter;
  createHistogram(name: string, options?: InstrumentOptions): Recorder;
  createGauge(name: string, options?: InstrumentOptions): Recorder;
  createObservableGauge(name: string): {
    addCallback(callback: () => void): void;
    removeCallback(callback: () => void): void;
  };
}

export interface TracerProvider<Context> {
  getTracer(name: string, version?: string): Tracer<Context>;
}

export interface MeterProvider {
  getMeter(name: string, version?: string): Meter;
}

/** What `import * as api from "@opentelemetry/api"` gives, from version 1.9 on. */
export interface OpenTelemetryApi<Context> {
  readonly ROOT_CONTEXT: Context;
  readonly SpanKind: { readonly CLIENT: number; readonly PRODUCER: number; readonly CONSUMER: number };
  readonly SpanStatusCode: { readonly ERROR: number };
  readonly context: {
    active(): Context;
    with<Result>(context: Context, code: () => Result): Result;
  };
  readonly propagation: {
    inject(context: Context, carrier: Record<string, string>): void;
    extract(context: Context, carrier: Record<string, string>): Context;
    fields(): string[];
  };
  readonly trace: TracerProvider<Context> & {
    setSpan(context: Context, span: Span): Context;
    getSpanContext(context: Context): SpanContext | undefined;
  };
  readonly metrics: MeterProvider;
}

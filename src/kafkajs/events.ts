import type { RequestObserver, WrittenRequest } from "../common/context.ts";
import { messageOf } from "../common/errors.ts";
import { isThenable } from "../common/results.ts";
import type { Clock } from "../common/time/clock.ts";
import { type Address, formatAddress } from "../common/transport.ts";
import { KafkaJSNonRetriableError } from "./errors.ts";
import type { Logger } from "./logger.ts";

export interface InstrumentationEvent<T> {
  /** A number at run time, as in kafkajs, whose types say string. */
  id: string;
  type: string;
  timestamp: number;
  payload: T;
}

export type RemoveInstrumentationEventListener<_Name = string> = () => void;
export type ValueOf<T> = T[keyof T];

interface RequestFacts {
  apiKey: number;
  apiName: string;
  apiVersion: number;
  broker: string;
  clientId: string;
  correlationId: number;
  createdAt: number;
  pendingDuration: number;
  sentAt: number;
}

export type ConnectEvent = InstrumentationEvent<null>;
export type DisconnectEvent = InstrumentationEvent<null>;
export type RequestEvent = InstrumentationEvent<RequestFacts & { duration: number; size: number }>;
export type RequestTimeoutEvent = InstrumentationEvent<RequestFacts>;
export type RequestQueueSizeEvent = InstrumentationEvent<{ broker: string; clientId: string; queueSize: number }>;

export type ClientKind = "producer" | "consumer" | "admin";

/** The names of the events that every kind of client has. */
export function clientEvents<Kind extends ClientKind>(kind: Kind) {
  return {
    CONNECT: `${kind}.connect`,
    DISCONNECT: `${kind}.disconnect`,
    REQUEST: `${kind}.network.request`,
    REQUEST_TIMEOUT: `${kind}.network.request_timeout`,
    REQUEST_QUEUE_SIZE: `${kind}.network.request_queue_size`,
  } as const;
}

export type ClientEvents<Kind extends ClientKind> = ReturnType<typeof clientEvents<Kind>>;

/** Those events, by name. */
export type ClientEventTypes<Kind extends ClientKind> = Record<`${Kind}.connect`, ConnectEvent> &
  Record<`${Kind}.disconnect`, DisconnectEvent> &
  Record<`${Kind}.network.request`, RequestEvent> &
  Record<`${Kind}.network.request_timeout`, RequestTimeoutEvent> &
  Record<`${Kind}.network.request_queue_size`, RequestQueueSizeEvent>;

/** The type of a client's `on`. */
export type On<Types> = <Name extends keyof Types>(
  eventName: Name,
  listener: (event: Types[Name]) => void,
) => RemoveInstrumentationEventListener<Name>;

type Listener = (event: never) => unknown;

let eventsEmitted = 0;

/** The instrumentation events of one client. */
export class Emitter {
  readonly #kind: ClientKind;
  readonly #names: Record<string, string>;
  readonly #logger: Logger;
  /** Each list is replaced, never changed, so a listener may remove itself. */
  readonly #listeners = new Map<string, readonly { readonly listener: Listener }[]>();

  constructor(kind: ClientKind, names: Record<string, string>, logger: Logger) {
    this.#kind = kind;
    this.#names = names;
    this.#logger = logger;
  }

  /** It needs no `this`. */
  readonly on = (name: string, listener: Listener): (() => void) => {
    if (!Object.values(this.#names).includes(name)) {
      const known = Object.keys(this.#names).map((key) => `${this.#kind}.events.${key}`);
      throw new KafkaJSNonRetriableError(`Event name should be one of ${known.join(", ")}`);
    }
    const entry = { listener };
    const others = () => (this.#listeners.get(name) ?? []).filter((each) => each !== entry);
    this.#listeners.set(name, [...others(), entry]);
    return () => void this.#listeners.set(name, others());
  };

  /** The payload is built only if there is a listener. A listener that fails is logged. */
  emit(type: string, payload?: () => object): void {
    const listeners = this.#listeners.get(type);
    if (!listeners?.length) return;
    const event = { id: eventsEmitted++, type, timestamp: Date.now(), payload: payload?.() };
    const report = (error: unknown) =>
      this.#logger.error(`Failed to execute listener: ${messageOf(error)}`, {
        eventName: type,
        stack: (error as Error | undefined)?.stack,
      });
    for (const { listener } of listeners) {
      try {
        const result = listener(event as never);
        if (isThenable(result)) result.then(undefined, report);
      } catch (error) {
        report(error);
      }
    }
  }
}

/** @internal Turns a client's requests into the three network events. */
export function requestEvents(emitter: Emitter, kind: ClientKind, clientId: string, clock: Clock): RequestObserver {
  const { REQUEST, REQUEST_TIMEOUT, REQUEST_QUEUE_SIZE } = clientEvents(kind);
  const msSince = (time: number) => Math.round(clock.now() - time);
  function factsOf(broker: Address, request: WrittenRequest): RequestFacts {
    const sentAt = Date.now() - msSince(request.sentAt);
    const pendingDuration = Math.round(request.sentAt - (request.queuedAt ?? request.sentAt));
    return {
      broker: formatAddress(broker),
      clientId,
      correlationId: request.correlationId as number,
      createdAt: sentAt - pendingDuration,
      sentAt,
      pendingDuration,
      apiName: request.api.name,
      apiKey: request.api.key,
      apiVersion: request.version,
    };
  }
  return {
    onResponse: (broker, request, size) =>
      emitter.emit(REQUEST, () => ({ ...factsOf(broker, request), size, duration: msSince(request.sentAt) })),
    onTimeout: (broker, request) => emitter.emit(REQUEST_TIMEOUT, () => factsOf(broker, request)),
    onQueueSize: (broker, queueSize) =>
      emitter.emit(REQUEST_QUEUE_SIZE, () => ({ broker: formatAddress(broker), clientId, queueSize })),
  };
}

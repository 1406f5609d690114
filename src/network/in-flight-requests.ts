import type { Memory } from "../common/bytes.ts";
import type { Api } from "../protocol/api.ts";
import type { RequestFuture } from "./request-future.ts";

export type Allocator = (size: number) => Uint8Array;

/** A request that waits to be written. Its body is built once the API version is negotiated. */
export interface QueuedRequest {
  readonly api: Api;
  readonly build: (version: number) => unknown;
  readonly maxVersion: number;
  readonly timeoutMs: number;
  readonly future: RequestFuture<unknown>;
  readonly allocate?: Allocator;
  readonly frameMemory?: Memory;
  readonly queuedAt?: number;
}

export interface InFlightRequest {
  readonly api: Api;
  readonly version: number;
  readonly timeoutMs: number;
  readonly future: RequestFuture<unknown>;
  readonly allocate?: Allocator;
  readonly queuedAt?: number;
  readonly sentAt: number;
  correlationId?: number;
  deadline: number;
}

/** The requests written to one connection and not yet answered, by correlation id. */
export class InFlightRequests {
  readonly #requests = new Map<number, InFlightRequest>();
  #nextId = 0;

  get size(): number {
    return this.#requests.size;
  }

  /** Assigns a correlation id to the request, and returns it. */
  add(request: InFlightRequest): number {
    const correlationId = this.#nextId;
    this.#nextId = (correlationId + 1) & 0x7fffffff;
    request.correlationId = correlationId;
    this.#requests.set(correlationId, request);
    return correlationId;
  }

  get(correlationId: number): InFlightRequest | undefined {
    return this.#requests.get(correlationId);
  }

  delete(correlationId: number): void {
    this.#requests.delete(correlationId);
  }

  /** The request whose deadline comes first. */
  firstToExpire(): InFlightRequest | undefined {
    let first: InFlightRequest | undefined;
    for (const request of this.#requests.values()) if (!first || request.deadline < first.deadline) first = request;
    return first;
  }

  /** A throttling broker stops reading from the socket. That time must not count towards request timeouts. */
  extendDeadlines(byMs: number): void {
    for (const request of this.#requests.values()) request.deadline += byMs;
  }

  takeAll(): InFlightRequest[] {
    const all = [...this.#requests.values()];
    this.#requests.clear();
    return all;
  }
}

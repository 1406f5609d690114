import { messageOf } from "../../common/errors.ts";
import type { Clock } from "../../common/time/clock.ts";
import type { Manager } from "../../common/time/scheduler.ts";
import type { Silence } from "../../network/silence.ts";

type HealthyState = "idle" | "running" | "rebalancing" | "paused";
type UnhealthyState = "disconnected" | "stalled" | "failed" | "closed";

/** What a consumer or a producer is doing, and whether it can do its work. It holds only plain JSON values. */
export interface ClientStatus {
  readonly state: HealthyState | UnhealthyState;
  readonly healthy: boolean;
  /** When the client entered this state, in milliseconds since 1970. */
  readonly since: number;
  /** Why the client is unhealthy. Null while it is healthy. */
  readonly reason: string | null;
}

export interface Problem {
  readonly state: UnhealthyState;
  readonly reason: string;
}

export type Condition = HealthyState | Problem;

export const CLOSED: Problem = { state: "closed", reason: "The client is closed." };

/** How often background work looks at the condition, so that `since` is right even if nobody asks. */
export const CHECK_EVERY_MS = 1000;

/** Gives a client's status. It keeps no verdict: each call derives one, so the status recovers when the client does. */
export class StatusReporter implements Manager {
  readonly #clock: Clock;
  readonly #diagnose: (now: number) => Condition;
  #state: ClientStatus["state"] = "idle";
  #since: number;
  #checkedAt = -Infinity;

  constructor(clock: Clock, diagnose: (now: number) => Condition) {
    this.#clock = clock;
    this.#diagnose = diagnose;
    this.#since = clock.wallTime();
  }

  read(): ClientStatus {
    this.#checkedAt = this.#clock.now();
    const condition = this.#diagnose(this.#checkedAt);
    const { state, reason } = typeof condition === "string" ? { state: condition, reason: null } : condition;
    if (state !== this.#state) [this.#state, this.#since] = [state, this.#clock.wallTime()];
    return { state, healthy: reason === null, since: this.#since, reason };
  }

  /** It sets no timer, which would keep the process of an idle client alive. A client that waits has timers anyway. */
  advance(now: number): number {
    if (now >= this.#checkedAt + CHECK_EVERY_MS) this.read();
    return Infinity;
  }
}

/** `who` begins the reason: "The brokers have". */
export function silentFor(limitMs: number, who: string, silence: Silence | undefined): Problem | undefined {
  const outage = silence?.outage;
  if (!outage || outage.durationMs < limitMs) return undefined;
  return {
    state: "disconnected",
    reason: `${who} not answered for ${seconds(outage.durationMs)}. ${outage.error.message}`,
  };
}

export function afterFailedConnect(failure: { readonly error: unknown } | undefined): Problem | undefined {
  return failure && { state: "disconnected", reason: `connect has failed. ${messageOf(failure.error)}` };
}

export function seconds(durationMs: number): string {
  return `${Math.round(durationMs / 100) / 10} s`;
}

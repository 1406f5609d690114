import type { Random } from "../random.ts";
import type { Written } from "./records.ts";

/** The options of one call of `run` or `runBatches`. */
export interface Policy {
  style: "run" | "runBatches";
  order: "partition" | "key" | "none";
  concurrency?: number;
  retry?: { attempts: number; backoffMs: number; maxBackoffMs: number };
  /** How the dead-letter topic is chosen, if there is one. */
  deadLetter?: "default" | "name" | "function";
  /** An `onError` that "watches" gives nothing. */
  onError?: "watches" | "decides";
  /** Whether a batch's handler calls `finish`. */
  finishes?: boolean;
}

/** "json" is the client's own. The others throw for the same values, though for some only at first. */
export const DESERIALIZERS = ["bytes", "json", "function", "async"] as const;
export type Deserializer = (typeof DESERIALIZERS)[number];
export type Verdict = "retry" | "skip" | "dead-letter" | "throw";

const DEFAULT_CONCURRENCY = 64;
const JITTER = 0.2;

export const concurrencyOf = ({ order, concurrency }: Policy) =>
  concurrency ?? (order === "partition" ? Infinity : DEFAULT_CONCURRENCY);

/** The records of one partition that have the same lane must follow one another. Undefined is no lane. */
export const laneOf = ({ order }: Policy, { keyId }: Written) => ({ partition: "all", key: keyId })[order];

/** All that `deadLetterTopicOf` can give. */
export const DEAD_LETTER_TOPICS = ["all", "a", "a-0", "a-1", "b", "b-0", "b-1"].map((name) => `${name}-dlt`);

export function deadLetterTopicOf({ deadLetter }: Policy, { topic, partition }) {
  return { default: `${topic}-dlt`, name: "all-dlt", function: `${topic}-${partition % 2}-dlt` }[deadLetter];
}

/** What the application's `onError` gives for one record. It depends on nothing else, so the rules can know it too. */
export function decisionOf(policy: Policy, { offset }: Written, attempt: number, isRaw: boolean): Verdict | undefined {
  // Nothing else would ever get past a value that cannot be deserialized.
  if (isRaw && !policy.deadLetter) return "skip";
  if (policy.onError !== "decides" || policy.style !== "run") return undefined;
  const choice = ([undefined, "skip", "retry", "dead-letter", undefined, "throw"] as const)[offset % 6];
  if (choice === "retry") return attempt === 1 ? choice : undefined;
  return (choice === "dead-letter" && !policy.deadLetter) || (choice === "throw" && isRaw) ? undefined : choice;
}

/** What must follow a handler's failure: first `onError`, then `retry`, then `deadLetter`. */
export function verdictOf(policy: Policy, record: Written, attempt: number): Verdict {
  const fallback = attempt < (policy.retry?.attempts ?? 1) ? "retry" : policy.deadLetter ? "dead-letter" : "throw";
  return decisionOf(policy, record, attempt, false) ?? fallback;
}

/** The shortest and the longest wait after so many failures. With no `retry`, the client's settings apply. */
export function backoffOf({ retry }: Policy, failures: number) {
  const { backoffMs = 100, maxBackoffMs = 1000 } = retry ?? {};
  const ms = Math.min(backoffMs * 2 ** (failures - 1), maxBackoffMs);
  return { leastMs: (1 - JITTER) * ms, mostMs: Math.min((1 + JITTER) * ms, maxBackoffMs) };
}

export function drawPolicy(random: Random, deserializer: Deserializer): Policy {
  const style = random.pick(["run", "run", "run", "runBatches"] as const);
  const deadLetter = random.pick([undefined, "default", "default", "name", "function"] as const);
  const needsOnError = !deadLetter && deserializer !== "bytes";
  const backoff = { backoffMs: random.pick([10, 100]), maxBackoffMs: random.pick([150, 400]) };
  return {
    style,
    order: style === "run" ? random.pick(["key", "key", "key", "none", "partition"] as const) : "partition",
    concurrency: random.pick([undefined, 1, 2, 5]),
    retry: random.chance(0.8) ? { attempts: random.between(1, 4), ...backoff } : undefined,
    deadLetter,
    onError: random.pick([needsOnError ? "watches" : undefined, "watches", "decides"] as const),
    finishes: random.chance(0.7),
  };
}

import { apiOf } from "../text/headline.ts";
import { quoted } from "../text/values.ts";
import { eachStruct, mapFields } from "../wire/fields.ts";
import type { Message } from "../wire/message.ts";
import { differenceOf, type Normalized, normalize } from "./difference.ts";
import type { Script, Step } from "./script.ts";
import { LOOKAHEAD, nextUnused } from "./unused.ts";

/** Names that a client chooses, and that responses repeat. A member id is random under KIP-848. */
const CHOSEN_NAMES = ["groupId", "transactionalId", "key", "coordinatorKeys", "memberId"];
/** Read-only APIs. Sending one more often than in the capture is not a difference. */
const REPEATABLE = /^(?:ApiVersions|Metadata|FindCoordinator|Sasl|List|Describe|Offset(?!Delete)|\w+Describe$)/;

/** Finds the recorded step for a live request, and reports how the two requests differ. */
export class Matcher {
  /** The reported differences, without duplicates. */
  readonly differences = new Set<string>();
  readonly #script: Script;
  readonly #onDifference: (message: string) => void;
  /** From recorded names to live ones. */
  readonly #renames = new Map<string, string>();
  /** For each list of steps, the steps that were replayed most recently. */
  readonly #answered = new WeakMap<readonly Step[], Step[]>();
  readonly #normalizedRequests = new Map<Step, Normalized>();

  constructor(script: Script, onDifference: (message: string) => void) {
    this.#script = script;
    this.#onDifference = onDifference;
  }

  /**
   * Returns the next step with an equivalent request. If there is none, "closest" mode returns the next unused step, or
   * else the last one replayed.
   */
  match(request: Message, steps: readonly Step[], mode: "closest" | "exact" = "closest"): Step | undefined {
    const live = normalize(request, this.#script.names);
    const isSame = (step: Step) =>
      (step.request.version === request.version || request.api !== "ApiVersions") &&
      differenceOf(live, this.#normalizedRequest(step)) === undefined;
    const unused = nextUnused(steps, LOOKAHEAD);
    const answered = this.#answered.get(steps) ?? [];
    this.#answered.set(steps, answered);
    const take = (step: Step) => {
      if (!step.isUsed && step.response && answered.push(step) > LOOKAHEAD) answered.shift();
      return this.use(step);
    };
    const same = unused.find(isSame) ?? (REPEATABLE.test(request.api) ? answered.findLast(isSame) : undefined);
    if (same || mode === "exact") return same && take(same);
    if (unused[0]) return this.compare(request, take(unused[0]));
    const last = answered.at(-1);
    if (last && REPEATABLE.test(request.api)) return this.compare(request, last);
    this.report(
      request,
      last ? "the capture has no more of these, so the last answer is repeated" : "the capture has none",
    );
    return last;
  }

  use(step: Step): Step {
    step.isUsed = true;
    return step;
  }

  /** Maps the recorded group and member names to the live client's, and reports any difference that remains. */
  compare(request: Message, step: Step): Step {
    const [live, recorded] = [chosenNames(request), chosenNames(step.request)];
    for (const [field, name] of live) {
      const old = recorded.get(field);
      const isGiven = field === "memberId" && request.api !== "ConsumerGroupHeartbeat";
      if (old === undefined || isGiven || name === (this.#renames.get(old) ?? old)) continue;
      this.#renames.set(old, name);
      this.#normalizedRequests.clear();
      if (field !== "memberId") this.report(request, `${field} is ${quoted(name)}, and the capture has ${quoted(old)}`);
    }
    const difference = differenceOf(normalize(request, this.#script.names), this.#normalizedRequest(step));
    if (difference) this.report(request, difference);
    return step;
  }

  report(request: Message, difference: string): void {
    const message = `${apiOf(request)} from ${quoted(request.clientId ?? "")}: ${difference}.`;
    if (this.differences.has(message)) return;
    this.differences.add(message);
    this.#onDifference(message);
  }

  /** A copy of a recorded body, with the live client's names. */
  renamed<T>(body: T): T {
    return mapFields(body, (value, field) =>
      CHOSEN_NAMES.includes(field) ? (this.#renames.get(value as string) ?? value) : value,
    );
  }

  #normalizedRequest(step: Step): Normalized {
    const { request } = step;
    const normalized =
      this.#normalizedRequests.get(step) ??
      normalize({ ...request, body: this.renamed(request.body) }, this.#script.names);
    this.#normalizedRequests.set(step, normalized);
    return normalized;
  }
}

function chosenNames({ body }: Message): Map<string, string> {
  const names = new Map<string, string>();
  eachStruct(body, (struct) => {
    for (const field of CHOSEN_NAMES) {
      const [name] = [struct[field]].flat();
      if (typeof name === "string" && name !== "" && !names.has(field)) names.set(field, name);
    }
  });
  return names;
}

import { checkArray, checkTopic, invalidArgument } from "../cluster/arguments.ts";
import { KafkaError } from "../common/errors.ts";

export type SubscriptionType = "none" | "topics" | "pattern" | "assigned";

/** For a caller who has called `assign`, and is told to. */
export const EMPTY_ASSIGN =
  "An empty array assigns nothing, and partitionsFor gives one if the topic does not exist: check the topic's name.";

const CALL_OF = { topics: "subscribe with a list", pattern: "subscribe with a RegExp", assigned: "assign" };

/** What the caller asked to read. The partitions that follow from it are in the Assignment. */
export class Subscription {
  #type: SubscriptionType = "none";
  #pattern: RegExp | undefined;
  #topics: readonly string[] | undefined = [];
  #named: ReadonlySet<string> = new Set();
  #revision = 0;

  get type(): SubscriptionType {
    return this.#type;
  }

  get usesGroup(): boolean {
    return this.#type === "topics" || this.#type === "pattern";
  }

  get pattern(): RegExp | undefined {
    return this.#pattern;
  }

  /** The topics to join the group with. Sorted, and the same array until it changes. Undefined until a pattern is matched. */
  get topics(): readonly string[] | undefined {
    return this.#topics;
  }

  /** Grows with each call of `subscribe`, `assign` or `unsubscribe`. */
  get revision(): number {
    return this.#revision;
  }

  /** Whether the caller gave this topic by name, to `subscribe` or `assign`. */
  names(topic: string): boolean {
    return this.#named.has(topic);
  }

  subscribe(wanted: readonly string[] | RegExp): void {
    if (isRegExp(wanted)) {
      this.#become("pattern", []);
      // With either flag, a RegExp remembers where it last matched.
      this.#pattern = new RegExp(wanted.source, wanted.flags.replace(/[gy]/g, ""));
      this.#topics = undefined;
    } else {
      this.#become("topics", wanted);
      this.#setTopics(wanted);
    }
  }

  /** Subscribes to those of the cluster's topics that the pattern matches. */
  matchPattern(allTopics: readonly string[]): void {
    this.#setTopics(allTopics.filter((name) => this.#pattern?.test(name)));
  }

  assign(topics: readonly string[]): void {
    this.#become("assigned", topics);
  }

  unsubscribe(): void {
    this.#become("none", []);
    this.#pattern = undefined;
    this.#topics = [];
  }

  #setTopics(topics: readonly string[]): void {
    const sorted = [...new Set(topics)].sort();
    if (!this.#topics || !sameTopics(sorted, this.#topics)) this.#topics = sorted;
  }

  #become(type: SubscriptionType, named: readonly string[]): void {
    if (type !== "none" && this.#type !== "none" && this.#type !== type) {
      throw new KafkaError(
        "ILLEGAL_STATE",
        `Cannot ${CALL_OF[type]} after ${CALL_OF[this.#type]}: call unsubscribe first.`,
      );
    }
    this.#type = type;
    this.#named = new Set(named);
    this.#revision++;
  }
}

export function checkSubscription(given: readonly string[] | RegExp): readonly string[] | RegExp {
  if (isRegExp(given)) return given;
  const usage =
    'subscribe takes an array of names or one RegExp, as in subscribe(["orders"]) or subscribe(/^orders-/).';
  if (typeof given !== "object" || given === null) throw invalidArgument(usage);
  // kafkajs takes { topics, fromBeginning }, with names and RegExps mixed.
  if (!(Symbol.iterator in given))
    throw invalidArgument(`${usage} To read from the beginning, set "auto.offset.reset" to "earliest".`);
  const topics = checkArray(given, "topics");
  if (topics.some(isRegExp)) throw invalidArgument(usage);
  return topics.map(checkTopic);
}

/** Unlike `instanceof`, this is true of a RegExp from another realm too. */
function isRegExp(value: unknown): value is RegExp {
  return Object.prototype.toString.call(value) === "[object RegExp]";
}

export function sameTopics(a: readonly string[], b: readonly string[]): boolean {
  return a === b || (a.length === b.length && a.every((topic, at) => topic === b[at]));
}

import { Producer } from "../../../src/producer/producer.ts";
import type { Holding } from "../checker.ts";
import { CLIENT_CONFIG, type Member, type MemberOptions, platformOf } from "../member.ts";
import { OwnError } from "../reading-styles.ts";
import { type Deserializer, deadLetterTopicOf, decisionOf, type Policy } from "./policy.ts";
import type { Written } from "./records.ts";
import type { Rules } from "./rules.ts";
import { type Call, Run } from "./run.ts";

/** How an application behaves. A member that restarts has the same. */
export interface Behaviour {
  deserializer: Deserializer;
  /** For each call of `run`. */
  policy(): Policy;
  /** The work on one record. It gives a promise if it is asynchronous. */
  work(member: Member, record: Written, stopping: AbortSignal): Promise<unknown> | undefined;
  /** Whether the handler throws for this record, apart from the failures that the record brings with it. */
  fails?(record: Written): boolean;
  onStart?(service: Service): void;
}

/** The options of a member that behaves so. */
export function serviceOptions(rules: Rules, behaviour: Behaviour, options: MemberOptions): MemberOptions {
  return {
    ...options,
    style: (member) => new Service(rules, member, behaviour).serve(),
    deserializers: (member) => deserializersOf(member, behaviour.deserializer),
  };
}

/** A function fails for every malformed value at an even offset, and half the time for one at an odd offset. */
function deserializersOf({ world: { random }, process }: Member, deserializer: Deserializer) {
  const parse = (bytes: Uint8Array) => {
    const text = Buffer.from(bytes).toString();
    return /@\d*[13579] /.test(text) && random.chance(0.5) ? text : JSON.parse(text);
  };
  const parseLater = async (bytes: Uint8Array) => {
    if (random.chance(0.3)) await process.sleep(random.between(1, 5));
    return parse(bytes);
  };
  return {
    "key.deserializer": deserializer === "bytes" ? "bytes" : "string",
    "value.deserializer": { function: parse, async: parseLater }[deserializer] ?? deserializer,
  };
}

/** One call of `run` or `runBatches`, as an application makes it, with a producer for its dead letters. */
export class Service {
  readonly run: Run;
  readonly #rules: Rules;
  readonly #member: Member;
  readonly #behaviour: Behaviour;
  readonly #stop = new AbortController();
  #closesAfter = false;

  constructor(rules: Rules, member: Member, behaviour: Behaviour) {
    this.#rules = rules;
    this.#member = member;
    this.#behaviour = behaviour;
    this.run = new Run(rules, member, behaviour.policy(), behaviour.deserializer);
    rules.services.add(member);
  }

  /** Stops gracefully. The member then closes, as at SIGTERM, or else runs again. */
  stop(closesAfter: boolean) {
    this.#member.trace("stops its run");
    this.#closesAfter ||= closesAfter;
    this.run.isStopping = true;
    this.#stop.abort();
  }

  async serve() {
    const member = this.#member;
    const { run } = this;
    const { style, order, concurrency, retry, deadLetter, onError } = run.policy;
    const producer = deadLetter && this.#newProducer();
    const topic = { name: "all-dlt", function: (record) => deadLetterTopicOf(run.policy, record) }[deadLetter];
    const options = {
      order,
      concurrency,
      retry,
      deadLetter: producer && { producer, topic },
      onError: onError && ((error, failed, attempt) => this.#onError(error, failed, attempt)),
      signal: this.#stop.signal,
    };
    const handler = (given, context) => this.#handle(style === "run" ? [given] : given, context);
    member.trace(`runs: ${JSON.stringify(run.policy)}`);
    this.#behaviour.onStart?.(this);
    member.isWaiting = true;
    try {
      await member.consumer[style](handler, options);
    } catch (error) {
      throw this.#causeOf(error);
    } finally {
      member.isWaiting = false;
      run.isOver = true;
      const isDrained = run.calls.size === 0 || member.isClosing;
      member.world.checker.require(isDrained, "stopping reaches the handlers", `${member.name}'s run left a handler`);
      void producer?.close(1000).catch(() => {});
    }
    if (this.#closesAfter) await member.close();
  }

  /** An `OwnError` if `run` had cause to reject with this. */
  #causeOf(error) {
    const { world, name } = this.#member;
    if (error.code === "DEAD_LETTER_FAILED" && !world.isCalm) {
      this.#rules.count("runs failed by a dead letter");
      return new OwnError(error.message);
    }
    if (error.code !== "HANDLER_FAILED" || !(error.cause instanceof OwnError)) return error;
    world.checker.require(this.run.mayReject, "attempts are as configured", `${name}: ${error.message}`);
    return error.cause;
  }

  /** Its timers and sockets are not the consumer's, and its serializers would spoil any bytes that went through them. */
  #newProducer() {
    const { world, process, name } = this.#member;
    const after = (ms: number, callback: () => void) => {
      let isSet = true;
      void process.sleep(ms).then(() => isSet && callback());
      return () => {
        isSet = false;
      };
    };
    const owner = { name: `${name}'s producer`, process, run: this.run };
    const warn = (message: string) => world.trace(`${owner.name} warns: ${message}`);
    const config = {
      ...CLIENT_CONFIG,
      "key.serializer": "json",
      "value.serializer": "json",
      "delivery.timeout.ms": 5000,
      "max.block.ms": 2000,
      logger: { debug() {}, info() {}, warn, error: warn },
    };
    return new Producer(config, platformOf(world, owner, { ...process.clock, after }));
  }

  #onError(error, failed, attempt: number) {
    if (Array.isArray(failed)) return undefined;
    const record = this.#rules.find(failed);
    const isRaw = error.code === "DESERIALIZATION_FAILED";
    const decision = decisionOf(this.run.policy, record, attempt, isRaw);
    this.run.onAsked(record, attempt, isRaw, decision);
    return decision;
  }

  /** Gives a promise only if some of the work is asynchronous. */
  #handle(given, context) {
    const call = this.run.onCall(given);
    if (!call) return undefined;
    if (this.#member.hasWhim()) this.#followWhim(call.tenure.holding);
    const steps = this.#steps(call, given, context);
    const step = () => {
      const { done, value } = steps.next();
      return done ? undefined : value.then(step);
    };
    return step();
  }

  /** The handler stops its run, pauses its partition for a moment, or goes back a little. */
  #followWhim(holding: Holding) {
    const member = this.#member;
    const { random, checker } = member.world;
    const { topic, partition, name } = holding.partition;
    const whim = random.pick(["stop", "stop", "pause", "seek", undefined, undefined]);
    if (whim === "stop") this.stop(random.chance(0.2));
    if (member.isClosing) return;
    if (whim === "pause") {
      member.trace(`pauses ${name}`);
      member.consumer.pause([{ topic, partition }]);
      void member.process
        .sleep(random.between(0, 300))
        .then(() => member.isClosing || member.consumer.resume(member.consumer.paused()));
    } else if (whim === "seek") {
      const offset = Math.max(0, checker.processedOf(holding.partition) - random.between(0, 2));
      member.trace(`seeks ${name} to ${offset}`);
      member.consumer.seek({ topic, partition }, offset);
      checker.onSeek(holding, offset);
    }
  }

  /** A batch counts only as a whole, or as far as `finish` says. */
  *#steps(call: Call, given, context) {
    const { signal, stopping } = context;
    const member = this.#member;
    const { run } = this;
    const { random, checker } = member.world;
    const finishes = run.policy.style === "runBatches" && run.policy.finishes;
    const finish = finishes && context.finish;
    let culprit: Written | undefined;
    for (const [at, record] of call.records.entries()) {
      const work = this.#behaviour.work(member, record, stopping);
      if (work) yield work;
      if (finishes && stopping.aborted && random.chance(0.5)) break;
      if (record.failuresLeft > 0 || this.#behaviour.fails?.(record)) {
        culprit = record;
        break;
      }
      // What comes after the last `finish` must come again, although the handler returns.
      if (!finishes || (at > 0 && random.chance(0.2))) continue;
      finish(given[at]);
      run.onFinished(call, at + 1, signal.aborted);
      if (stopping.aborted || random.chance(0.1)) break;
    }
    const isTold = stopping.aborted || !this.#stop.signal.aborted;
    checker.require(isTold, "stopping reaches the handlers", `${member.name} is stopping, and a handler is not told`);
    if (!culprit && !finishes) run.onFinished(call, call.records.length, signal.aborted);
    if (culprit?.failuresLeft > 0) culprit.failuresLeft--;
    run.onEnd(call, culprit);
    this.#commit(culprit ? [] : given);
    if (culprit) throw new OwnError(`The handler failed on ${culprit.name}.`);
  }

  /** With no offsets, a commit under `run` covers only what is finished. Out of order, so does `commitRecords`. */
  #commit(finished) {
    const member = this.#member;
    const { consumer, options, world } = member;
    if (options.commits === "auto" || member.isClosing || !world.random.chance(0.2)) return;
    if (options.commits === "records" && this.run.policy.order !== "partition")
      void member.commit(() => consumer.commitRecords(finished));
    else void member.commit(() => (options.commits === "async" ? consumer.commitAsync() : consumer.commitSync()));
  }
}

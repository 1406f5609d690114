import type { Clock } from "../../src/common/time/clock.ts";
import { formatAddress } from "../../src/common/transport.ts";
import { Consumer } from "../../src/consumer/consumer.ts";
import { platform } from "../../src/runtime/node/platform.ts";
import type { Holding } from "./checker.ts";
import { addressOf, BROKER_IDS, GROUP_ID } from "./cluster.ts";
import { listenerOf } from "./listener.ts";
import { Process } from "./process.ts";
import { OwnError, READING_STYLES } from "./reading-styles.ts";
import * as timings from "./timings.ts";
import type { World } from "./world.ts";

export interface MemberOptions {
  /** The name of a way to read, or a function like those. */
  style?: keyof typeof READING_STYLES | ((member: Member) => Promise<unknown>);
  topics?: string[] | RegExp;
  /** When the application commits for itself, besides at a revocation. */
  commits?: "auto" | "sync" | "async" | "records";
  /** Its commits never name offsets, since its records may finish in any order. */
  commitsOnlyFinished?: boolean;
  instanceId?: string;
  /** It joins no group, and assigns itself every partition. */
  assigns?: boolean;
  /** The most that a record, or a listener, takes. */
  workMs?: number;
  /** The chance of each odd thing that an application may do: throw, seek, or leave from inside a listener. */
  whims?: number;
  config?: object;
  /** The settings for deserializers that run in the member's own process. */
  deserializers?: (member: Member) => object;
}

const NO_CHANNEL = { hasSubscribers: false, publish() {} };

/** What a client runs on. The network knows its sockets by `owner`. */
export const platformOf = ({ network, random }: World, owner, clock: Clock) => ({
  clock,
  transport: network.transportOf(owner),
  random: random.next,
  channel: () => NO_CHANNEL,
  asyncScope: platform.asyncScope,
});

/** The settings that every client has. */
export const CLIENT_CONFIG = {
  "bootstrap.servers": BROKER_IDS.map(addressOf).map(formatAddress),
  "request.timeout.ms": timings.REQUEST_TIMEOUT_MS,
  "metadata.max.age.ms": timings.METADATA_AGE_MS,
  "socket.connection.setup.timeout.ms": 1000,
  "socket.connection.setup.timeout.max.ms": timings.REQUEST_TIMEOUT_MS,
};

/** An application in a process of its own: it reads for as long as it lives, and tells the checker all that it sees. */
export class Member {
  readonly name: string;
  readonly world: World;
  readonly options: Required<MemberOptions>;
  readonly process: Process;
  readonly consumer: Consumer<unknown, unknown>;
  readonly startedAt: number;
  readonly warnings: string[] = [];
  /** What its reads and commits were rejected with, and the calls of its listener. */
  readonly errors = [];
  readonly calls: string[] = [];
  /** The codes of errors that a test has brought about. It reads on after these. */
  expectedErrors: string[] = [];
  /** Undefined while it is not subscribed. */
  topics: string[] | RegExp | undefined;
  /** The generation in which its listener last heard of an assignment. */
  assignedIn = -1;
  isWaiting = false;
  isClosing = false;
  isClosed = false;
  /** When the time that it gave to `close` runs out. */
  closesBy = Infinity;
  hasUnsubscribed = false;
  /** Done in place of the next record's work. */
  nextWork: (() => Promise<unknown>) | undefined;
  #unsubscribing = 0;

  constructor(world: World, options: MemberOptions = {}) {
    this.name = `m${world.members.length}`;
    this.world = world;
    this.options = { style: "poll", topics: ["a"], commits: "auto", workMs: 0, whims: 0, ...options };
    this.process = new Process(world.clock);
    this.startedAt = world.clock.now();
    this.consumer = new Consumer(this.#config(), platformOf(world, this, this.process.clock));
    world.members.push(this);
    this.trace(`starts: ${JSON.stringify(this.options)}`);
    if (options.assigns) this.#assignAll();
    else this.subscribe(this.options.topics);
    void this.#live();
  }

  /** Inside `close` or `unsubscribe`, which wait for nothing that the application is doing. */
  get isLeaving() {
    return (this.isClosing && !this.isClosed) || this.#unsubscribing > 0;
  }

  get held() {
    return this.world.checker.heldBy(this).map(({ partition }) => partition.name);
  }

  wants(topic: string) {
    return this.topics instanceof RegExp ? this.topics.test(topic) : this.topics?.includes(topic);
  }

  hasWhim() {
    return this.world.random.chance(this.options.whims);
  }

  trace(line: string) {
    this.world.trace(`${this.name} ${line}`);
  }

  subscribe(topics: string[] | RegExp) {
    if (this.isClosing) return;
    this.trace(`subscribes to ${topics}`);
    this.topics = topics;
    this.consumer.subscribe(topics, listenerOf(this));
  }

  /** Leaves the group, and subscribes again after `awayMs`; or, with none, without waiting for it to have left. */
  async unsubscribe(awayMs?: number) {
    if (this.isClosing || !this.topics) return;
    const { topics } = this;
    this.trace("unsubscribes");
    this.topics = undefined;
    this.hasUnsubscribed = true;
    this.#unsubscribing++;
    const left = this.consumer.unsubscribe();
    if (awayMs === undefined) this.subscribe(topics);
    await left;
    this.#unsubscribing--;
    if (awayMs !== undefined) void this.process.sleep(awayMs).then(() => this.topics || this.subscribe(topics));
  }

  async close(timeoutMs = 30_000) {
    if (this.isClosing) return;
    const { clock, network, checker } = this.world;
    const require = (holds, what: string) => checker.require(holds, "close ends everything", `${this.name} ${what}`);
    this.trace(`closes within ${timeoutMs} ms`);
    this.isClosing = true;
    this.closesBy = this.process.now + timeoutMs;
    void this.process.sleep(timeoutMs + 1).then(async () => {
      await this.process.sleep(1);
      require(this.isClosed, `is still closing after ${timeoutMs} ms`);
    });
    await this.consumer.close(timeoutMs);
    this.trace("has closed");
    this.isClosed = true;
    const untold = checker.heldBy(this).filter(({ phase }) => phase !== "going");
    const isTold = untold.length === 0 || this.options.assigns;
    checker.require(isTold, "listeners are called in order", `${this.name} closed, holding ${this.held}`);
    clock.after(1, () => {
      require(this.process.timers.pending === 0, `left ${this.process.timers.pending} timers`);
      require(![...network.sockets].some(({ member }) => member === this), "left a socket");
    });
  }

  crash() {
    this.trace("crashes");
    this.process.isDead = true;
  }

  /** Blocks the event loop. */
  async stall(ms: number) {
    const { checker, group, protocol, clock } = this.world;
    const held = checker.heldBy(this);
    this.trace(`stalls for ${ms} ms`);
    await this.process.stall(ms);
    // Under KIP-848 the session's length is the broker's secret, so the consumer can only ask, for a while.
    const mustKnow = ms > timings.SESSION_MS && protocol !== "consumer";
    const mustAsk = ms > 2 * timings.HEARTBEAT_MS;
    for (const holding of held) {
      if (mustKnow) holding.barredUntil = Infinity;
      else if (mustAsk && group.standingOf(holding.since) === "evicted")
        holding.barredUntil ??= clock.now() + 2 * Math.min(timings.REQUEST_TIMEOUT_MS, timings.SESSION_MS / 2);
    }
  }

  async work() {
    const { nextWork } = this;
    this.nextWork = undefined;
    if (nextWork) await nextWork();
    else if (this.options.workMs > 0) await this.process.sleep(this.world.random.between(0, this.options.workMs));
  }

  /** Says whether the commit went through. */
  async commit(commit: () => Promise<void>) {
    try {
      await commit();
      return true;
    } catch (error) {
      // One try may always meet a rebalance; and a consumer that is going cuts its application's calls short.
      const mayFail = !this.world.isCalm || this.isClosing || this.hasUnsubscribed;
      const failures = ["COMMIT_FAILED", "CLOSED", ...(error.retriable ? [error.code] : [])];
      this.onError(error, ["REBALANCE_IN_PROGRESS", ...(mayFail ? failures : [])]);
      return false;
    }
  }

  /** Counts all that has been processed as finished, unless the last commit has been decided on already. */
  finish(holding: Holding, upTo = holding.processed) {
    if (!this.isLeaving && holding.phase === "active") holding.finished = upTo;
  }

  onError(error, expected: string[]) {
    this.trace(`is rejected: ${error.message}`);
    this.errors.push(error);
    const hasCause = error instanceof OwnError || expected.includes(error.code);
    this.world.checker.require(hasCause, "errors have a cause", () => `${this.name}: ${error.stack}`);
  }

  #assignAll() {
    const { cluster, checker } = this.world;
    const partitions = cluster.partitions.map(({ topic, partition }) => ({ topic, partition }));
    this.topics = [...cluster.topics.keys()];
    this.consumer.assign(partitions);
    for (const holding of checker.onAssigned(this, partitions)) holding.phase = "active";
  }

  async #live() {
    const { style } = this.options;
    const read = typeof style === "function" ? style : READING_STYLES[style];
    while (!this.isClosing) {
      try {
        if (this.topics) await read(this);
      } catch (error) {
        const expected = /nothing to read/.test(error.message) && this.hasUnsubscribed ? ["ILLEGAL_STATE"] : [];
        // The second is for a handler that overstays while its run stops.
        if (/^Reaching the cluster|^run stopped, and gave up/.test(error.message) && !this.world.isCalm)
          expected.push("TIMEOUT");
        this.onError(error, [...expected, ...this.expectedErrors, ...this.#clashes()]);
        if (error.code === "FENCED_INSTANCE_ID" && !this.expectedErrors.includes(error.code)) await this.close();
      }
      await this.process.sleep(200);
    }
  }

  /** The errors that come of sharing an instance id with another consumer, or with an earlier subscription. */
  #clashes() {
    const { instanceId } = this.options;
    if (!instanceId) return [];
    const hasTwin = this.world.members.some((other) => other !== this && other.options.instanceId === instanceId);
    if (hasTwin) return ["FENCED_INSTANCE_ID", "UNRELEASED_INSTANCE_ID"];
    return this.hasUnsubscribed && !this.world.isCalm ? ["UNRELEASED_INSTANCE_ID"] : [];
  }

  #onWarning(message: string) {
    const { checker, isCalm } = this.world;
    this.trace(`warns: ${message.replace(/^\[.*?\] /, "")}`);
    this.warnings.push(message);
    this.#onLog(message);
    checker.require(!isCalm || !/are lost/.test(message), "errors have a cause", message);
  }

  /** A warning that is repeated comes as a debug message. */
  #onLog(message: string) {
    const { checker, isCalm } = this.world;
    if (!message.includes("were not committed") || (isCalm && !this.isClosing)) return;
    for (const holding of checker.heldBy(this)) holding.isExcused ||= message.includes(holding.partition.name);
  }

  #config() {
    const { protocol } = this.world;
    const { instanceId, commits, config } = this.options;
    const warn = (message: string) => this.#onWarning(message);
    const classic = {
      "partition.assignment.strategy": protocol === "eager" ? "range" : "cooperative-sticky",
      "session.timeout.ms": timings.SESSION_MS,
      "heartbeat.interval.ms": timings.HEARTBEAT_MS,
    };
    return {
      ...CLIENT_CONFIG,
      "client.id": this.name,
      "group.id": GROUP_ID,
      "group.instance.id": instanceId,
      "auto.offset.reset": "earliest",
      "enable.auto.commit": commits === "auto",
      "auto.commit.interval.ms": 2500,
      "fetch.max.wait.ms": 2500,
      "max.poll.records": 3,
      "max.poll.interval.ms": timings.MAX_POLL_MS,
      "default.api.timeout.ms": timings.API_TIMEOUT_MS,
      logger: { debug: (message) => this.#onLog(message), info() {}, warn, error: warn },
      ...(protocol === "consumer" ? { "group.protocol": "consumer" } : classic),
      ...config,
      ...this.options.deserializers?.(this),
    };
  }
}

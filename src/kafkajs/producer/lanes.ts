import { platform } from "#platform";
import type { ClientConfig } from "../../common/config/client-config.ts";
import { INT32_MAX } from "../../common/config/settings.ts";
import type { Platform } from "../../common/context.ts";
import { Deadline } from "../../common/time/deadline.ts";
import type { ProducerConfig as Settings } from "../../producer/config.ts";
import { Producer } from "../../producer/producer.ts";
import { type Client, wholeMs } from "../client.ts";
import { STOP_GRACE_MS } from "../grace.ts";
import type { ProducerConfig, TopicMessages } from "./types.ts";

export type Writer = Producer<string | Uint8Array, string | Uint8Array>;
export type Acks = -1 | 0 | 1;
type LaneName = Acks | "transactional";

/** kafkajs has no limit of its own on a message. This is just below what a broker takes in a request by default. */
const MAX_REQUEST_BYTES = 96 * 1024 * 1024;
/** kafkajs writes a send to a partition as one batch. This is half of what a broker takes by default. */
const BATCH_BYTES = 512 * 1024;
/** A broker that is creating a topic says that it does not exist. */
const TOPIC_CREATION_MS = 3000;
const MAX_IDEMPOTENT_IN_FLIGHT = 5;
/** How long `disconnect` waits for sends. Those of an open transaction are aborted anyway, so they get less. */
const CLOSE_MS = 30_000;

/**
 * Our producers behind one of kafkajs's, from `connect` to `disconnect`. There, each send has its own `acks`, and may be
 * in a transaction or not. Here those are a producer's settings, so each kind has its own, created at its first use.
 */
export class Lanes {
  readonly #client: Client;
  readonly #config: ProducerConfig;
  readonly #lanes = new Map<LaneName, Writer | Promise<Writer>>();
  /** By topic, the `acks` of its latest send. */
  readonly #latestAcks = new Map<string, Acks>();
  /** Set while sends wait for another lane. It resolves when the last of them has been handed to its own. */
  #held: Promise<unknown> | undefined;

  constructor(client: Client, config: ProducerConfig) {
    this.#client = client;
    this.#config = config;
  }

  async connect(): Promise<void> {
    await this.#add(-1, this.#client.open(this.#creator(-1)));
  }

  /** Calls `use` at once if the producer exists. Calls for one lane are made in order. */
  with<T>(name: LaneName, use: (writer: Writer) => Promise<T>): Promise<T> {
    const lane = this.#lane(name);
    return lane instanceof Promise ? lane.then(use) : use(lane);
  }

  /** Like `with`. Lanes have separate connections, so a send waits for its topics' earlier ones with other `acks`. */
  send<T>(acks: Acks, topics: readonly TopicMessages[], use: (writer: Writer) => Promise<T>): Promise<T> {
    const others: Acks[] = [];
    for (const { topic } of topics) {
      const latest = this.#latestAcks.get(topic);
      if (latest === acks) continue;
      if (latest !== undefined) others.push(latest);
      this.#latestAcks.set(topic, acks);
    }
    if (others.length === 0 && !this.#held) return this.with(acks, use);
    // It is created now, so that `close` finds it.
    void this.#lane(acks);
    const handOver = async () => {
      await Promise.allSettled(others.map((other) => this.with(other, (writer) => writer.flush())));
      return { sent: this.with(acks, use) };
    };
    const held = Promise.resolve(this.#held).then(handOver);
    this.#held = held;
    return held.then(({ sent }) => {
      if (this.#held === held) this.#held = undefined;
      return sent;
    });
  }

  async close(): Promise<void> {
    this.#client.connecting.start();
    const deadline = new Deadline(platform.clock, CLOSE_MS);
    if (this.#held) await deadline.wait(this.#held);
    const close = (name: LaneName) =>
      this.with(name, (writer) => writer.close(name === "transactional" ? STOP_GRACE_MS : deadline.remainingMs));
    // A lane that could not be created has told its own callers.
    await Promise.allSettled([...this.#lanes.keys()].map(close));
  }

  #lane(name: LaneName): Writer | Promise<Writer> {
    return this.#lanes.get(name) ?? this.#add(name, this.#client.create(this.#creator(name)));
  }

  #add(name: LaneName, created: Promise<Writer>): Promise<Writer> {
    this.#lanes.set(name, created);
    created.then(
      (writer) => this.#lanes.set(name, writer),
      () => this.#lanes.delete(name),
    );
    return created;
  }

  #creator(name: LaneName): (config: ClientConfig, platform: Platform) => Writer {
    const allowAutoCreate = this.#config.allowAutoTopicCreation ?? true;
    const waitMs = Math.max(this.#client.retry.totalWaitMs, allowAutoCreate ? TOPIC_CREATION_MS : 0);
    return (config, runtime) =>
      new Producer({ ...config, ...this.#settings(name) }, runtime, { allowAutoCreate, waitMs });
  }

  #settings(name: LaneName): Partial<Settings> {
    const { idempotent, transactionalId, transactionTimeout, maxInFlightRequests } = this.#config;
    const { retry, callTimeoutMs } = this.#client;
    const isTransactional = name === "transactional";
    const isIdempotent = isTransactional || Boolean(idempotent);
    // Without idempotence, a batch that is sent again could be overtaken by a later one of the same send.
    const safeInFlight = isIdempotent || name === 0 ? MAX_IDEMPOTENT_IN_FLIGHT : 1;
    return {
      acks: isTransactional ? -1 : name,
      "enable.idempotence": isIdempotent,
      "max.in.flight.requests.per.connection": Math.min(maxInFlightRequests || safeInFlight, safeInFlight),
      // Idempotent retries are harmless, so only the deadline ends them.
      retries: isIdempotent ? INT32_MAX : Math.min(retry.retries, INT32_MAX),
      "retry.backoff.ms": retry.waitMs(0),
      "retry.backoff.max.ms": Math.max(retry.waitMs(0), retry.waitMs(Math.min(retry.retries, 5))),
      "delivery.timeout.ms": callTimeoutMs,
      "max.block.ms": callTimeoutMs,
      "max.request.size": MAX_REQUEST_BYTES,
      "buffer.memory": MAX_REQUEST_BYTES,
      // With `acks` 0, nobody would learn that a batch was too large.
      "batch.size": name === 0 ? undefined : BATCH_BYTES,
      "transactional.id": isTransactional ? transactionalId : null,
      "transaction.timeout.ms": transactionTimeout === undefined ? undefined : wholeMs(transactionTimeout),
    };
  }
}

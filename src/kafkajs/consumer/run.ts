import { Buffer } from "node:buffer";
import { setTimeout as delay } from "node:timers/promises";
import { messageOf } from "../../common/errors.ts";
import { Alarm } from "../../common/time/clock.ts";
import { nameOf, type TopicPartition } from "../../common/topic-partition.ts";
import type { BatchContext } from "../../consumer/delivery/run-options.ts";
import type { PartitionState } from "../../consumer/partition/partition-state.ts";
import type { ConsumerRecord } from "../../protocol/records/record.ts";
import type { TopicPartitions } from "../admin/types.ts";
import type { Client, Shared } from "../client.ts";
import { KafkaJSNonRetriableError, KafkaJSNumberOfRetriesExceeded } from "../errors.ts";
import type { TopicOffsets } from "../producer/types.ts";
import { translateError } from "../translate-error.ts";
import { checkCommit, type Place, type Selection } from "./arguments.ts";
import type { Assigner } from "./assigners.ts";
import { BatchHandling, type BatchParts } from "./batch-handling.ts";
import { Commits } from "./commits.ts";
import { Cursor } from "./cursor.ts";
import { GroupEvents, numbersByTopic } from "./group-events.ts";
import { Pauses } from "./pauses.ts";
import type { Options, Session } from "./session.ts";
import type { ConsumerRunConfig } from "./types.ts";

export interface RunParts {
  readonly shared: Shared;
  readonly client: Client;
  readonly options: Options;
  readonly config: ConsumerRunConfig;
  readonly assigners: readonly Assigner[];
  /** For each topic, its `fromBeginning`. */
  readonly topics: ReadonlyMap<string, boolean>;
  connect(): Promise<Session>;
  /** Called at most once. It must `stop` the run. */
  onCrash(error: unknown): Promise<void>;
}

/** One partition without a leader must not hold up the others for longer than this. */
const POSITIONS_TIMEOUT_MS = 5000;
/** An empty list would unsubscribe, and kafkajs joins its group even with no topics. */
const NO_TOPICS = /(?!)/;
/** These are mistakes in the program, which another try will not mend. */
const PROGRAM_ERRORS = ["RangeError", "ReferenceError", "SyntaxError", "TypeError"];

/** One membership of the group, from `run` or a restart until `stop` or a crash. */
export class Run {
  /** Resolves at the first assignment, or when the run has ended without one. */
  readonly joined: Promise<void>;
  readonly #parts: RunParts;
  readonly #events: GroupEvents;
  readonly #pauses = new Pauses();
  /** By partition name, the seeks that wait for their partition. */
  readonly #seeks = new Map<string, bigint>();
  readonly #cursors = new Map<TopicPartition, Cursor>();
  readonly #stopping = new AbortController();
  readonly #ended: Promise<void>;
  #isRunning = true;
  #onJoined = () => {};
  #batchParts: BatchParts | undefined;
  #crashing: Promise<void> | undefined;

  constructor(parts: RunParts) {
    this.#parts = parts;
    this.#events = new GroupEvents(parts.client, parts.options.groupId, [...parts.topics.keys()]);
    const assigned = new Promise<void>((resolve) => {
      this.#onJoined = resolve;
    });
    this.#ended = this.#run().catch((error) => this.#crash(translateError(error)));
    this.joined = Promise.race([assigned, this.#ended.then(() => this.#crashing)]);
  }

  /** Waits for the running handlers, commits and leaves the group. */
  stop(): Promise<void> {
    this.#isRunning = false;
    this.#batchParts?.commits.onStop();
    this.#stopping.abort();
    return this.#ended;
  }

  seek(place: Place): void {
    const cursor = this.#cursorOf(place);
    if (cursor?.state.isOwned && cursor.state.ownership !== "revoking") {
      this.#seeks.delete(nameOf(place));
      cursor.seek(place.offset);
    } else {
      this.#seeks.set(nameOf(place), place.offset);
      cursor?.abandonBatch();
    }
  }

  readonly setPaused = (selections: readonly Selection[], isPaused: boolean): void => {
    const message = `${isPaused ? "Pausing" : "Resuming"} fetching from ${selections.length} topics`;
    this.#parts.client.logger.namespace("ConsumerGroup").info(message, { topicPartitions: selections });
    for (const selection of selections) this.#pauses.set(selection, isPaused);
    for (const { state } of this.#cursors.values()) state.setPaused(this.#pauses.has(state));
  };

  paused(): TopicPartitions[] {
    const paused = [...this.#cursors.keys()].filter((partition) => this.#pauses.has(partition));
    return numbersByTopic(paused).map(([topic, partitions]) => ({ topic, partitions }));
  }

  async commit(commits: readonly ReturnType<typeof checkCommit>[]): Promise<void> {
    // Only a member can commit. A handler runs only after this has resolved.
    await this.joined;
    if (!this.#batchParts) throw new KafkaJSNonRetriableError("Cannot commit: the consumer has not joined its group");
    await this.#batchParts.commits.commit(commits);
  }

  async #run(): Promise<void> {
    const { options, config, topics, shared } = this.#parts;
    const session = await this.#parts.connect();
    if (!this.#isRunning) return;
    const { consumer, parts } = session;
    const onFailure = (error: unknown) => this.#crash(translateError(error));
    const commits = new Commits(session, config, (place) => this.#cursorOf(place), onFailure);
    const isRunning = () => this.#isRunning;
    const batchParts = { session, options, config, commits, isRunning, setPaused: this.setPaused };
    const onTransaction = (groupId: string, offsets: readonly TopicOffsets[]) => {
      for (const { topic, partitions } of groupId === options.groupId ? offsets : []) {
        for (const each of partitions) commits.markCommitted(checkCommit({ ...each, topic }));
      }
    };
    this.#batchParts = batchParts;
    session.hooks = this.#hooks(commits);
    shared.offsetListeners.add(onTransaction);
    const stopWatching = parts.assignment.onChange((state) => this.#onChange(state, commits));
    const idleFetches = this.#reportIdleFetches(session);
    try {
      consumer.subscribe(topics.size > 0 ? [...topics.keys()] : NO_TOPICS, {
        onPartitionsAssigned: (partitions) => this.#onAssigned(session, commits, partitions),
        onPartitionsRevoked: () => commits.flush(),
        onPartitionsLost: () => {},
      });
      await consumer.runBatches((records, context) => this.#handle(batchParts, records, context), {
        concurrency: Number(config.partitionsConsumedConcurrently ?? 1),
        signal: this.#stopping.signal,
      });
    } finally {
      idleFetches.clear();
      await consumer.unsubscribe().finally(() => {
        stopWatching();
        shared.offsetListeners.delete(onTransaction);
        session.hooks = undefined;
      });
    }
  }

  #hooks(commits: Commits): Session["hooks"] {
    const { assigners, topics } = this.#parts;
    return {
      protocols: () => {
        this.#events.onJoining();
        return assigners.map((assigner) => assigner.protocol({ topics: [...topics.keys()] }));
      },
      async assign(protocolName, joined) {
        const assigner = assigners.find(({ name }) => name === protocolName);
        if (!assigner) throw new KafkaJSNonRetriableError(`Unsupported partition assigner "${protocolName}"`);
        const members = joined.map(({ memberId, metadata }) => ({ memberId, memberMetadata: Buffer.from(metadata) }));
        const results = await assigner.assign({ members, topics: [...topics.keys()] });
        return results.map(({ memberId, memberAssignment }) => ({ memberId, assignment: memberAssignment }));
      },
      autoOffsetReset: (topic) => (topics.get(topic) ? "earliest" : "latest"),
      maxRecords: (partition) => this.#cursors.get(partition)?.maxRecords,
      aliveAt: (partition) => this.#cursors.get(partition)?.aliveAt,
      onSynced: (synced) => this.#events.onSynced(synced),
      onHeartbeat: ({ memberId, generationId }) => this.#events.onHeartbeat(memberId, generationId),
      onFetch: (nodeId) => this.#events.onFetch(nodeId),
      onHighWatermark: (partition, highWatermark) => {
        const cursor = this.#cursors.get(partition);
        if (cursor) cursor.highWatermark = highWatermark;
      },
      onSkipped: (state, first, end) => {
        const cursor = this.#cursors.get(state) as Cursor;
        const { topic, partition } = state;
        const { highWatermark } = cursor;
        if (end > (cursor.resolved as bigint)) cursor.resolved = end;
        commits.watch(cursor);
        commits.flushSoon();
        this.#events.onEmptyBatch({ topic, partition, highWatermark, first, last: end - 1n, size: 0 });
      },
    };
  }

  #cursorOf(partition: TopicPartition): Cursor | undefined {
    const state = this.#batchParts?.session.parts.assignment.get(partition);
    return state && this.#cursors.get(state);
  }

  #onChange(state: PartitionState, commits: Commits): void {
    const cursor = this.#cursors.get(state) ?? new Cursor(state);
    if (state.ownership === "gone") {
      commits.forget(cursor);
      return void this.#cursors.delete(state);
    }
    this.#cursors.set(state, cursor);
    if (!cursor.follow()) return;
    if (cursor.isAtStart) {
      // A start at the end is committed. Otherwise the partition's next owner would start at a later end.
      const isRepeatable = state.committed !== undefined || this.#parts.topics.get(state.topic);
      if (isRepeatable || !commits.isAutomatic) cursor.committed = cursor.resolved;
    }
    commits.watch(cursor);
    if (state.ownership === "active") commits.flushSoon();
  }

  /** The positions are fixed before GROUP_JOIN, so that a message which is sent after that event is never skipped. */
  async #onAssigned({ consumer, clock }: Session, commits: Commits, partitions: TopicPartition[]): Promise<void> {
    for (const cursor of this.#cursors.values()) {
      const { state } = cursor;
      const offset = this.#seeks.get(state.name);
      this.#seeks.delete(state.name);
      if (offset !== undefined) cursor.seek(offset);
      state.setPaused(this.#pauses.has(state));
    }
    const options = { timeoutMs: POSITIONS_TIMEOUT_MS, signal: this.#stopping.signal };
    await Promise.allSettled(partitions.map((partition) => consumer.position(partition, options)));
    if (!this.#isRunning) return;
    this.#events.onJoined(partitions);
    this.#onJoined();
    // A program may seek as soon as `run` resolves, and must be in time for the first fetch.
    await clock.nextTurn();
    await commits.flush();
  }

  async #handle(parts: BatchParts, records: ConsumerRecord[], context: BatchContext): Promise<void> {
    const cursor = this.#cursorOf(records[0] as ConsumerRecord) as Cursor;
    try {
      await new BatchHandling(parts, cursor, records, context).run();
    } catch (thrown) {
      await parts.commits.flush();
      // Most likely `heartbeat` has thrown. In any case the message goes to the partition's next owner.
      if (cursor.state.ownership !== "active" || !this.#isRunning) return;
      const error = (thrown ?? new Error(`The handler threw ${thrown}`)) as Error & { retriable?: boolean };
      const { retry } = this.#parts.client;
      const retryCount = cursor.countFailure();
      const retryTime = retry.waitMs(retryCount);
      if (error.retriable === false || PROGRAM_ERRORS.includes(error.name)) {
        this.#crash(new KafkaJSNonRetriableError(error, { cause: error.cause ?? error }));
      } else if (retryCount >= retry.retries) {
        this.#crash(new KafkaJSNumberOfRetriesExceeded(error, { retryCount, retryTime }));
      } else {
        await delay(retryTime, undefined, { signal: context.stopping }).catch(() => {});
      }
    }
  }

  /** kafkajs emits its fetch events with nothing to fetch too, and health checks take their absence for a fault. */
  #reportIdleFetches({ clock, parts }: Session): Alarm {
    const everyMs = Math.max(this.#parts.options.maxWaitTimeInMs, 100);
    const alarm: Alarm = new Alarm(clock, () => {
      const isIdle = [...this.#cursors.values()].every(({ state }) => state.isPaused);
      if (isIdle) for (const { id } of parts.cluster.metadata.brokers) this.#events.onFetch(id)();
      alarm.set(clock.now() + everyMs);
    });
    alarm.set(clock.now() + everyMs);
    return alarm;
  }

  #crash(error: unknown): void {
    if (this.#isRunning) this.#crashing = this.#parts.onCrash(error);
    else if (!this.#crashing) this.#parts.client.logger.error(`Error while stopping: ${messageOf(error)}`);
  }
}

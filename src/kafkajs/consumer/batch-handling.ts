import { isThenable } from "../../common/results.ts";
import type { BatchContext } from "../../consumer/delivery/run-options.ts";
import type { Position } from "../../consumer/partition/progress.ts";
import type { ConsumerRecord } from "../../protocol/records/record.ts";
import { KafkaJSError } from "../errors.ts";
import { protocolError } from "../translate-error.ts";
import { checkCommit, offsetOf, type Selection } from "./arguments.ts";
import type { Commits } from "./commits.ts";
import type { Cursor } from "./cursor.ts";
import { events } from "./event-names.ts";
import { type BatchPlace, describeBatch, MessageBatch, MessageMaker } from "./messages.ts";
import type { Options, Session } from "./session.ts";
import type { ConsumerRunConfig, EachBatchHandler, EachMessageHandler } from "./types.ts";

/** What a batch needs from its run. */
export interface BatchParts {
  readonly session: Session;
  readonly options: Options;
  readonly config: ConsumerRunConfig;
  readonly commits: Commits;
  isRunning(): boolean;
  setPaused(selections: readonly Selection[], isPaused: boolean): void;
}

/** Gives one batch of a partition to `eachMessage` or `eachBatch`. What they leave unresolved comes again. */
export class BatchHandling {
  readonly #parts: BatchParts;
  readonly #cursor: Cursor;
  readonly #records: readonly ConsumerRecord[];
  readonly #context: BatchContext;
  readonly #place: BatchPlace;
  readonly #moves: number;
  /** The position after all of our consumer's records, and after any transaction markers behind them. */
  readonly #deliveredEnd: bigint;
  readonly #lastMessageOffset: bigint;
  #isOver = false;
  /** The handler knows that it should stop, so its return does not mean that it has processed the batch. */
  #wasToldToStop = false;
  #revokingSince: number | undefined;

  constructor(parts: BatchParts, cursor: Cursor, delivered: ConsumerRecord[], context: BatchContext) {
    const { topic, partition, position } = cursor.state;
    const records = parts.config.eachMessage ? delivered : within(delivered, parts.options.maxBytesPerPartition);
    this.#parts = parts;
    this.#cursor = cursor;
    this.#records = records;
    this.#context = context;
    this.#moves = cursor.moves;
    this.#deliveredEnd = (position as Position).offset;
    this.#lastMessageOffset = (records.at(-1) as ConsumerRecord).offset;
    const first = (records[0] as ConsumerRecord).offset;
    const last = records === delivered ? this.#deliveredEnd - 1n : this.#lastMessageOffset;
    this.#place = { topic, partition, highWatermark: cursor.highWatermark, first, last, size: records.length };
  }

  /** Rejects with the handler's error. */
  async run(): Promise<void> {
    const { session, config, commits } = this.#parts;
    const startedAt = Date.now();
    commits.watch(this.#cursor);
    session.emitter.emit(events.START_BATCH_PROCESS, () => describeBatch(this.#place));
    try {
      if (config.eachMessage) await this.#eachMessage(config.eachMessage);
      else if (config.eachBatch) await this.#eachBatch(config.eachBatch);
    } finally {
      this.#isOver = true;
      this.#returnUnresolved();
    }
    const duration = Date.now() - startedAt;
    session.emitter.emit(events.END_BATCH_PROCESS, () => ({ ...describeBatch(this.#place), duration }));
    commits.flushSoon();
  }

  async #eachMessage(handler: EachMessageHandler): Promise<void> {
    const { session, commits } = this.#parts;
    const { clock } = session;
    const { pollLoop } = session.parts;
    const cursor = this.#cursor;
    const { topic, partition } = this.#place;
    const [heartbeat, pause] = [this.#heartbeat, this.#pause];
    const messages = new MessageMaker(this.#records);
    const commitsWithin = commits.isAutomatic && commits.hasLimits;
    for (const record of this.#records) {
      const now = clock.now();
      cursor.aliveAt = now;
      // Handlers that only compute would keep heartbeats from going out.
      if (pollLoop.isLoopTurnDue(now)) await pollLoop.takeLoopTurn();
      if (!this.#parts.isRunning() || !cursor.state.isDeliverable || this.#hasMoved || pollLoop.isHeld) return;
      try {
        const result = handler({ topic, partition, message: messages.next(), heartbeat, pause });
        if (isThenable(result)) await result;
      } catch (error) {
        this.#logFailure("eachMessage", record.offset, error);
        throw error;
      }
      this.#resolve(record.offset);
      if (commitsWithin && commits.isDue) await commits.flush();
    }
  }

  async #eachBatch(handler: EachBatchHandler): Promise<void> {
    const { config, commits, session } = this.#parts;
    const tell = (shouldStop: boolean) => {
      this.#wasToldToStop ||= shouldStop;
      return shouldStop;
    };
    const batch = new MessageBatch(this.#place, new MessageMaker(this.#records).all());
    let resolvesItself = false;
    const calledAt = session.clock.now();
    try {
      await handler({
        batch,
        resolveOffset: (offset) => {
          resolvesItself = true;
          this.#resolve(offsetOf(offset));
        },
        heartbeat: this.#heartbeat,
        pause: this.#pause,
        commitOffsetsIfNecessary: async (offsets) => {
          const given = offsets?.topics?.flatMap(({ topic, partitions }) =>
            partitions.map((each) => checkCommit({ ...each, topic })),
          );
          if (given) await commits.commit(given);
          else if (offsets || commits.isDue) await commits.commitResolved();
        },
        uncommittedOffsets: () => ({ topics: commits.uncommitted() }),
        isRunning: () => !tell(!this.#parts.isRunning()),
        isStale: () => tell(this.#hasMoved || this.#cursor.state.ownership !== "active"),
      });
    } catch (error) {
      this.#logFailure("eachBatch", this.#place.first, error);
      throw error;
    }
    // One that resolves as it goes, and pauses, has left the rest for later.
    const isCutShort = this.#wasToldToStop || (resolvesItself && this.#cursor.state.isPaused);
    if ((config.eachBatchAutoResolve ?? true) && !isCutShort) this.#resolve(this.#lastMessageOffset);
    const hasResolved = (this.#cursor.resolved ?? 0n) > this.#place.first;
    this.#cursor.adaptBatchSize(this.#records.length, session.clock.now() - calledAt, hasResolved);
  }

  readonly #heartbeat = async (): Promise<void> => {
    const { session, options, config } = this.#parts;
    const { pollLoop } = session.parts;
    const now = session.clock.now();
    this.#cursor.aliveAt = now;
    if (pollLoop.isLoopTurnDue(now)) await pollLoop.takeLoopTurn();
    const { ownership } = this.#cursor.state;
    if (ownership === "active" || this.#isOver) return;
    this.#revokingSince ??= now;
    // A message that is nearly done would be processed twice, so it gets a moment to finish.
    if (config.eachMessage && ownership === "revoking" && now < this.#revokingSince + options.heartbeatInterval) return;
    this.#wasToldToStop = true;
    throw protocolError(ownership === "revoking" ? "REBALANCE_IN_PROGRESS" : "UNKNOWN_MEMBER_ID");
  };

  readonly #pause = (): (() => void) => {
    const selections = [{ topic: this.#place.topic, partitions: [this.#place.partition] }];
    this.#parts.setPaused(selections, true);
    return () => this.#parts.setPaused(selections, false);
  };

  get #hasMoved(): boolean {
    return this.#cursor.moves !== this.#moves;
  }

  #resolve(offset: bigint): void {
    if (this.#hasMoved) return;
    const cursor = this.#cursor;
    const next = (offset === this.#lastMessageOffset ? this.#place.last : offset) + 1n;
    if (!this.#isOver) {
      cursor.resolved = next;
    } else if (next > (cursor.resolved as bigint) && cursor.state.isOwned) {
      // Work that the handler did not await has finished.
      cursor.resolved = next;
      if (!cursor.state.hasUnfinished) cursor.refetch();
      this.#parts.commits.watch(cursor);
      this.#parts.commits.flushSoon();
    }
  }

  /** Moves the partition's position to the first unresolved offset. */
  #returnUnresolved(): void {
    const { resolved, state } = this.#cursor;
    if (this.#hasMoved || resolved === undefined || resolved === this.#deliveredEnd || !state.isOwned) return;
    const done = this.#records.findLast(({ offset }) => offset < resolved);
    // With nothing resolved, the handler may be waiting for a larger batch, which only a new fetch can bring.
    if (done && resolved <= this.#lastMessageOffset + 1n) this.#context.finish(done);
    else this.#cursor.refetch();
  }

  #logFailure(handler: string, offset: bigint, error: unknown): void {
    if (error instanceof KafkaJSError) return;
    const { topic, partition } = this.#place;
    const stack = (error as Error | undefined)?.stack;
    const facts = { topic, partition, offset: `${offset}`, stack, error };
    this.#parts.session.logger.namespace("Runner").error(`Error when calling ${handler}`, facts);
  }
}

/** Our consumer joins fetches, and programs rely on `maxBytesPerPartition` to limit a batch. */
function within(records: ConsumerRecord[], maxBytes: number): ConsumerRecord[] {
  let bytes = 0;
  for (let count = 0; count < records.length; count++) {
    const { key, value } = records[count] as ConsumerRecord;
    bytes += (key?.length ?? 0) + (value?.length ?? 0);
    if (bytes > maxBytes && count > 0) return records.slice(0, count);
  }
  return records;
}

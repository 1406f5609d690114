import { isRetriable, type KafkaError } from "../../common/errors.ts";
import type { Backoff } from "../../common/time/backoff.ts";
import type { TopicPartition } from "../../common/topic-partition.ts";
import type { Node } from "../../network/node.ts";
import type { ProducerIdentity } from "../../protocol/records/batch-writer.ts";
import type { ProducerCluster } from "../config.ts";
import type { Outcome, ProducerBatch } from "./producer-batch.ts";
import { type Sequences, sequenceAfter } from "./sequences.ts";

/** Errors in a batch's records. Before Kafka 2.4, a compacted topic gives CORRUPT_MESSAGE for a null key. */
const RECORD_ERRORS = [
  "MESSAGE_TOO_LARGE",
  "RECORD_LIST_TOO_LARGE",
  "INVALID_RECORD",
  "INVALID_TIMESTAMP",
  "CORRUPT_MESSAGE",
];
/** The batch's sequence is not the one that the broker expects next, and the batch is not a duplicate. */
const SEQUENCE_ERRORS = ["OUT_OF_ORDER_SEQUENCE_NUMBER", "UNKNOWN_PRODUCER_ID"];
/** A broker drops an idle producer's state: after `producer.id.expiration.ms`, or by retention before Kafka 2.5. */
const PRODUCER_STATE_MAY_EXPIRE_MS = 60_000;

export interface QueueListener {
  /** Something has changed that may affect when the batches are sent. */
  onChange(queue: PartitionQueue): void;
  /** The batches' bytes have grown or shrunk by this much. */
  onResize(queue: PartitionQueue, bytes: number): void;
  onSettled(batch: ProducerBatch, outcome: Outcome): void;
  onRetry(batch: ProducerBatch): void;
}

/**
 * One partition's unsettled batches, oldest first, and the rules that keep them in order and written once:
 *
 * - Several batches are in flight only while none fails.
 * - The first batch of an epoch goes alone, and so does the first after a long idle time. A broker that has no state
 *   for a producer accepts any sequence, so a later batch could overtake it.
 * - A retry goes alone, since a broker remembers only its last five batches.
 * - A sequence error or a record error counts only for the oldest batch. A later batch is simply sent again.
 * - After a gap in the sequence, the epoch is bumped and all batches get new sequences. A transactional producer
 *   cannot do that, so its batch fails.
 */
export class PartitionQueue implements TopicPartition {
  readonly topic: string;
  readonly partition: number;
  readonly batches: ProducerBatch[] = [];
  readonly backoff: Backoff;
  readonly sequences: Sequences;
  /** Why the batches are delayed. A timeout reports it as its cause. */
  lastError: KafkaError | undefined;

  readonly #cluster: ProducerCluster;
  readonly #listener: QueueListener;
  #inFlight = 0;
  #sentTo: Node | undefined;
  #acknowledgedAt = -Infinity;
  #mayPipeline = false;
  #needsEpochBump = false;
  #mayGrow = true;
  /** The metadata's `clusterChanges` when the batches got their sequences. */
  #sequencedIn: number;

  constructor(
    { topic, partition }: TopicPartition,
    sequences: Sequences,
    cluster: ProducerCluster,
    listener: QueueListener,
  ) {
    this.topic = topic;
    this.partition = partition;
    this.sequences = sequences;
    this.#cluster = cluster;
    this.#listener = listener;
    this.backoff = cluster.context.backoff();
    this.#sequencedIn = cluster.metadata.clusterChanges;
  }

  /** A batch that has timed out is gone from `batches`, but may still be in flight. */
  get isIdle(): boolean {
    return this.batches.length === 0 && this.#inFlight === 0;
  }

  get acknowledgedAt(): number {
    return this.#acknowledgedAt;
  }

  /** The largest size for a batch: `grownSize`, or `batch.size` once the broker has found a batch too large. */
  limit(grownSize: number): number {
    return this.#mayGrow ? grownSize : Math.min(grownSize, this.#cluster.context.settings["batch.size"]);
  }

  /** The next batch to send to `leader`. Undefined if there is none, or if it must wait for those in flight. */
  next(leader: Node): ProducerBatch | undefined {
    const isSameConnection = leader.host === this.#sentTo?.host && leader.port === this.#sentTo.port;
    if (this.#inFlight > 0 && !(this.#mayPipeline && isSameConnection)) return undefined;
    const batch = this.batches.find(({ isInFlight }) => !isInFlight);
    return batch?.isCompressing ? undefined : batch;
  }

  /** Compresses the batch that `next` returned. False if it must wait for that. */
  compress(batch: ProducerBatch): boolean {
    const done = batch.compress();
    done?.then(
      () => this.#listener.onChange(this),
      (error) => batch.isSettled || this.#settle(batch, { error }),
    );
    return done === undefined;
  }

  /** Closes the batch that `next` returned, and returns its bytes. Undefined if the producer id has no epochs left. */
  prepare(batch: ProducerBatch, granted: ProducerIdentity): Uint8Array | undefined {
    // A producer id counts only in the cluster that granted it, so batches that have one need new sequences.
    const { clusterChanges } = this.#cluster.metadata;
    if (this.#sequencedIn !== clusterChanges) this.#requestEpochBump();
    this.#sequencedIn = clusterChanges;
    if (this.#needsEpochBump) {
      for (const each of this.batches) each.sequenceState = undefined;
      if (this.sequences.follows(granted) && !this.sequences.bumpEpoch()) return undefined;
      this.#needsEpochBump = false;
    }
    if (!batch.sequenceState && this.#inFlight === 0 && !this.sequences.follows(granted)) {
      this.sequences.follow(granted);
      this.#mayPipeline = false;
    }
    batch.isClosed = true;
    batch.sequenceState ??= this.sequences.take(batch.count);
    return batch.writer.finish(batch.sequenceState.identity, batch.sequenceState.baseSequence);
  }

  sent(batch: ProducerBatch, leader: Node): void {
    if (batch.wasSent || batch.createdAt - this.#acknowledgedAt > PRODUCER_STATE_MAY_EXPIRE_MS)
      this.#mayPipeline = false;
    batch.wasSent = true;
    batch.isInFlight = true;
    this.#inFlight++;
    this.#sentTo = leader;
  }

  succeeded(batch: ProducerBatch, outcome: Outcome): void {
    this.#clearInFlight(batch);
    if (this.#inFlight === 0 && !this.#needsEpochBump) this.#mayPipeline = true;
    this.#acknowledgedAt = this.#cluster.context.clock.now();
    this.backoff.reset();
    this.lastError = undefined;
    if (!batch.isSettled) this.#settle(batch, outcome);
  }

  /** `recordErrors` are by index in the batch. `wasWritten` is false if the request never reached a socket. */
  failed(
    batch: ProducerBatch,
    error: unknown,
    wasWritten = true,
    recordErrors?: ReadonlyMap<number, KafkaError>,
  ): void {
    this.#clearInFlight(batch);
    this.#mayPipeline = false;
    if (batch.isSettled) return;
    const { settings } = this.#cluster.context;
    const isOldest = batch === this.batches[0];
    const code = (error as KafkaError | undefined)?.code ?? "";

    if (RECORD_ERRORS.includes(code)) {
      if (code.endsWith("TOO_LARGE") && batch.count > 1) this.#mayGrow = false;
      if (isOldest) this.#isolateBadRecords(batch, error, recordErrors);
    } else if (SEQUENCE_ERRORS.includes(code)) {
      if (!isOldest) return;
      if (this.#requestEpochBump()) this.#backOff(error as KafkaError);
      else this.#settle(batch, { error });
    } else if (isRetriable(error) && (!wasWritten || batch.retries++ < settings.retries)) {
      if (wasWritten) this.#listener.onRetry(batch);
      if (isOldest) this.#backOff(error);
    } else {
      // The batch may have been written. If it was not, the next batch gets a sequence error, which bumps the epoch.
      this.#settle(batch, { error });
    }
  }

  /** Fails the batches that `select` picks. One that is in flight still counts as in flight until its response. */
  abandon(select: (batch: ProducerBatch) => boolean, errorOf: (batch: ProducerBatch) => unknown): void {
    // Failing one batch can make the listener fail others, so some may be settled when their turn comes.
    for (const batch of this.batches.filter(select)) {
      if (batch.isSettled) continue;
      if (batch.sequenceState) this.#mayPipeline = false;
      this.#settle(batch, { error: errorOf(batch) });
    }
  }

  /** Fails only the bad records. If the broker has not named them, splits the batch in two and sends each half. */
  #isolateBadRecords(
    batch: ProducerBatch,
    error: unknown,
    recordErrors: ReadonlyMap<number, KafkaError> | undefined,
  ): void {
    const { sequenceState, count } = batch;
    if (count === 1) {
      this.#requestEpochBump();
      this.#settle(batch, { error: recordErrors?.get(0) ?? error });
    } else if (recordErrors?.size) {
      this.#requestEpochBump();
      const pieces = batch.split((index) => (recordErrors.has(index) ? index : -1));
      const others = pieces.get(-1);
      this.#replace(batch, others ? [others] : []);
      for (const [index, piece] of pieces)
        if (piece !== others) this.#report(piece, { error: recordErrors.get(index) });
    } else {
      const halves = [...batch.split((index) => index < count / 2).values()] as [ProducerBatch, ProducerBatch];
      halves[0].sequenceState = sequenceState;
      halves[1].sequenceState = sequenceState && sequenceAfter(sequenceState, halves[0].count);
      this.#replace(batch, halves);
    }
  }

  /** Returns false for a transactional producer, which gets its epochs only from the coordinator. */
  #requestEpochBump(): boolean {
    this.#needsEpochBump = this.#cluster.context.settings["transactional.id"] === null;
    return this.#needsEpochBump;
  }

  #backOff(error: KafkaError): void {
    this.lastError = error;
    this.#cluster.retryLater(this.backoff, `produce ${this.topic}`, error);
  }

  #clearInFlight(batch: ProducerBatch): void {
    batch.isInFlight = false;
    this.#inFlight--;
    this.#listener.onChange(this);
  }

  #settle(batch: ProducerBatch, outcome: Outcome): void {
    this.#replace(batch, []);
    this.#report(batch, outcome);
  }

  #report(batch: ProducerBatch, outcome: Outcome): void {
    batch.settle(outcome);
    this.#listener.onSettled(batch, outcome);
  }

  #replace(batch: ProducerBatch, pieces: ProducerBatch[]): void {
    this.batches.splice(this.batches.indexOf(batch), 1, ...pieces);
    const added = pieces.reduce((sum, { writer }) => sum + writer.size, 0);
    this.#listener.onResize(this, added - batch.writer.size);
    this.#listener.onChange(this);
  }
}

import { isRetriable, type KafkaError } from "../../common/errors.ts";
import type { Backoff } from "../../common/time/backoff.ts";
import type { TopicPartition } from "../../common/topic-partition.ts";
import type { Node } from "../../network/node.ts";
import type { ProducerIdentity } from "../../protocol/records/batch-writer.ts";
import type { ProducerCluster } from "../config.ts";
import type { Outcome, ProducerBatch } from "./producer-batch.ts";
import { after, Sequences } from "./sequences.ts";

/** The broker has refused a batch for what is in it. Before 2.4, a record without a key can be CORRUPT_MESSAGE. */
const REFUSALS = [
  "MESSAGE_TOO_LARGE",
  "RECORD_LIST_TOO_LARGE",
  "INVALID_RECORD",
  "INVALID_TIMESTAMP",
  "CORRUPT_MESSAGE",
];
/** The batch does not follow the last one that the broker has from us, and is not a retry of a written one. */
const GAPS = ["OUT_OF_ORDER_SEQUENCE_NUMBER", "UNKNOWN_PRODUCER_ID"];
/** After a silence, a broker may have forgotten the producer: `producer.id.expiration.ms`, or retention before 2.5. */
const MAY_BE_FORGOTTEN_MS = 60_000;

export interface QueueListener {
  /** The batches' bytes have grown or shrunk by this much. */
  onResize(queue: PartitionQueue, bytes: number): void;
  onSettled(batch: ProducerBatch, outcome: Outcome): void;
  onRetry(batch: ProducerBatch): void;
}

/**
 * One partition's unsettled batches, oldest first, and the rules that keep them in order and written once:
 *
 * - Several are in flight only while all goes well. The first of an epoch, or after a long silence, goes alone, since
 *   a broker that does not know a producer may take any sequence. A retry goes alone, since a broker remembers only
 *   its last five batches.
 * - Only the oldest batch can show a gap or be refused: behind an unsettled one, an answer means "try again".
 * - A gap is closed by numbering all batches anew in the next epoch. A transaction cannot do that, and fails.
 */
export class PartitionQueue implements TopicPartition {
  readonly topic: string;
  readonly partition: number;
  readonly batches: ProducerBatch[] = [];
  readonly backoff: Backoff;
  /** What holds the batches up. */
  lastError: KafkaError | undefined;

  readonly #cluster: ProducerCluster;
  readonly #listener: QueueListener;
  readonly #sequences = new Sequences();
  #inFlight = 0;
  #sentTo: Node | undefined;
  #answeredAt = -Infinity;
  #mayPipeline = false;
  #hasGap = false;
  #mayGrow = true;

  constructor({ topic, partition }: TopicPartition, cluster: ProducerCluster, listener: QueueListener) {
    this.topic = topic;
    this.partition = partition;
    this.#cluster = cluster;
    this.#listener = listener;
    this.backoff = cluster.context.backoff();
  }

  /** How large a batch may be: as large as the load has made them, until the broker finds one too large. */
  limit(grownSize: number): number {
    return this.#mayGrow ? grownSize : Math.min(grownSize, this.#cluster.context.settings["batch.size"]);
  }

  /** The batch whose turn it is to go to `leader`, if order allows one. */
  next(leader: Node): ProducerBatch | undefined {
    const isSameConnection = leader.host === this.#sentTo?.host && leader.port === this.#sentTo.port;
    if (this.#inFlight > 0 && !(this.#mayPipeline && isSameConnection)) return undefined;
    return this.batches.find(({ isInFlight }) => !isInFlight);
  }

  /** Closes the batch that `next` gave, and gives its bytes; or undefined if `granted` has no epoch left for it. */
  prepare(batch: ProducerBatch, granted: ProducerIdentity): Uint8Array | undefined {
    if (this.#hasGap) {
      for (const each of this.batches) each.numbering = undefined;
      if (this.#sequences.follows(granted) && !this.#sequences.bump()) return undefined;
      this.#hasGap = false;
    }
    if (!batch.numbering && this.#inFlight === 0 && !this.#sequences.follows(granted)) {
      this.#sequences.follow(granted);
      this.#mayPipeline = false;
    }
    batch.isClosed = true;
    batch.numbering ??= this.#sequences.take(batch.count);
    return batch.writer.finish(batch.numbering.identity, batch.numbering.baseSequence);
  }

  sent(batch: ProducerBatch, leader: Node): void {
    if (batch.wasSent || batch.createdAt - this.#answeredAt > MAY_BE_FORGOTTEN_MS) this.#mayPipeline = false;
    batch.wasSent = true;
    batch.isInFlight = true;
    this.#inFlight++;
    this.#sentTo = leader;
  }

  succeeded(batch: ProducerBatch, outcome: Outcome): void {
    this.#land(batch);
    if (this.#inFlight === 0 && !this.#hasGap) this.#mayPipeline = true;
    this.#answeredAt = this.#cluster.context.clock.now();
    this.backoff.reset();
    this.lastError = undefined;
    if (!batch.isSettled) this.#settle(batch, outcome);
  }

  /** `culprits` are the records that the broker has named. `wasWritten` is false if no connection could be made. */
  failed(batch: ProducerBatch, error: unknown, wasWritten = true, culprits?: ReadonlyMap<number, KafkaError>): void {
    this.#land(batch);
    this.#mayPipeline = false;
    if (batch.isSettled) return;
    const { settings } = this.#cluster.context;
    const isOldest = batch === this.batches[0];
    const code = (error as KafkaError | undefined)?.code ?? "";

    if (REFUSALS.includes(code)) {
      if (code.endsWith("TOO_LARGE") && batch.count > 1) this.#mayGrow = false;
      if (isOldest) this.#refused(batch, error, culprits);
    } else if (GAPS.includes(code)) {
      if (!isOldest) return;
      if (this.#closeGap()) this.#backOff(error as KafkaError);
      else this.#settle(batch, { error });
    } else if (isRetriable(error) && (!wasWritten || batch.retries++ < settings.retries)) {
      if (wasWritten) this.#listener.onRetry(batch);
      if (isOldest) this.#backOff(error);
    } else {
      // It may or may not have been written. The broker's answer to the next batch will show.
      this.#settle(batch, { error });
    }
  }

  /** Gives up on the batches that `select` picks. One that is in flight still holds the others back. */
  abandon(select: (batch: ProducerBatch) => boolean, errorOf: (batch: ProducerBatch) => unknown): void {
    // The listener may abandon others meanwhile.
    for (const batch of this.batches.filter(select)) {
      if (batch.isSettled) continue;
      if (batch.numbering) this.#mayPipeline = false;
      this.#settle(batch, { error: errorOf(batch) });
    }
  }

  /** Finds the records to blame, so that they fail alone: by the broker's word, or else by halves. */
  #refused(batch: ProducerBatch, error: unknown, culprits: ReadonlyMap<number, KafkaError> | undefined): void {
    const { numbering, count } = batch;
    if (count === 1) {
      this.#closeGap();
      this.#settle(batch, { error: culprits?.get(0) ?? error });
    } else if (culprits?.size) {
      this.#closeGap();
      const pieces = batch.split((index) => (culprits.has(index) ? index : -1));
      const others = pieces.get(-1);
      this.#replace(batch, others ? [others] : []);
      for (const [index, piece] of pieces) if (piece !== others) this.#report(piece, { error: culprits.get(index) });
    } else {
      const halves = [...batch.split((index) => index < count / 2).values()] as [ProducerBatch, ProducerBatch];
      halves[0].numbering = numbering;
      halves[1].numbering = numbering && after(numbering, halves[0].count);
      this.#replace(batch, halves);
    }
  }

  #closeGap(): boolean {
    this.#hasGap = this.#cluster.context.settings["transactional.id"] === null;
    return this.#hasGap;
  }

  #backOff(error: KafkaError): void {
    this.lastError = error;
    this.#cluster.retryLater(this.backoff, `produce ${this.topic}`, error);
  }

  #land(batch: ProducerBatch): void {
    batch.isInFlight = false;
    this.#inFlight--;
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
  }
}

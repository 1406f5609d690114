import type { Partition } from "../../src/testing/model/partition.ts";

/** What was seen of a batch when Kafka appended it. */
export interface Appended {
  readonly baseOffset: number;
  /** The offset after its last. */
  readonly end: number;
  readonly count: number;
  readonly size: number;
  /** How many bytes of the log come before it. */
  readonly position: number;
  /** It ends a transaction, and has an offset that no application gets. */
  readonly isMarker: boolean;
  readonly appendedAt: number;
  /** The last stable offset from then on. */
  readonly stableEnd: number;
}

/** One of Kafka's partitions, as the rules see it. They also ask how far apart offsets are, in bytes and in time. */
export class PartitionView {
  readonly source: Partition;
  readonly name: string;
  readonly topic: string;
  readonly partition: number;
  readonly #world;
  readonly #appended: Appended[] = [];

  constructor(world, source: Partition) {
    this.#world = world;
    this.source = source;
    this.topic = source.topic;
    this.partition = source.partition;
    this.name = `${source.topic}-${source.partition}`;
    source.watchers.add(() => this.#noteBatches());
  }

  get end() {
    return this.source.log.endOffset;
  }

  /** The group's offset, or -1. */
  get committed() {
    return Number(this.#commit?.committedOffset ?? -1);
  }

  get metadata() {
    return this.#commit?.metadata ?? "";
  }

  /** The high watermark, or the last stable offset. */
  visibleEnd(isReadCommitted: boolean) {
    return this.source.log.visibleEnd(isReadCommitted);
  }

  /** What `visibleEnd` was at an earlier time. */
  visibleEndAt(time: number, isReadCommitted: boolean) {
    const last = this.#appended[this.#search(({ appendedAt }) => appendedAt > time) - 1];
    return (isReadCommitted ? last?.stableEnd : last?.end) ?? 0;
  }

  batchAt(offset: number): Appended | undefined {
    return this.#appended[this.#search(({ end }) => end > offset)];
  }

  /** Where the batch with this offset begins; past the last, the log's size. */
  positionOf(offset: number) {
    const last = this.#appended.at(-1);
    return this.batchAt(offset)?.position ?? (last ? last.position + last.size : 0);
  }

  get #commit() {
    return this.#world.cluster.commitOf(this.source);
  }

  #noteBatches() {
    const { clock, checker } = this.#world;
    const { log } = this.source;
    for (const batch of log.batches(this.#appended.at(-1)?.end)) {
      const { baseOffset, nextOffset: end, count, bytes, isControl: isMarker } = batch;
      const place = { baseOffset, end, count, size: bytes.length, position: this.positionOf(baseOffset) };
      this.#appended.push({ isMarker, appendedAt: clock.now(), stableEnd: log.lastStableOffset, ...place });
      if (isMarker) checker.markProcessed(this, baseOffset);
    }
  }

  /** The index of the first batch that passes a test, which all later ones must pass too. */
  #search(test: (batch: Appended) => boolean) {
    let [low, high] = [0, this.#appended.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (test(this.#appended[middle])) high = middle;
      else low = middle + 1;
    }
    return low;
  }
}

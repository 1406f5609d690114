import type { ConsumerRecord } from "../../protocol/records/record.ts";
import { type ConsumerSettings, maxPartitionBytes } from "../config.ts";
import type { PartitionState } from "../partition/partition-state.ts";
import type { Delivery, Position } from "../partition/progress.ts";
import type { CompletedFetch } from "./completed-fetch.ts";
import { type AnyRecord, DecodedRecords, type Deserializers } from "./decoded-records.ts";
import type { FetchMemory, MemoryHolder } from "./fetch-memory.ts";
import { sizeOfData } from "./record-copies.ts";

/** Bounds the bookkeeping for a trickle of tiny fetches that nobody is reading. */
const MAX_FETCHES = 1000;
/** Java's `batch.size`. A partition that cannot know its next batch's size asks for at least this. */
const USUAL_BATCH_BYTES = 16 * 1024;

export interface BufferParts {
  readonly settings: ConsumerSettings;
  readonly memory: FetchMemory;
  /** Those that `decode` applies, which depend on the run. */
  readonly deserializers: Deserializers;
  /** The buffer may have become ready to deliver. */
  readonly onRecords: (buffer: PartitionBuffer) => void;
  /** What the buffer wants fetched has changed. */
  readonly onDemand: (buffer: PartitionBuffer) => void;
}

/**
 * What has been fetched of one partition beyond its position: the decoded records first, then the unread fetches.
 * Together they cover every offset from the position up to `fetchOffset`.
 */
export class PartitionBuffer implements MemoryHolder {
  readonly state: PartitionState;
  readonly #parts: BufferParts;
  #fetchEpoch = -1;
  #generation = 0;
  #fetchOffset = -1n;
  #fetches: CompletedFetch[] = [];
  #fetchedBytes = 0;
  #decoded: DecodedRecords | undefined;
  #decodedBytes = 0;
  /** The fetches that `#decoded` has used up. They stay until it is delivered, in case it must be decoded again. */
  #drained: CompletedFetch[] = [];
  #drainedCount = 0;
  /** Lowered when decoded records are dropped unread, so that less is decoded in vain next time. */
  #decodeLimit = Infinity;
  #window: number;
  #batchBytes: number | undefined;

  constructor(state: PartitionState, parts: BufferParts) {
    this.state = state;
    this.#parts = parts;
    this.#window = parts.memory.firstWindow;
  }

  /** Empties the buffer if the partition has moved, or has a new leader. */
  followState(): void {
    if (this.#fetchEpoch === this.state.fetchEpoch) return;
    this.#fetchEpoch = this.state.fetchEpoch;
    this.#restart();
  }

  // Filling

  /** Where the next fetch begins. */
  get fetchOffset(): bigint {
    return this.#fetchOffset;
  }

  /** Grows whenever buffered data is dropped. A response to a fetch of an earlier generation is ignored. */
  get generation(): number {
    return this.#generation;
  }

  get isEmpty(): boolean {
    return this.#fetches.length === 0 && !this.#decoded;
  }

  get window(): number {
    return Math.max(this.#window, this.#parts.memory.fairWindow);
  }

  /** It fetches ahead only within its window. If a batch does not fit into that, it must have shown that it reads fast. */
  get wantsFetch(): boolean {
    if (this.isEmpty) return true;
    if (this.#fetches.length >= MAX_FETCHES) return false;
    const { window } = this;
    const maxWindow = maxPartitionBytes(this.#parts.settings);
    if ((this.#batchBytes ?? 0) > window && this.#window < maxWindow) return false;
    // At full speed, there is one fetch being read and one behind it.
    return this.#fetchedBytes <= window || (window >= maxWindow && this.#fetches.length < 2);
  }

  /** The `partitionMaxBytes` of its next fetch. `otherBatchBytes` stands in until it has seen a batch of its own. */
  fetchBytes(otherBatchBytes: number): number {
    const { settings } = this.#parts;
    const hasBacklog = (this.state.endOffset ?? 0n) > this.#fetchOffset;
    // With a margin, since the next batch may be a little larger.
    const batchBytes = Math.ceil((this.#batchBytes ?? otherBatchBytes) * 1.03);
    const needed = Math.max(batchBytes, hasBacklog ? 0 : USUAL_BATCH_BYTES, settings["fetch.min.bytes"]);
    return Math.max(this.window, Math.min(needed, maxPartitionBytes(settings)));
  }

  add(fetch: CompletedFetch, endOffset: bigint): void {
    this.#fetches.push(fetch);
    // A first window smaller than one batch has fetched nothing ahead, so there is nothing to take back later.
    if (this.#batchBytes === undefined && fetch.firstBatchBytes > this.#window) this.#window = 0;
    this.#batchBytes = fetch.firstBatchBytes;
    if (endOffset > this.#fetchOffset) this.#fetchOffset = endOffset;
    this.#addFetchedBytes(fetch.size);
    this.#parts.onRecords(this);
  }

  // Reading

  get decoded(): DecodedRecords | undefined {
    return this.#decoded;
  }

  get readyCount(): number {
    return this.#decoded?.readyCount ?? 0;
  }

  get decodedBytes(): number {
    return this.#decodedBytes;
  }

  /** How many fetches have been read to their end. */
  get drainedCount(): number {
    return this.#drainedCount;
  }

  /** What stops the partition at its position: a deserializer, a corrupt batch or a broker's error, in that order. */
  get failure(): unknown {
    if (this.#decoded) return this.#decoded.failure;
    return this.#fetches.length > 0 ? this.#fetches[0]?.failure : this.state.error;
  }

  /** Whatever failed is tried again, and fails again until it is mended or the caller seeks past it. */
  takeFailure(): unknown {
    const { failure } = this;
    if (this.#decoded) this.#decoded.clearFailure();
    else if (this.#fetches.length === 0) this.state.takeError();
    return failure;
  }

  /**
   * Decodes up to `max.poll.records`, or `wanted`. Small fetches are joined. The end of a large one also ends the records, so that
   * another partition can take its turn with no batch left open, unless `fillsUp` asks for all there is.
   */
  decode(fillsUp: boolean, wanted = Infinity): void {
    const { memory, settings, deserializers, onRecords } = this.#parts;
    const limit = Math.min(
      settings.hooks?.maxRecords(this.state) ?? settings["max.poll.records"],
      wanted,
      this.#decodeLimit,
    );
    this.#setDecodedBytes(0);
    memory.makeDecodeRoom();
    const maxBytes = memory.decodeRoom;
    const records: ConsumerRecord[] = [];
    let end: Position | undefined;
    let bytes = 0;
    for (let fetch = this.#fetches[0]; fetch; fetch = this.#fetches[0]) {
      const wasBegun = fetch.reached !== undefined;
      bytes += fetch.read(records, limit, maxBytes - bytes);
      end = fetch.reached ?? end;
      if (!fetch.isDrained) break;
      this.#drained.push(fetch);
      this.#fetches.shift();
      this.#drainedCount++;
      if (wasBegun && !fillsUp) break;
    }
    this.#decodeLimit *= 2;
    const unfinished = this.state.withoutFinished(records);
    this.#decoded = new DecodedRecords(unfinished, end, deserializers, () => onRecords(this));
    if (deserializers.keepsOriginals) bytes += sizeOfData(unfinished);
    this.#setDecodedBytes(bytes);
    // The fetches held only markers, aborted records, compacted gaps, or records that are finished already.
    if (unfinished.length > 0 || !end) return;
    settings.hooks?.onSkipped(this.state, (this.state.position as Position).offset, end.offset);
    this.state.skipTo(end);
  }

  /** Moves the position past the records just taken from `decoded`. */
  markDelivered(): Delivery {
    return this.state.markDelivered(this.#decoded?.position as Position);
  }

  /** In the usual case, finishes the delivery of one record and takes the next in its place. Otherwise it does nothing. */
  step(delivery: Delivery): AnyRecord | undefined {
    const decoded = this.#decoded;
    return decoded?.isNextOneStep && this.state.step(delivery) ? decoded.takeOne() : undefined;
  }

  /**
   * The last `count` records of `delivery`, which were taken from `decoded`, will come again, unless the caller has
   * moved the position since. Says whether they will be the same objects.
   */
  takeBack(delivery: Delivery, decoded: DecodedRecords, count: number): boolean {
    if (delivery.progress !== this.state.progress) return false;
    const isStillDecoded = decoded === this.#decoded;
    const start = decoded.startOfTaken(count);
    decoded.putBack(count);
    this.state.rewind(start);
    if (!isStillDecoded) this.#restart();
    return isStillDecoded;
  }

  /** Frees the decoded records if all have been delivered. */
  retireDecoded(): void {
    if (!this.#decoded?.isUsedUp) return;
    const { memory, deserializers, onDemand } = this.#parts;
    this.#decoded = undefined;
    this.#setDecodedBytes(this.#fetches[0]?.openBatchBytes ?? 0);
    const fetch = this.#drained.at(-1);
    this.releaseDrained();
    this.#drained = [];
    if (fetch)
      this.#window = memory.nextWindow(
        this.window,
        fetch.size,
        deserializers.clock.now() - fetch.arrivedAt,
        fetch.roundTripMs,
      );
    if (fetch || this.isEmpty) onDemand(this);
  }

  /** While the partition is not being served, its decoded data may be dropped to make room. */
  setIdle(isIdle: boolean): void {
    this.#parts.memory.setIdleDecoded(this, isIdle && this.#decodedBytes > 0);
  }

  // Giving memory back

  get oldestFetchAt(): number {
    return this.#allFetches.find(({ hasBytes }) => hasBytes)?.arrivedAt ?? Infinity;
  }

  unpinFrames(): void {
    for (const fetch of this.#allFetches) fetch.unpin(this.#parts.memory);
  }

  releaseDrained(): void {
    this.#release(this.#drained);
  }

  dropFetches(): void {
    const [first] = this.#fetches;
    this.#release(this.#allFetches);
    this.#window = 0;
    if (!first) return;
    this.#fetchOffset = first.resumeOffset;
    this.#fetches = first.openBatchBytes > 0 ? [first] : [];
    if (!this.#decoded) this.#setDecodedBytes(first.openBatchBytes);
    this.#generation++;
  }

  dropDecoded(): void {
    if (this.#decoded) this.#decodeLimit = 2 * this.#decoded.deliveredCount + 1;
    this.decodeAgain();
  }

  /** Like `dropDecoded`, but the next `decode` gives as many records as usual. */
  decodeAgain(): void {
    const { offset } = this.state.position as Position;
    const fetches = this.#allFetches;
    const [first] = fetches;
    if (!first || first.startOffset > offset || fetches.some(({ hasBytes }) => !hasBytes)) {
      this.#restart();
      return;
    }
    this.#clearDecoded();
    this.#fetches = fetches;
    for (const fetch of fetches) fetch.rewind(offset);
  }

  get #allFetches(): CompletedFetch[] {
    return [...this.#drained, ...this.#fetches];
  }

  /** Drops everything. It is fetched again, from the position. */
  #restart(): void {
    this.#release(this.#allFetches);
    this.#clearDecoded();
    this.#fetches = [];
    this.#fetchOffset = this.state.position?.offset ?? -1n;
    this.#generation++;
    this.#parts.onDemand(this);
  }

  #clearDecoded(): void {
    this.#decoded?.abandon();
    this.#decoded = undefined;
    this.#drained = [];
    this.#setDecodedBytes(0);
    this.setIdle(false);
  }

  #release(fetches: readonly CompletedFetch[]): void {
    for (const fetch of fetches) {
      if (fetch.hasBytes) this.#addFetchedBytes(-fetch.size);
      fetch.release();
    }
  }

  #addFetchedBytes(delta: number): void {
    this.#fetchedBytes += delta;
    this.#parts.memory.setHoldsFetches(this, this.#fetchedBytes > 0);
    this.#parts.onDemand(this);
  }

  #setDecodedBytes(bytes: number): void {
    this.#parts.memory.addDecoded(bytes - this.#decodedBytes);
    this.#decodedBytes = bytes;
  }
}

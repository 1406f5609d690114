import { invalidArgument } from "../../cluster/arguments.ts";
import { KafkaError } from "../../common/errors.ts";
import type { Meter } from "../../common/time/meter.ts";
import { nameOf, type TopicPartition } from "../../common/topic-partition.ts";
import { ConsumerRecords, type NextOffset } from "../delivery/consumer-records.ts";
import type { PollLoop } from "../delivery/poll-loop.ts";
import { DESERIALIZE_SLICE_MS } from "../fetch/decoded-records.ts";
import type { AnyShareRecord, Delivery } from "./acquired-records.ts";
import { ACCEPT, RELEASE, RENEW } from "./acquisition.ts";
import type { ShareCluster } from "./context.ts";
import { type Demand, isPrompt, type Reader, TWO_FETCHES } from "./demand.ts";
import type { ShareBuffer } from "./share-buffer.ts";

export interface ReadingParts {
  readonly cluster: ShareCluster;
  readonly pollLoop: PollLoop;
  readonly buffer: ShareBuffer;
  readonly demand: Demand;
  readonly meter: Meter;
}

type Place = TopicPartition & { readonly offset: bigint };

/** Serves `poll` and `for await`. It keeps what the caller holds, and what the caller has said of it, until a commit. */
export class ShareReader {
  readonly #parts: ReadingParts;
  readonly #isExplicit: boolean;
  readonly #styles: Record<"poll" | "iterate", Reader>;
  #held: Delivery[] = [];
  /** By `acknowledge`. Until the commit, the caller may change its mind. */
  readonly #types = new Map<Delivery, number>();
  /** Records are usually acknowledged in order. `#byPlace` is made for a caller who does otherwise. */
  #cursor = 0;
  #byPlace: Map<string, Delivery> | undefined;
  /** As in Java, the next read gives these again. */
  #renewed: Delivery[] = [];
  #given = { at: -Infinity, count: 0 };

  constructor(parts: ReadingParts) {
    const { settings } = parts.cluster.context;
    const style = (slots: number, fetchesAhead: number, mode: Reader["mode"]): Reader => ({
      fetchesAhead,
      mode,
      freeSlots: (now) => {
        if (parts.pollLoop.isWaiting) return slots - this.#renewed.length;
        return this.#given.count > 0 && isPrompt(now - this.#given.at) ? 0 : undefined;
      },
    });
    this.#parts = parts;
    this.#isExplicit = settings["share.acknowledgement.mode"] === "explicit";
    this.#styles = {
      poll: style(settings["max.poll.records"], 1, "batch_optimized"),
      iterate: style(1, TWO_FETCHES, "record_limit"),
    };
  }

  acknowledge(place: Place, type: number): void {
    if (!this.#isExplicit) {
      const message = 'acknowledge needs "share.acknowledgement.mode" to be "explicit".';
      throw new KafkaError("ILLEGAL_STATE", message);
    }
    const delivery = this.#find(place);
    if (!delivery) {
      const message = `Offset ${place.offset} of ${nameOf(place)} is not among the records of the last read, or is committed already.`;
      throw new KafkaError("ILLEGAL_STATE", message);
    }
    if (delivery.failure && type === RENEW)
      throw invalidArgument("A record that will not deserialize cannot be renewed.");
    this.#types.set(delivery, type);
  }

  /** The caller has come back for more, in this style or for a run. */
  begin(style: "poll" | "iterate" | undefined): void {
    const { demand } = this.#parts;
    const open = this.#isExplicit && this.#held.find((each) => !each.failure && !this.#types.has(each));
    if (open) {
      const message = `Offset ${open.lock.firstOffset} of ${nameOf(open.lock.acquisition.partition)} is not acknowledged. In explicit mode, call acknowledge() for every record before the next read.`;
      throw new KafkaError("ILLEGAL_STATE", message);
    }
    if (this.#given.count > 0) demand.observe(this.#given.at, this.#given.count, this.#given.count);
    this.#given.count = 0;
    this.#send((delivery) => (delivery.failure ? RELEASE : ACCEPT));
    if (style) demand.follow(this.#styles[style]);
    else this.#releaseRenewed();
  }

  /** Queues what the caller has acknowledged; in implicit mode, all that it holds. */
  commit(): void {
    this.#send((delivery) => (this.#isExplicit ? undefined : delivery.failure ? RELEASE : ACCEPT));
  }

  /** The caller's loop has ended with this record in hand. Unless it was acknowledged, it is released. */
  takeBack(record: AnyShareRecord): void {
    if (this.#held[0]?.record !== record) return;
    this.#given.count = 0;
    this.#send(() => RELEASE);
  }

  /** Queues what the caller has acknowledged, and forgets the rest, whose locks are for the session to release. */
  forget(): void {
    for (const [delivery, type] of this.#types) if (type === RENEW) this.#types.delete(delivery);
    this.#send(() => undefined);
    this.#held = [];
    this.#renewed = [];
    this.#given.count = 0;
  }

  /** Releases the renewed records, which no read will give again. */
  #releaseRenewed(): void {
    for (const { lock } of this.#renewed.splice(0)) lock.acquisition.acknowledge(lock, RELEASE);
  }

  /** A failure is thrown only when there are no records to give before it. */
  takeMany(): ConsumerRecords<unknown, unknown> | undefined {
    const { cluster, buffer, demand } = this.#parts;
    const { clock, settings } = cluster.context;
    const limit = settings["max.poll.records"];
    const now = clock.now();
    const maxBytes = buffer.everDecodedBytes + buffer.decodeLimit;
    const taken = this.#takeRenewed(limit);
    const isWhole = demand.mode === "batch_optimized";
    for (let entry = buffer.next(); entry && taken.length < limit; entry = buffer.next()) {
      const hasRoom = () => (isWhole || taken.length < limit) && !entry.isNextFailed;
      if (taken.length === 0 && entry.isNextFailed) this.#throwFailure(entry.take(now), now);
      if (!hasRoom()) break;
      do taken.push(entry.take(now));
      while (buffer.everDecodedBytes <= maxBytes && entry.prepare() && hasRoom());
      if (buffer.everDecodedBytes > maxBytes || clock.now() >= now + DESERIALIZE_SLICE_MS) break;
    }
    if (taken.length === 0) return undefined;
    this.#give(taken, clock.now());
    return new ConsumerRecords(
      taken.map(({ record }) => record),
      nextOffsetsOf(taken),
    );
  }

  takeOne(): AnyShareRecord | undefined {
    const now = this.#parts.cluster.context.clock.now();
    const renewed = this.#renewed.length > 0 ? this.#takeRenewed(1)[0] : undefined;
    const delivery = renewed ?? this.#parts.buffer.next()?.take(now);
    if (!delivery) return undefined;
    if (delivery.failure) this.#throwFailure(delivery, now);
    this.#give([delivery], now);
    return delivery.record;
  }

  #takeRenewed(limit: number): Delivery[] {
    this.#renewed = this.#renewed.filter(({ lock }) => !lock.acquisition.loss);
    return this.#renewed.splice(0, limit);
  }

  #give(deliveries: Delivery[], now: number): void {
    this.#held = deliveries;
    this.#given = { at: now, count: deliveries.length };
    this.#parts.meter.add(deliveries.length);
    this.#parts.cluster.scheduler.wakeNextTurn();
  }

  /** In explicit mode the record is held, so that the caller can still reject it. */
  #throwFailure(delivery: Delivery, now: number): never {
    this.#give([delivery], now);
    this.commit();
    throw delivery.failure;
  }

  /** `otherwise` gives the type for a record that was not acknowledged, or undefined to go on holding it. */
  #send(otherwise: (delivery: Delivery) => number | undefined): void {
    const kept: Delivery[] = [];
    const hasTypes = this.#types.size > 0;
    for (const delivery of this.#held) {
      const { lock } = delivery;
      const type = (hasTypes ? this.#types.get(delivery) : undefined) ?? otherwise(delivery);
      if (type === undefined) {
        kept.push(delivery);
      } else if (type === RENEW) {
        lock.acquisition.renew(this.#parts.cluster.context.clock.now());
        this.#renewed.push(delivery);
      } else {
        lock.acquisition.acknowledge(lock, type);
      }
    }
    if (hasTypes) this.#types.clear();
    this.#held = kept;
    this.#cursor = 0;
    this.#byPlace = undefined;
  }

  #find(place: Place): Delivery | undefined {
    if (this.#held[this.#cursor]?.record === place) return this.#held[this.#cursor++];
    this.#byPlace ??= new Map(
      this.#held.map((each) => [`${nameOf(each.lock.acquisition.partition)} ${each.lock.firstOffset}`, each]),
    );
    return this.#byPlace.get(`${nameOf(place)} ${place.offset}`);
  }
}

function nextOffsetsOf(deliveries: readonly Delivery[]): NextOffset[] {
  const last = new Map<string, AnyShareRecord>();
  for (const [at, { lock, record }] of deliveries.entries())
    if (deliveries[at + 1]?.lock.acquisition !== lock.acquisition) last.set(nameOf(record), record);
  return [...last.values()].map(({ topic, partition, offset, leaderEpoch }) => ({
    topic,
    partition,
    offset: offset + 1n,
    leaderEpoch,
  }));
}

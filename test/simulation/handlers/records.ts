import { batch } from "../../support/batches.ts";
import type { Random } from "../random.ts";
import { compress } from "../workloads/batches.ts";

/** What a topic's records are like. A share is a probability for each record. */
export interface Mix {
  keys: number;
  /** The share of key 0, which is the one that a workload may make stuck. */
  hotShare: number;
  keylessShare: number;
  flakyShare: number;
  poisonShare: number;
  malformedShare: number;
  valueBytes: number;
  codec: string;
}

/** A record in the log, and what will befall whoever handles it. */
export interface Written {
  readonly partition;
  readonly offset: number;
  readonly name: string;
  /** Equal for equal key bytes, and undefined for no key. */
  readonly keyId: number | undefined;
  /** All records of its partition with that key, itself included. */
  readonly sameKey: Written[];
  readonly key: Uint8Array | null;
  readonly value: Uint8Array | null;
  readonly headers: [string, Uint8Array | null][];
  readonly timestamp: number;
  /** Its value is not JSON. */
  readonly isMalformed: boolean;
  /** How many more times its handler throws. */
  failuresLeft: number;
}

const HEADERS: Written["headers"][] = [
  [],
  [["trace", Buffer.of(0xff, 0, 0xfe)]],
  [
    ["twice", Buffer.from("first")],
    ["empty", null],
    ["twice", Buffer.alloc(0)],
  ],
];

/** No key but the empty one is valid UTF-8, so as strings they are all equal. Only their bytes tell them apart. */
const keyOf = (id: number) => (id === 1 ? Buffer.alloc(0) : Buffer.of(0x80 | ((id >> 6) % 64), 0x80 | (id % 64)));

/** Makes the batches of a world, and remembers every record. */
export class Records {
  readonly #random: Random;
  readonly #mix: Mix;
  readonly #written = new Map<object, Written[]>();
  readonly #byKey = new Map<string, Written[]>();

  constructor(random: Random, mix: Mix) {
    this.#random = random;
    this.#mix = mix;
  }

  /** By offset. */
  of(partition): Written[] {
    if (!this.#written.has(partition)) this.#written.set(partition, []);
    return this.#written.get(partition);
  }

  /** The partition's next batch. `plainBytes` is its size before compression. */
  next(partition, count: number) {
    const written = this.of(partition);
    for (let made = 0; made < count; made++) written.push(this.#draw(partition, written.length));
    const plain = batch(written.slice(-count));
    return { bytes: compress(plain, this.#mix.codec), count, plainBytes: plain.length };
  }

  #draw(partition, offset: number): Written {
    const random = this.#random;
    const { keys, hotShare, keylessShare, flakyShare, poisonShare, malformedShare, valueBytes } = this.#mix;
    const name = `${partition.name}@${offset}`;
    const keyId = random.chance(keylessShare) ? undefined : random.chance(hotShare) ? 0 : random.between(1, keys);
    const isMalformed = random.chance(malformedShare);
    // The padding is lost if the value is parsed and serialized again.
    const text = isMalformed ? `\xff${name}` : JSON.stringify(name);
    const isTombstone = !isMalformed && random.chance(0.05);
    const sameKey = this.#byKey.get(`${partition.name} ${keyId}`) ?? [];
    this.#byKey.set(`${partition.name} ${keyId}`, sameKey);
    sameKey.push({
      partition,
      offset,
      name,
      keyId,
      sameKey,
      key: keyId === undefined ? null : keyOf(keyId),
      value: isTombstone ? null : Buffer.from(`${text} `.padEnd(valueBytes), "latin1"),
      headers: random.pick(HEADERS),
      timestamp: 1_600_000_000_000 + offset,
      isMalformed,
      failuresLeft: random.chance(poisonShare) ? Infinity : random.chance(flakyShare) ? random.between(1, 3) : 0,
    });
    return sameKey.at(-1);
  }
}

import { createHash } from "node:crypto";

/** The time between the starts of two faults. Most last longer, so they overlap. */
export const FAULT_EVERY_MS = 1600;
export const FIRST_MEMBERS = ["m1", "m2", "m3"];
const FEWEST_MEMBERS = 2;
const MOST_MEMBERS = 5;
/** About how long a broker takes to start. The run itself makes sure that only one is ever down. */
const BROKER_RETURN_MS = 4000;

/** Each kind, and how often it is drawn. */
const WEIGHTS = {
  join: 5,
  leave: 3,
  "kill-member": 2,
  "suspend-member": 1,
  "isolate-member": 1,
  "kill-broker": 4,
  "stop-broker": 2,
  "freeze-broker": 2,
  "cut-proxy": 2,
  "silence-proxy": 1,
  "delay-proxy": 1,
};

export interface Fault {
  kind: keyof typeof WEIGHTS;
  /** A member's name, or a broker's id. */
  target: string | number;
  /** For those that last. It falls on either side of the request, broker and session timeouts. */
  forMs: number;
}

/** The same seed always gives the same faults, in the same order. */
export function planFaults(seed: number, count: number): Fault[] {
  const random = seededRandom(seed);
  const pick = <T>(items: T[]) => items[Math.floor(random() * items.length)];
  const kinds = Object.entries(WEIGHTS).flatMap(([kind, weight]) => Array(weight).fill(kind));
  /** When each member is free for another fault. */
  const members = new Map(FIRST_MEMBERS.map((name) => [name, 0]));
  let joined = members.size;
  let brokersFreeAt = 0;

  function targetOf(kind: Fault["kind"], now: number, forMs: number) {
    if (kind.endsWith("-proxy")) return pick([1, 2, 3]);
    if (kind.endsWith("-broker")) {
      if (now < brokersFreeAt) return undefined;
      brokersFreeAt = now + forMs + (kind === "freeze-broker" ? FAULT_EVERY_MS : BROKER_RETURN_MS);
      return pick([1, 2, 3]);
    }
    if (kind === "join") {
      if (members.size === MOST_MEMBERS) return undefined;
      members.set(`m${++joined}`, now);
      return `m${joined}`;
    }
    const name = pick([...members.keys()].filter((each) => members.get(each) <= now));
    const goes = kind === "leave" || kind === "kill-member";
    if (!name || (goes && members.size === FEWEST_MEMBERS)) return undefined;
    if (goes) members.delete(name);
    else members.set(name, now + forMs + FAULT_EVERY_MS);
    return name;
  }

  const faults: Fault[] = [];
  while (faults.length < count) {
    const kind = pick(kinds);
    const forMs = Math.round(500 + random() * 5500);
    const target = targetOf(kind, faults.length * FAULT_EVERY_MS, forMs);
    if (target !== undefined) faults.push({ kind, target, forMs });
  }
  return faults;
}

/** A hash of the seed and a counter: slow, but unlike a small generator it treats seeds 1 and 2 as strangers. */
function seededRandom(seed: number): () => number {
  let drawn = 0;
  return () => createHash("sha256").update(`${seed} ${drawn++}`).digest().readUInt32BE() / 2 ** 32;
}

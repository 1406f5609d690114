import { encodeUtf8, fromBase64, getInt32, setInt32, toBase64 } from "../../common/bytes.ts";
import type { TopicPartition } from "../../common/topic-partition.ts";
import { crc32c } from "../../compression/crc32c.ts";
import { aheadBefore, aheadFrom, type FinishedAhead } from "./finished-ahead.ts";

// A stored format: docs/consumer.md describes it, and commits written by any release must stay readable.
export const PREFIX = "kafka-wire:1:";
const CHECKSUM_BYTES = 4;
/** Room for the leader epoch, for the distance to one more record, and for the distance to the end. */
const RESERVED_BITS = 32 + 64 + 64;
const MAX_OFFSET = 2n ** 63n - 1n;

/** The default of the broker's `offset.metadata.max.bytes`. */
export const DEFAULT_METADATA_LENGTH = 4096;

/** The commit that the metadata belongs to. It is valid with no other. */
export interface CommitIdentity extends TopicPartition {
  readonly topicId: string;
  readonly offset: bigint;
}

/**
 * An upper bound on the bits for an unfinished record at `distance` from the one before it. Two distances never cost
 * less than their sum does, so a list that fits still fits when any of its records finish.
 */
export function bitsForDistance(distance: number): number {
  return 2 * Math.log2(distance) + 2;
}

/** While the unfinished records cost no more than this, one more may be added. */
export function bitsForUnfinished(maxLength: number): number {
  return capacityInBits(maxLength) - RESERVED_BITS;
}

/** If `ahead` does not fit into `maxLength`, its last part is left out. Those records then count as unfinished. */
export function encodeCommitMetadata(commit: CommitIdentity, ahead: FinishedAhead, maxLength: number): string {
  const kept = aheadFrom(partThatFits(commit.offset, ahead, capacityInBits(maxLength)), commit.offset);
  if (!kept) return "";
  let bits = gamma(BigInt(kept.leaderEpoch + 2));
  let previous = commit.offset - 1n;
  for (const offset of [...kept.unfinished, kept.end]) {
    bits += gamma(offset - previous);
    previous = offset;
  }
  const bytes = new Uint8Array(CHECKSUM_BYTES + Math.ceil(bits.length / 8));
  const body = bytes.subarray(CHECKSUM_BYTES);
  for (const at of body.keys()) body[at] = Number.parseInt(bits.slice(at * 8, at * 8 + 8).padEnd(8, "0"), 2);
  setInt32(bytes, 0, checksum(commit, body));
  return PREFIX + toBase64(bytes);
}

/** Undefined for metadata that is not ours, is damaged, is of a later version, or was written with another commit. */
export function decodeCommitMetadata(commit: CommitIdentity, metadata: string): FinishedAhead | undefined {
  const text = metadata.slice(PREFIX.length);
  if (!metadata.startsWith(PREFIX) || text.length % 4 !== 0 || !/^[A-Za-z0-9+/]{6,}={0,2}$/.test(text))
    return undefined;
  const bytes = fromBase64(text);
  const body = bytes.subarray(CHECKSUM_BYTES);
  if (getInt32(bytes, 0) !== checksum(commit, body)) return undefined;

  const [epoch, ...distances] = readGammas(Array.from(body, (byte) => byte.toString(2).padStart(8, "0")).join(""));
  let previous = commit.offset - 1n;
  const unfinished = distances.map((distance) => (previous += distance));
  const end = unfinished.pop();
  if (epoch === undefined || end === undefined || end > MAX_OFFSET) return undefined;
  return aheadFrom({ unfinished, end, leaderEpoch: Number(epoch) - 2 }, commit.offset);
}

function capacityInBits(maxLength: number): number {
  return (Math.floor((maxLength - PREFIX.length) / 4) * 3 - CHECKSUM_BYTES) * 8;
}

function partThatFits(start: bigint, ahead: FinishedAhead, capacity: number): FinishedAhead {
  let bits = gamma(BigInt(ahead.leaderEpoch + 2)).length;
  let previous = start - 1n;
  for (const offset of [...ahead.unfinished, ahead.end]) {
    bits += gamma(offset - previous).length;
    if (bits > capacity) return aheadBefore(ahead, previous);
    previous = offset;
  }
  return ahead;
}

/** Elias's gamma code: a positive number in binary, after one zero for each digit but its first. */
function gamma(value: bigint): string {
  const digits = value.toString(2);
  return "0".repeat(digits.length - 1) + digits;
}

/** None if the last is cut off. */
function readGammas(bits: string): bigint[] {
  const values: bigint[] = [];
  for (let at = 0, first = bits.indexOf("1"); first >= 0; first = bits.indexOf("1", at)) {
    at = first + (first - at) + 1;
    if (at > bits.length) return [];
    values.push(BigInt(`0b${bits.slice(first, at)}`));
  }
  return values;
}

function checksum({ topic, topicId, partition, offset }: CommitIdentity, body: Uint8Array): number {
  const bytes = encodeUtf8(`${topic} ${topicId} ${partition} ${offset} ${toBase64(body)}`);
  return crc32c(bytes, 0, bytes.length);
}

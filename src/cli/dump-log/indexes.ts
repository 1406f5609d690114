import { existsSync } from "node:fs";
import { usageError } from "../flags.ts";
import { batchesIn, summaryOf } from "./batches.ts";
import { type Dump, pairs, type Row, textRow } from "./dump.ts";
import { FileWindow } from "./file-window.ts";

export type IndexMode = "print" | "verify" | "sanity";

interface Entry {
  readonly offset: bigint;
  /** A position in the offset index, and a timestamp in the time index. */
  readonly value: bigint;
}

interface IndexFormat {
  readonly entryBytes: number;
  /** The offset is relative to the segment's. */
  read(bytes: Buffer): Entry;
  row(entry: Entry): Row;
  /** What is wrong with an entry, given the batch that ends at its offset. */
  mismatch(entry: Entry, batch: IndexedBatch, batchStarts: ReadonlySet<bigint>): string | undefined;
}

interface IndexedBatch {
  readonly position: bigint;
  readonly maxTimestamp: bigint;
}

export const OFFSET_INDEX: IndexFormat = {
  entryBytes: 8,
  read: (bytes) => ({ offset: BigInt(bytes.readInt32BE(0)), value: BigInt(bytes.readInt32BE(4)) }),
  row: ({ offset, value }) => ({
    text: () => pairs({ offset, position: value }),
    json: () => ({ type: "offset-index", offset, position: Number(value) }),
  }),
  // Older brokers index the last offset of several batches at the position of the first.
  mismatch: ({ value }, { position }, batchStarts) =>
    value <= position && batchStarts.has(value) ? undefined : `position ${value}, but its batch is at ${position}`,
};

export const TIME_INDEX: IndexFormat = {
  entryBytes: 12,
  read: (bytes) => ({ offset: BigInt(bytes.readInt32BE(8)), value: bytes.readBigInt64BE(0) }),
  row: ({ offset, value }) => ({
    text: () => pairs({ timestamp: value, offset }),
    json: () => ({ type: "time-index", timestamp: Number(value), offset }),
  }),
  mismatch: ({ value }, { maxTimestamp }) =>
    value === maxTimestamp ? undefined : `timestamp ${value}, but its batch has ${maxTimestamp}`,
};

/** How many entries are checked against the log at once, so that memory does not grow with the index. */
const ENTRIES_PER_CHECK = 20_000;

export function* dumpIndex(dump: Dump, format: IndexFormat, mode: IndexMode): Generator<Row> {
  const { path, file, baseOffset } = dump;
  if (baseOffset === undefined) throw usageError(`${path} must keep its name: its offsets count from that number.`);
  let isSane = file.size % format.entryBytes === 0;
  if (!isSane) dump.fail(`Its size, ${file.size}, is not a multiple of ${format.entryBytes}.`);
  const logPath = path.replace(/\.(?:time)?index(?=(?:\.\w+)?$)/, ".log");
  const log = mode !== "sanity" && (mode === "verify" || existsSync(logPath)) ? new FileWindow(logPath) : undefined;
  if (!log && mode === "print") dump.warn(`There is no ${logPath} to check the entries against.`);
  try {
    const unchecked: Entry[] = [];
    let previous: Entry | undefined;
    let checkedTo = 0;
    for (let at = 0; at + format.entryBytes <= file.size; at += format.entryBytes) {
      const { offset: relative, value } = format.read(file.read(at, format.entryBytes));
      // The index of an active segment is preallocated, and zeros fill the part that is not used yet.
      if (relative === 0n && value === 0n) break;
      const entry = { offset: baseOffset + relative, value };
      if (mode === "print") yield format.row(entry);
      if (relative < 0n || (previous && (entry.offset < previous.offset || value <= previous.value))) {
        dump.fail(`The entry at byte ${at} is out of order: ${format.row(entry).text()}.`);
        isSane = false;
      }
      previous = entry;
      if (log && unchecked.push(entry) === ENTRIES_PER_CHECK)
        checkedTo = check(dump, format, unchecked.splice(0), log, checkedTo);
    }
    if (log) check(dump, format, unchecked, log, checkedTo);
    if (!previous && isSane && format === OFFSET_INDEX) yield textRow(`${path} is empty.`);
    else if (mode === "sanity" && isSane) yield textRow(`${path} passed sanity check.`);
  } finally {
    log?.close();
  }
}

/** Walks the log from position `from`. Returns the position of the last batch that an entry names. */
function check(dump: Dump, format: IndexFormat, entries: Entry[], log: FileWindow, from: number): number {
  if (entries.length === 0) return from;
  const [offsets, values] = [new Set(entries.map(({ offset }) => offset)), new Set(entries.map(({ value }) => value))];
  const [batches, batchStarts] = [new Map<bigint, IndexedBatch>(), new Set<bigint>()];
  let last = from;
  for (const { position, bytes } of batchesIn(log, log.size, () => {}, from)) {
    const { lastOffset, maxTimestamp } = summaryOf(bytes);
    if (values.has(BigInt(position))) batchStarts.add(BigInt(position));
    if (!offsets.delete(lastOffset)) continue;
    batches.set(lastOffset, { position: BigInt(position), maxTimestamp });
    last = position;
    if (offsets.size === 0) break;
  }
  for (const entry of entries) {
    const batch = batches.get(entry.offset);
    const problem = batch ? format.mismatch(entry, batch, batchStarts) : "no batch in the log that ends there";
    if (problem) dump.fail(`Mismatch: the indexed offset ${entry.offset} has ${problem}.`);
  }
  return last;
}

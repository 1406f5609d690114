import { isThenable } from "../common/results.ts";

/** A part of a value that `JSON.stringify` turns into `{}`, `null` or an object of indexes, with no error. */
export interface LossyPart {
  /** The keys and indexes that lead to it. */
  readonly path: (string | number)[];
  /** What it is, such as "a Map". */
  readonly kind: string;
  readonly advice: string;
}

/**
 * Call this only for data that `JSON.stringify` has taken, and so has no cycle. It is a separate walk because a replacer
 * would make `JSON.stringify` several times slower.
 */
export function findLossyPart(data: unknown): LossyPart | undefined {
  if (typeof data === "number") return Number.isFinite(data) ? undefined : lossy(`${data}`, "Give null or a string");
  if (typeof data !== "object" || data === null) return undefined;
  if (typeof (data as { toJSON?: unknown }).toJSON === "function") {
    const isInvalidDate = classOf(data) === "Date" && Number.isNaN((data as Date).getTime());
    return isInvalidDate ? lossy("an invalid Date", "Give a valid one, or null") : undefined;
  }
  if (Array.isArray(data)) {
    for (let index = 0; index < data.length; index++) {
      const found = findLossyPart(data[index]);
      if (found) return within(index, found);
    }
    return undefined;
  }
  if (isThenable(data)) return lossy("a promise", "Await it first");
  const special = data.constructor === Object && !(Symbol.toStringTag in data) ? undefined : checkInstance(data);
  if (special) return special;
  for (const key in data) {
    const part = (data as Record<string, unknown>)[key];
    const found = typeof part === "string" || !Object.hasOwn(data, key) ? undefined : findLossyPart(part);
    if (found) return within(key, found);
  }
  return undefined;
}

/** Built-in classes keep their contents where `JSON.stringify` does not look. Others are written field by field. */
function checkInstance(data: object): LossyPart | undefined {
  const name = classOf(data);
  if (["Object", "String", "Number", "Boolean"].includes(name)) return undefined;
  const kind = `${/^[AEIO]/.test(name) ? "an" : "a"} ${name}`;
  if (ArrayBuffer.isView(data) || name.endsWith("ArrayBuffer")) return lossy(kind, BYTES_ADVICE);
  if (name === "Error") return lossy(kind, "Give the fields that you need, such as its message");
  if (name === "Map") return lossy(kind, "Convert it, as with Object.fromEntries");
  if (Symbol.iterator in data) return lossy(kind, "Convert it, as with Array.from");
  return Object.keys(data).length === 0 ? lossy(kind, "Convert it to plain data") : undefined;
}

export const BYTES_ADVICE = 'Convert bytes to a string, such as base64, or send them with the "bytes" serializer';

/** Unlike `instanceof`, this works for objects of another realm, as in Jest. */
function classOf(data: object): string {
  return Object.prototype.toString.call(data).slice("[object ".length, -1);
}

function lossy(kind: string, advice: string): LossyPart {
  return { path: [], kind, advice };
}

function within(key: string | number, part: LossyPart): LossyPart {
  part.path.unshift(key);
  return part;
}

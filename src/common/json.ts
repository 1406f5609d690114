import { isBytes, toBase64 } from "./bytes.ts";

/** A bigint as a decimal string and bytes as base64. `JSON.stringify` throws on the first, and garbles the second. */
export function jsonValue(value: unknown): unknown {
  if (isBytes(value)) return toBase64(value);
  return typeof value === "bigint" ? value.toString() : value;
}

/** A copy of the object, with `jsonValue` applied to each field. */
export function jsonFields(object: object): Record<string, unknown> {
  return Object.fromEntries(Object.entries(object).map(([name, value]) => [name, jsonValue(value)]));
}

/**
 * Lets `JSON.stringify` write a result that is a Map, or has a bigint field. The method is not enumerable, so the
 * result still equals a plain object in a test. This is too slow to do for every record: use a class there.
 */
export function withJson<T extends object>(result: T): T {
  return Object.defineProperty(result, "toJSON", { value: toJSON, writable: true, configurable: true });
}

function toJSON(this: object): object {
  return this instanceof Map ? Object.fromEntries(this) : jsonFields(this);
}

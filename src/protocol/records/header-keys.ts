import { copyOf, decodeUtf8 } from "../../common/bytes.ts";

const SLOTS = 512;
const MAX_KEPT_BYTES = 64;

/** A topic has a handful of header keys, and decoding one costs more than all the rest of a record. */
const kept = /* @__PURE__ */ new Array<{ readonly bytes: Uint8Array; readonly key: string } | undefined>(SLOTS);

/** Decodes `bytes` from `start` to `end`, unless the same bytes were decoded before. */
export function decodeHeaderKey(bytes: Uint8Array, start: number, end: number): string {
  const length = end - start;
  if (length === 0 || length > MAX_KEPT_BYTES) return decodeUtf8(bytes.subarray(start, end));
  // Keys often share a prefix, so the hash takes its bytes from further on.
  const hash = length * 97 + (bytes[end - 1] as number) * 13 + (bytes[start + (length >> 1)] as number);
  const known = kept[hash % SLOTS];
  if (known?.bytes.length === length) {
    const other = known.bytes;
    let at = 0;
    while (at < length && other[at] === bytes[start + at]) at++;
    if (at === length) return known.key;
  }
  const key = decodeUtf8(bytes.subarray(start, end));
  kept[hash % SLOTS] = { bytes: copyOf(bytes, start, end), key };
  return key;
}

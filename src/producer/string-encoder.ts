import { encodeUtf8 } from "../common/bytes.ts";

const SCRATCH_BYTES = 64 * 1024;
const MAX_BYTES_PER_CHARACTER = 3;
const MAX_KEPT_HEADERS = 256;
const MAX_KEPT_LENGTH = 128;
const utf8 = new TextEncoder();

interface KeptHeader {
  readonly key: Uint8Array;
  lastText: string | undefined;
  /** The bytes of `lastText`, once that has come twice in a row. */
  value: Uint8Array | undefined;
}

/** Turns one record's strings into bytes. Giving each its own memory would cost more than all the rest of a send. */
export class StringEncoder {
  readonly #scratch = new ArrayBuffer(SCRATCH_BYTES);
  readonly #headers = new Map<string, KeptHeader>();
  #used = 0;

  /** The bytes that `encode` has given are no longer valid. */
  reset(): void {
    this.#used = 0;
  }

  encode(text: string): Uint8Array {
    const start = this.#used;
    if (MAX_BYTES_PER_CHARACTER * text.length > SCRATCH_BYTES - start) return encodeUtf8(text);
    const { written } = utf8.encodeInto(text, new Uint8Array(this.#scratch, start, SCRATCH_BYTES - start));
    this.#used += written;
    return new Uint8Array(this.#scratch, start, written);
  }

  /** A producer has a handful of header keys, and some values, such as a content type, never change. So those are kept. */
  encodeHeader(key: string, value: string | Uint8Array | null): { key: Uint8Array; value: Uint8Array | null } {
    const kept = this.#headers.get(key) ?? this.#keep(key);
    if (typeof value !== "string") return { key: kept.key, value };
    if (value === kept.lastText) {
      kept.value ??= encodeUtf8(value);
    } else {
      kept.lastText = value.length <= MAX_KEPT_LENGTH ? value : undefined;
      kept.value = undefined;
    }
    return { key: kept.key, value: kept.value ?? this.encode(value) };
  }

  #keep(key: string): KeptHeader {
    const kept = { key: encodeUtf8(key), lastText: undefined, value: undefined };
    if (this.#headers.size === MAX_KEPT_HEADERS) this.#headers.clear();
    if (key.length <= MAX_KEPT_LENGTH) this.#headers.set(key, kept);
    return kept;
  }
}

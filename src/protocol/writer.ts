import { type Memory, viewOf } from "../common/bytes.ts";
import { KafkaError } from "../common/errors.ts";
import { describePath, type Path } from "./path.ts";

/** Longer byte arrays, such as record batches, are not buffered. They are copied once, when the total size is known. */
const MAX_INLINE_BYTES = 256;

/** Writes Kafka's primitives into a buffer that grows. */
export class Writer {
  readonly path: Path = [];
  #subject: string;
  #bytes = new Uint8Array(256);
  #view = viewOf(this.#bytes);
  #length = 0;
  readonly #inserts: { at: number; value: Uint8Array }[] = [];

  /** `subject` says in errors what is being written: "Fetch request v17". */
  constructor(subject: string) {
    this.#subject = subject;
  }

  /** Starts another message in the same buffer, even if the last one failed. */
  restart(subject: string): void {
    this.#subject = subject;
    this.#length = 0;
    if (this.path.length > 0) this.path.length = 0;
    if (this.#inserts.length > 0) this.#inserts.length = 0;
  }

  int8(value: number): void {
    const at = this.#reserve(1);
    this.#view.setInt8(at, value);
  }

  int16(value: number): void {
    const at = this.#reserve(2);
    this.#view.setInt16(at, value);
  }

  int32(value: number): void {
    const at = this.#reserve(4);
    this.#view.setInt32(at, value);
  }

  int64(value: bigint): void {
    const at = this.#reserve(8);
    this.#view.setBigInt64(at, value);
  }

  float64(value: number): void {
    const at = this.#reserve(8);
    this.#view.setFloat64(at, value);
  }

  unsignedVarint(value: number): void {
    let rest = value;
    for (; rest > 0x7f; rest >>>= 7) this.int8(rest | 0x80);
    this.int8(rest);
  }

  bytes(value: Uint8Array): void {
    if (value.length > MAX_INLINE_BYTES) {
      this.#inserts.push({ at: this.#length, value });
      return;
    }
    const at = this.#reserve(value.length);
    this.#bytes.set(value, at);
  }

  /** Runs `write`, then removes and returns what it wrote. For a value whose size must be written before it. */
  encodeSeparately(write: () => void): Uint8Array {
    const start = this.#length;
    const firstInsert = this.#inserts.length;
    write();
    return this.#take(start, firstInsert);
  }

  /** With `memory`, the result is a view of what that gives. */
  finish(memory?: Memory): Uint8Array {
    return this.#take(0, 0, memory);
  }

  fail(reason: string, code = "INVALID_ARGUMENT"): never {
    const field = this.path.length > 0 ? describePath(this.path) : "the body";
    throw new KafkaError(code, `Cannot encode ${this.#subject}: ${field} ${reason}.`);
  }

  #take(start: number, firstInsert: number, memory?: Memory): Uint8Array {
    if (this.#inserts.length === firstInsert && !memory) {
      const taken = this.#bytes.slice(start, this.#length);
      this.#length = start;
      return taken;
    }
    const inserts = this.#inserts.splice(firstInsert);
    const size = inserts.reduce((sum, { value }) => sum + value.length, this.#length - start);
    const taken = memory ? memory.take(size).subarray(0, size) : new Uint8Array(size);
    let from = start;
    let to = 0;
    for (const { at, value } of inserts) {
      taken.set(this.#bytes.subarray(from, at), to);
      taken.set(value, to + at - from);
      to += at - from + value.length;
      from = at;
    }
    taken.set(this.#bytes.subarray(from, this.#length), to);
    this.#length = start;
    return taken;
  }

  #reserve(length: number): number {
    const at = this.#length;
    this.#length += length;
    if (this.#length > this.#bytes.length) {
      const grown = new Uint8Array(Math.max(this.#length, this.#bytes.length * 2));
      grown.set(this.#bytes);
      this.#bytes = grown;
      this.#view = viewOf(grown);
    }
    return at;
  }
}

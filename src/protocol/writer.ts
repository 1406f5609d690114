import { viewOf } from "../common/bytes.ts";
import { KafkaError } from "../common/errors.ts";
import { describePath, type Path } from "./path.ts";

/** Writes Kafka's primitives into a buffer that grows. */
export class Writer {
  readonly path: Path = [];
  readonly #subject: string;
  #bytes = new Uint8Array(256);
  #view = viewOf(this.#bytes);
  #length = 0;

  /** `subject` says in errors what is being written: "Fetch request v17". */
  constructor(subject: string) {
    this.#subject = subject;
  }

  int8(value: number): void {
    const at = this.#claim(1);
    this.#view.setInt8(at, value);
  }

  int16(value: number): void {
    const at = this.#claim(2);
    this.#view.setInt16(at, value);
  }

  int32(value: number): void {
    const at = this.#claim(4);
    this.#view.setInt32(at, value);
  }

  int64(value: bigint): void {
    const at = this.#claim(8);
    this.#view.setBigInt64(at, value);
  }

  unsignedVarint(value: number): void {
    let rest = value;
    for (; rest > 0x7f; rest >>>= 7) this.int8(rest | 0x80);
    this.int8(rest);
  }

  bytes(value: Uint8Array): void {
    const at = this.#claim(value.length);
    this.#bytes.set(value, at);
  }

  /** Runs `write`, and takes what it wrote back out, for a value whose size must come before it. */
  aside(write: () => void): Uint8Array {
    const start = this.#length;
    write();
    const written = this.#bytes.slice(start, this.#length);
    this.#length = start;
    return written;
  }

  finish(): Uint8Array {
    return this.#bytes.slice(0, this.#length);
  }

  fail(reason: string, code = "INVALID_ARGUMENT"): never {
    const field = this.path.length > 0 ? describePath(this.path) : "the body";
    throw new KafkaError(code, `Cannot encode ${this.#subject}: ${field} ${reason}.`);
  }

  #claim(length: number): number {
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

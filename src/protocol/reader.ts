import { isBytes, viewOf } from "../common/bytes.ts";
import { KafkaError } from "../common/errors.ts";
import { describePath, type Path } from "./path.ts";

/** Reads Kafka's primitive types, with bounds checks. It tracks the current field, so that errors can name it. */
export class Reader {
  readonly path: Path = [];
  position = 0;
  /** For the debugger: called with each value, when `position` is just after that value. */
  onValue: ((type: string, value: unknown) => void) | undefined;
  readonly #subject: string;
  readonly #bytes: Uint8Array;
  readonly #view: DataView;
  #end: number;

  /** `subject` says in errors what is being read: "Fetch response v17". */
  constructor(bytes: Uint8Array, subject: string) {
    if (!isBytes(bytes)) throw new KafkaError("INVALID_ARGUMENT", "Only a Uint8Array can be decoded.");
    this.#subject = subject;
    this.#bytes = bytes;
    this.#view = viewOf(bytes);
    this.#end = bytes.length;
  }

  get remaining(): number {
    return this.#end - this.position;
  }

  int8(): number {
    return this.#view.getInt8(this.#advance(1));
  }

  int16(): number {
    return this.#view.getInt16(this.#advance(2));
  }

  int32(): number {
    return this.#view.getInt32(this.#advance(4));
  }

  int64(): bigint {
    return this.#view.getBigInt64(this.#advance(8));
  }

  float64(): number {
    return this.#view.getFloat64(this.#advance(8));
  }

  unsignedVarint(): number {
    let value = 0;
    for (let shift = 0; shift < 35; shift += 7) {
      const byte = this.#view.getUint8(this.#advance(1));
      if (shift === 0 && byte < 0x80) return byte;
      value += (byte & 0x7f) * 2 ** shift;
      if (byte < 0x80 && value <= 0xffffffff) return value;
      if (byte < 0x80) break;
    }
    return this.fail("a varint is longer than 32 bits");
  }

  /** A view, not a copy. Always a plain Uint8Array, even over a Buffer. */
  bytes(length: number): Uint8Array {
    const start = this.#advance(length);
    return new Uint8Array(this.#bytes.buffer, this.#bytes.byteOffset + start, length);
  }

  /** Runs `read` on exactly the next `length` bytes. */
  exactly<T>(length: number, read: () => T): T {
    this.#need(length);
    const end = this.#end;
    this.#end = this.position + length;
    const value = read();
    if (this.remaining > 0) this.fail(`${this.remaining} bytes are left over`);
    this.#end = end;
    return value;
  }

  fail(reason: string): never {
    const field = this.path.length > 0 ? `, in ${describePath(this.path)}` : "";
    throw new KafkaError(
      "MALFORMED_MESSAGE",
      `Malformed ${this.#subject} at byte ${this.position}${field}: ${reason}.`,
    );
  }

  #need(length: number): void {
    if (length > this.remaining) this.fail(`it needs ${length} bytes, and only ${this.remaining} remain`);
  }

  #advance(length: number): number {
    this.#need(length);
    this.position += length;
    return this.position - length;
  }
}

import { closeSync, constants, fstatSync, openSync, readSync } from "node:fs";
import { messageOf } from "../../common/errors.ts";
import { usageError } from "../flags.ts";

const WINDOW_BYTES = 1024 * 1024;

/** Reads a file of any size through one buffer. */
export class FileWindow {
  /** The size when it was opened. A broker may go on writing. */
  readonly size: number;
  readonly #path: string;
  readonly #descriptor: number;
  #buffer = Buffer.allocUnsafe(WINDOW_BYTES);
  #start = 0;
  #end = 0;

  constructor(path: string) {
    this.#path = path;
    // Opening a named pipe would otherwise wait for a writer.
    this.#descriptor = this.#attempt(() => openSync(path, constants.O_RDONLY | constants.O_NONBLOCK));
    const stats = fstatSync(this.#descriptor);
    this.size = stats.size;
    if (stats.isFile()) return;
    this.close();
    throw usageError(`${path} is not a regular file.${stats.isDirectory() ? ` Name the files in it: ${path}/*` : ""}`);
  }

  /** The bytes are valid until the next call. The range must lie within `size`. */
  read(position: number, length: number): Buffer {
    if (position < this.#start || position + length > this.#end) {
      if (length > this.#buffer.length) this.#buffer = Buffer.allocUnsafe(length);
      const wanted = Math.max(length, WINDOW_BYTES);
      const count = this.#attempt(() => readSync(this.#descriptor, this.#buffer, 0, wanted, position));
      [this.#start, this.#end] = [position, position + count];
      if (count < length) throw usageError(`${this.#path} became shorter while it was being read.`);
    }
    return this.#buffer.subarray(position - this.#start, position - this.#start + length);
  }

  close(): void {
    closeSync(this.#descriptor);
  }

  #attempt<T>(call: () => T): T {
    try {
      return call();
    } catch (error) {
      throw usageError(`Cannot read ${this.#path}: ${messageOf(error)}`);
    }
  }
}

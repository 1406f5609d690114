import type { Writable } from "node:stream";
import { KafkaError } from "../index.ts";

const CHUNK_BYTES = 64 * 1024;
/** How long, after a signal, a write may still wait for its reader. */
const GRACE_MS = 1000;

type FlushResult = "written" | "closed" | "abandoned" | Error;

export function outputFailed({ message }: Error): KafkaError {
  return new KafkaError("OUTPUT_FAILED", `Cannot write to standard output: ${message}`);
}

/** Buffers many small pieces into one write, and reports when the write has completed. */
export class Output {
  readonly #stream: Writable;
  #buffer = Buffer.allocUnsafe(2 * CHUNK_BYTES);
  #length = 0;

  constructor(stream: Writable) {
    this.#stream = stream;
    // Ignore the event, because the write's callback gets the same error.
    stream.on("error", () => {});
  }

  get full(): boolean {
    return this.#length >= CHUNK_BYTES;
  }

  bytes(bytes: Uint8Array): void {
    this.#reserve(bytes.length);
    this.#buffer.set(bytes, this.#length);
    this.#length += bytes.length;
  }

  text(text: string): void {
    this.#reserve(text.length * 3);
    this.#length += this.#buffer.write(text, this.#length);
  }

  /**
   * Writes all but the last `keep` bytes, and waits until the write completes, which gives backpressure. Once `stop` is
   * aborted, it waits at most `GRACE_MS`.
   */
  flush(stop: AbortSignal, keep = 0): Promise<FlushResult> {
    if (this.#length <= keep) return Promise.resolve("written");
    const chunk = this.#buffer.subarray(0, this.#length - keep);
    const kept = this.#buffer.subarray(chunk.length, this.#length);
    this.#buffer = Buffer.allocUnsafe(2 * CHUNK_BYTES);
    this.#length = kept.copy(this.#buffer);
    return new Promise((resolve) => {
      let timer: NodeJS.Timeout | undefined;
      const giveUpSoon = () => {
        timer = setTimeout(resolve, GRACE_MS, "abandoned");
      };
      if (stop.aborted) giveUpSoon();
      else stop.addEventListener("abort", giveUpSoon);
      this.#stream.write(chunk, (error?: NodeJS.ErrnoException | null) => {
        clearTimeout(timer);
        stop.removeEventListener("abort", giveUpSoon);
        if (!error) resolve("written");
        else resolve(error.code === "EPIPE" || error.code === "ECONNRESET" ? "closed" : error);
      });
    });
  }

  #reserve(bytes: number): void {
    if (this.#length + bytes <= this.#buffer.length) return;
    const larger = Buffer.allocUnsafe(Math.max(this.#length + bytes + CHUNK_BYTES, 2 * this.#buffer.length));
    this.#buffer.copy(larger, 0, 0, this.#length);
    this.#buffer = larger;
  }
}

import { setTimeout as sleep } from "node:timers/promises";
import type { KafkaError } from "../../index.ts";
import { type Output, outputFailed } from "../output.ts";

/** How long a reader such as `head` is given to take what it wants and close the pipe. */
const SETTLE_MS = 200;

/**
 * Writes the formatted records, and tells whether they may be committed. A pipe accepts a write that its reader will
 * never use, and only a later write shows that the reader has gone. So the last byte is held back to be that write.
 */
export class RecordOutput {
  readonly sink: Output;
  readonly #stop: AbortSignal;
  readonly #heldBytes: number;
  #writtenAt: number | undefined;
  #hasEnded = false;
  #failure: KafkaError | undefined;

  constructor(sink: Output, checksReader: boolean, stop: AbortSignal) {
    this.sink = sink;
    this.#stop = stop;
    this.#heldBytes = checksReader ? 1 : 0;
  }

  /** A write has failed or was abandoned. Nothing more is written or committed. */
  get hasEnded(): boolean {
    return this.#hasEnded;
  }

  /** Why it ended, unless the reader closed the pipe or a signal came. */
  get failure(): KafkaError | undefined {
    return this.#failure;
  }

  /** When `confirm` will no longer have to wait. Infinity if nothing was written since the last call. */
  get settlesAt(): number {
    return (this.#writtenAt ?? Infinity) + SETTLE_MS;
  }

  async flush(): Promise<void> {
    await this.#write(this.#heldBytes);
    this.#writtenAt = performance.now();
  }

  /** Completes the output so far, and returns whether all of it reached a reader that is still there. */
  async confirm(): Promise<boolean> {
    const waitMs = this.settlesAt - performance.now();
    if (this.#heldBytes > 0 && !this.#hasEnded && waitMs > 0 && waitMs < Infinity) await sleep(waitMs);
    this.#writtenAt = undefined;
    await this.#write(0);
    return !this.#hasEnded;
  }

  async #write(keep: number): Promise<void> {
    if (this.#hasEnded) return;
    const result = await this.sink.flush(this.#stop, keep);
    this.#hasEnded = result !== "written";
    if (result instanceof Error) this.#failure = outputFailed(result);
  }
}

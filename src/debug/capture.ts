import { closeSync, writeFileSync } from "node:fs";
import { invalidArgument } from "../cluster/arguments.ts";
import { KafkaError, messageOf } from "../common/errors.ts";
import { checkFields } from "../common/fields.ts";
import type { Address, Capture, Transport } from "../common/transport.ts";
import { openPrivately } from "./file/open.ts";
import { PcapngWriter } from "./file/pcapng-writer.ts";
import { Recording } from "./recording.ts";
import type { ConversationListener } from "./wire/conversation.ts";
import type { Direction } from "./wire/frame.ts";

export interface CaptureOptions {
  /** Also blanks record keys, values and headers. Credentials and config values are always blanked. */
  redact?: boolean;
}

/**
 * Creates a pcapng file for the `capture` config. Several clients may use one capture. An existing a.pcapng is kept as
 * a.1.pcapng.
 */
export function createCapture(path: string, options: CaptureOptions = {}): Capture {
  checkFields(options, ["redact"], "The options object");
  return new CaptureFile(path, options);
}

/**
 * @internal Each frame is written to the file before it is forwarded, so the file is readable even if the process is
 * killed.
 */
export class CaptureFile implements Capture {
  readonly #path: string;
  readonly #redacts: boolean;
  readonly #writer: PcapngWriter;
  #file: number | undefined;
  #failure: KafkaError | undefined;
  #connections = 0;
  #notice: string | undefined;
  #warn: (message: string) => void = () => {};

  constructor(path: string, { redact = false }: CaptureOptions) {
    if (typeof redact !== "boolean") throw invalidArgument('"redact" must be true or false.');
    this.#path = path;
    this.#redacts = redact;
    try {
      const { file, notice } = openPrivately(path);
      this.#file = file;
      this.#notice = notice;
    } catch (error) {
      throw this.#cannotWrite(error);
    }
    this.#writer = new PcapngWriter((blocks) => this.#write(blocks));
    if (this.#failure) throw this.#failure;
  }

  /** `warn` is told if an earlier file was renamed, and if a write fails. Nothing more is recorded after a failure. */
  warnThrough(warn: (message: string) => void): void {
    this.#warn = warn;
    if (this.#notice) warn(this.#notice);
    this.#notice = undefined;
  }

  record(broker: Address, listener: ConversationListener = {}): Recording {
    return new Recording(++this.#connections, broker, this.#writer, this.#redacts, listener);
  }

  tap(transport: Transport, warn: (message: string) => void): Transport {
    this.warnThrough(warn);
    return {
      connect: (address, listener) => {
        let recording: Recording | undefined;
        const end = (...inOrder: Direction[]) => {
          for (const direction of inOrder) recording?.disconnect(direction);
          recording?.close();
        };
        const socket = transport.connect(address, {
          nextBuffer: () => listener.nextBuffer(),
          onConnect: () => {
            recording = this.record(address);
            listener.onConnect();
          },
          onData(bytes) {
            recording?.push("response", bytes);
            listener.onData(bytes);
          },
          onClose(error) {
            end("response", "request");
            listener.onClose(error);
          },
        });
        return {
          write(bytes) {
            recording?.push("request", bytes);
            socket.write(bytes);
          },
          close() {
            end("request", "response");
            socket.close();
          },
        };
      },
    };
  }

  close(): void {
    this.#release();
    if (this.#failure) throw this.#failure;
  }

  [Symbol.dispose](): void {
    this.close();
  }

  #write(blocks: Uint8Array): void {
    if (this.#file === undefined) return;
    try {
      writeFileSync(this.#file, blocks);
    } catch (error) {
      this.#failure = this.#cannotWrite(error);
      this.#release();
      this.#warn(`${this.#failure.message} Nothing more is recorded.`);
    }
  }

  #release(): void {
    if (this.#file !== undefined) closeSync(this.#file);
    this.#file = undefined;
  }

  #cannotWrite(cause: unknown): KafkaError {
    return new KafkaError("OUTPUT_FAILED", `Cannot write the capture ${this.#path}: ${messageOf(cause)}.`, { cause });
  }
}

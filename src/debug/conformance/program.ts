import { type ChildProcessByStdio, spawn } from "node:child_process";
import { createInterface } from "node:readline";
import type { Readable, Writable } from "node:stream";
import { KafkaError } from "../../common/errors.ts";
import { unicodeEscape } from "../../common/text.ts";
import { isStruct, type Struct } from "../wire/fields.ts";
import { brief } from "./differences.ts";

/** Far above the longest right answer. */
const MAX_ANSWER_BYTES = 64 * 1024 * 1024;

/** The program under test. It answers each line of JSON with one line of JSON. */
export class Program {
  readonly #child: ChildProcessByStdio<Writable, Readable, null>;
  readonly #lines: AsyncIterator<string>;
  readonly #ended: Promise<string>;
  readonly #timeoutMs: number;
  /** What the program has written since the last question. */
  #answerBytes = 0;

  constructor([command = "", ...args]: string[], timeoutMs: number) {
    const child = spawn(command, args, { stdio: ["pipe", "pipe", "inherit"] });
    // Ignore a broken pipe: the program's exit status is reported instead, and is more useful.
    child.stdin.on("error", () => {});
    this.#child = child;
    this.#timeoutMs = timeoutMs;
    const lines = createInterface({ input: child.stdout, crlfDelay: Infinity });
    this.#lines = lines[Symbol.asyncIterator]();
    this.#ended = new Promise((resolve) => {
      child.stdout.on("data", ({ length }: Buffer) => {
        this.#answerBytes += length;
        if (this.#answerBytes <= MAX_ANSWER_BYTES) return;
        resolve(`wrote an answer of over ${MAX_ANSWER_BYTES / 2 ** 20} MiB`);
        lines.close();
      });
      child.on("error", (error) => resolve(`could not be started: ${error.message}`));
      child.on("close", (status, signal) => resolve(`ended with ${signal ?? `status ${status}`}`));
    });
  }

  /**
   * Throws if the program exits, times out or writes invalid output. `name` is the case's name, for the error message.
   */
  async ask(question: Struct, name: string): Promise<Struct> {
    const fail = (what: string) => new KafkaError("INVALID_ARGUMENT", `At "${name}", the program ${what}.`);
    let timer: NodeJS.Timeout | undefined;
    const late = new Promise<never>((_, reject) => {
      const what = `gave no answer in ${this.#timeoutMs} ms. Does it flush its output after each line? Or raise --timeout`;
      timer = setTimeout(() => reject(fail(what)), this.#timeoutMs);
    });
    this.#answerBytes = 0;
    // Escape non-ASCII characters, so that a program which does not read its input as UTF-8 still gets the right text.
    this.#child.stdin.write(`${JSON.stringify(question).replace(/[\u007f-\uffff]/g, unicodeEscape)}\n`);
    try {
      const line = await Promise.race([this.#nextLine(), late]);
      if (line === undefined) throw fail(await Promise.race([this.#ended, late]));
      const answer = parseOrNothing(line);
      if (!isStruct(answer)) throw fail(`wrote ${brief(line)}, which is no JSON object. Logs belong on standard error`);
      return answer;
    } finally {
      clearTimeout(timer);
    }
  }

  stop(): void {
    this.#child.stdin.destroy();
    this.#child.stdout.destroy();
    this.#child.kill();
    this.#child.unref();
  }

  /** `trim` also removes a byte order mark. */
  async #nextLine(): Promise<string | undefined> {
    for (;;) {
      const { done, value } = await this.#lines.next();
      if (done) return undefined;
      if (value.trim() !== "") return value.trim();
    }
  }
}

function parseOrNothing(line: string): unknown {
  try {
    return JSON.parse(line);
  } catch {
    return undefined;
  }
}

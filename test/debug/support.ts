import { mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";
import { PcapngWriter } from "../../src/debug/file/pcapng-writer.ts";
import { readEvents } from "../../src/debug/read-capture.ts";
import { answerFrame, requestFrame } from "../support/frames.ts";

const DIRECTORY = fileURLToPath(new URL("../../fixtures/captures/", import.meta.url));
export const FIXTURES = readdirSync(DIRECTORY);
export const fixture = (name: string) => join(DIRECTORY, name.includes(".pcap") ? name : `${name}.pcapng`);
export const START = Date.UTC(2025, 0, 31, 9, 30);

/** A path in a directory that goes with the test. */
export function scratch(name = "capture.pcapng", content?: Uint8Array | string): string {
  const directory = mkdtempSync(join(tmpdir(), "kafka-wire-debug-"));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  if (content !== undefined) writeFileSync(join(directory, name), content);
  return join(directory, name);
}

export async function readAll(path: string) {
  const events = [];
  for await (const some of readEvents(path)) events.push(...some);
  const all = (kind: string) => events.flatMap((event) => event[kind] ?? []);
  return { frames: all("frame"), exchanges: all("exchange"), notices: all("notice") };
}

export const hexOf = (bytes: Uint8Array) => Buffer.from(bytes).toString("hex");

/** A capture that a test makes up, an exchange at a time. Times are milliseconds from `START`. */
export class Tale {
  readonly #blocks: Uint8Array[] = [];
  readonly #writer = new PcapngWriter((blocks) => this.#blocks.push(blocks));
  readonly #writes: { time: number; write(): void }[] = [];
  #correlationId = 0;

  client(clientId: string) {
    const connection = this.#writer.open({ host: "kafka", port: 9092 }, START);
    const at = (time: number, write: () => void) => void this.#writes.push({ time, write });
    const raw = (time: number, direction, bytes: Uint8Array) =>
      at(time, () => connection.write(direction, bytes, START + time));
    return {
      raw,
      /** With no response, it goes unanswered. */
      ask: (time: number | number[], api: string, version: number, request: object, response?: object) => {
        const [askedAt, answeredAt = askedAt + 1] = [time].flat();
        const id = ++this.#correlationId;
        raw(askedAt, "request", requestFrame(api, version, request, id, clientId));
        if (response) raw(answeredAt, "response", answerFrame(api, version, response, id));
      },
      hangUp(time: number) {
        for (const by of ["request", "response"] as const) at(time, () => connection.disconnect(by, START + time));
      },
      /** A reader notices the gap at the packet after it. */
      lose(time: number, direction, length: number) {
        at(time, () => connection.skip(direction, length));
        raw(time, direction, Uint8Array.of(0));
      },
      disconnect: (time: number, direction) => at(time, () => connection.disconnect(direction, START + time)),
    };
  }

  save(name?: string): string {
    for (const { write } of this.#writes.splice(0).sort((a, b) => a.time - b.time)) write();
    return scratch(name, Buffer.concat(this.#blocks));
  }
}

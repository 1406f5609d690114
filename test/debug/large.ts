import { closeSync, openSync, writeFileSync } from "node:fs";
import { PcapngWriter } from "../../src/debug/file/pcapng-writer.ts";
import { batch } from "../support/batches.ts";
import { answerFrame, requestFrame } from "../support/frames.ts";

/** Writes a consumer's reading of 250-byte records, in responses of `responseBytes`. Gives the number of records. */
export function writeLargeCapture(path: string, fileBytes: number, responseBytes: number): number {
  const values = Array.from({ length: 60 }, (_, at) => `{"order":${at},"note":"${"lorem ipsum ".repeat(19)}"}`);
  const one = batch(values);
  const batches = Math.ceil(responseBytes / one.length);
  const responses = [{ topic: "orders", partitions: [{ records: Buffer.concat(Array(batches).fill(one)) }] }];
  const file = openSync(path, "w");
  const connection = new PcapngWriter((blocks) => writeFileSync(file, blocks)).open({ host: "kafka", port: 9092 }, 0);
  const fetches = Math.ceil(fileBytes / (batches * one.length));
  for (let id = 0; id < fetches; id++) {
    const topics = [{ topic: "orders", partitions: [{ fetchOffset: BigInt(id * batches * values.length) }] }];
    connection.write("request", requestFrame("Fetch", 11, { topics }, id), 10 * id);
    connection.write("response", answerFrame("Fetch", 11, { responses }, id), 10 * id + 5);
  }
  closeSync(file);
  return fetches * batches * values.length;
}

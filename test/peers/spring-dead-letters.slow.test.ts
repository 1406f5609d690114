import { execFileSync } from "node:child_process";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { beforeAll, expect, test } from "vitest";
import { cachedDownload, pom } from "../../tools/kafka/jars.ts";
import { DeadLetterCluster } from "../consumer/delivery/dead-letter-cluster.ts";
import { batch } from "../support/batches.ts";

const VERSION = "4.0.0";
const PROGRAM = fileURLToPath(new URL("SpringDeadLetters.java", import.meta.url));
const [PARTITION, OFFSET, TIMESTAMP] = [2, 2n ** 53n + 1n, 1_767_225_600_123];
let jars: string;

beforeAll(async () => {
  jars = await cachedDownload(`spring-kafka-${VERSION}`, async (cwd, maven) => {
    await writeFile(join(cwd, "pom.xml"), pom([`org.springframework.kafka:spring-kafka:${VERSION}`]));
    await maven("dependency:copy-dependencies", "-DoutputDirectory=jars");
    return join(cwd, "jars");
  });
});

/** Headers are NAME=HEX, here and below. */
function spring(command: "read" | "write", headers: string[]): string[] {
  const record = [PARTITION, OFFSET, TIMESTAMP].map(String);
  const args = ["-Dstdout.encoding=UTF-8", "-cp", join(jars, "*"), PROGRAM, command, ...record, ...headers];
  return execFileSync("java", args, { encoding: "utf8", stdio: "pipe" }).trim().split(/\r?\n/);
}

/** Where our dead letter of that record goes, and then its headers. */
async function ours(given: string[]): Promise<string[]> {
  const headers = given.map((header) => header.split("=")).map(([key, hex]) => [key, Buffer.from(hex, "hex")]);
  const broker = new DeadLetterCluster([], [], []);
  // The in-memory Kafka's logs cannot reach 2^53, so the batch is put into its responses.
  const records = batch([{ value: "v", timestamp: TIMESTAMP, headers }], { baseOffset: OFFSET });
  broker.editFetch = (answer, { partition, fetchOffset }) =>
    partition === PARTITION
      ? { partitionIndex: partition, highWatermark: OFFSET + 1n, records: fetchOffset <= OFFSET ? records : null }
      : answer;
  const consumer = broker.consumer({ "group.id": "billing" });
  void consumer.run(() => Promise.reject(new RangeError("no stock")), { deadLetter: { producer: broker.producer() } });
  await broker.until(() => broker.letters.length === 1);
  const [letter] = broker.letters;
  return [
    `${letter.topic}-${letter.partition}`,
    ...letter.headers.map(({ key, value }) => `${key}=${Buffer.from(value).toString("hex")}`),
  ];
}

const withoutErrorTexts = (lines: string[]) => lines.map((line) => line.replace(/^(kafka_dlt-exception-.*=).*/, "$1"));

test("a dead letter, and a dead letter of one of Spring Kafka's, are what Spring Kafka writes", async () => {
  const own = ["own=ff00"];
  const first = spring("write", own);
  expect(first).toHaveLength(12);
  expect(withoutErrorTexts(await ours(own))).toEqual(withoutErrorTexts(first));

  const again = first.slice(1);
  expect(withoutErrorTexts(await ours(again))).toEqual(withoutErrorTexts(spring("write", again)));
});

test("a Spring Kafka listener reads our headers", async () => {
  const [, ...headers] = await ours([]);
  expect(spring("read", headers)).toEqual([
    ...["orders", PARTITION, OFFSET, TIMESTAMP, "CreateTime", "billing"].map(String),
    ...["RangeError", "RangeError", "no stock", "RangeError: no stock"],
  ]);
});

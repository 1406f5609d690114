// Sending millions of records takes minutes on two cores. So the Java producer writes a few hundred batches, and a topic's
// log files are made of copies of those. The broker checks and indexes the files when the topic is created over them.
import { execFile } from "node:child_process";
import { closeSync, existsSync, linkSync, mkdirSync, openSync, readdirSync, readFileSync, writeSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import type { Broker } from "./broker.ts";
import { java } from "./native.ts";
import { whole } from "./report.ts";
import { countRecords, PARTITIONS, partitionsOf, withTopic } from "./topics.ts";
import { nameOfShape, recordsFile, type Shape } from "./values.ts";

interface Contents extends Shape {
  /** At least this many, shared evenly among the partitions. */
  records: number;
  partitions?: number;
  /** For the Java producer. */
  settings?: Record<string, string>;
}

/** Where a batch has these fields. Its CRC does not cover the base offset. */
const [BASE_OFFSET, LENGTH, RECORD_COUNT] = [0, 8, 57];
const SEED_BYTES = 16e6;
/** For `batch.size=0`, which costs a request for each record. */
const SEED_REQUESTS = 2000;
const SEGMENT_BYTES = 2 ** 30;

/** The topic is named for its contents, so that a later race finds it again. */
export async function filledTopic(broker: Broker, contents: Contents): Promise<string> {
  const { records, partitions = PARTITIONS } = contents;
  const name = `${nameOf(contents)}-${records}-in-${partitions}`;
  if (!existsSync(join(broker.logDirectory, `${name}-0`, "partition.metadata"))) {
    const startedAt = performance.now();
    const batches = await seedBatches(broker, contents);
    const [first, ...others] = partitionsOf(name, partitions).map(({ partition }) =>
      join(broker.logDirectory, `${name}-${partition}`),
    );
    writePartition(first, batches, records / partitions);
    // The partitions share their files, so that the system can keep a whole topic in its cache.
    for (const other of others) {
      mkdirSync(other, { recursive: true });
      for (const segment of readdirSync(first)) linkSync(join(first, segment), join(other, segment));
    }
    await broker.admin.createTopic({ name, partitions });
    // Or else the system would write it to disk during somebody's turn.
    await promisify(execFile)("sync");
    console.error(`Filled ${name} in ${whole((performance.now() - startedAt) / 1000)} s`);
  }
  const stored = await countRecords(broker, name, partitions);
  if (stored < records) throw new Error(`The broker has only ${stored} records in ${name}.`);
  return name;
}

function nameOf(contents: Contents): string {
  return [nameOfShape(contents), ...Object.entries(contents.settings ?? {}).flat()].join("-");
}

const seeds = new Map<string, Buffer[]>();

async function seedBatches(broker: Broker, contents: Contents): Promise<Buffer[]> {
  const name = nameOf(contents);
  if (!seeds.has(name)) {
    const batches = splitBatches(await writeSeed(broker, contents));
    // The first are small, until the producer has learnt how well the values compress. The last is not full.
    seeds.set(name, batches.slice(-batches.length / 3, -1));
  }
  return seeds.get(name);
}

/** Gives the log of a topic that the Java producer wrote. */
function writeSeed(broker: Broker, contents: Contents): Promise<Buffer> {
  const { valueBytes, settings } = contents;
  const count = settings?.["batch.size"] === "0" ? SEED_REQUESTS : Math.round(SEED_BYTES / valueBytes);
  const pairs = Object.entries({ "bootstrap.servers": broker.cluster.bootstrapServers, ...settings });
  return withTopic(broker, { partitions: 1 }, async (topic) => {
    const [program, ...flags] = await java("Seed");
    const args = [topic, recordsFile(contents), `${count}`, ...pairs.map((pair) => pair.join("="))];
    // So short a run gains nothing from the optimising compiler.
    await promisify(execFile)(program, ["-XX:TieredStopAtLevel=1", ...flags, ...args]);
    return readFileSync(join(broker.logDirectory, `${topic}-0`, segmentName(0)));
  });
}

function splitBatches(log: Buffer): Buffer[] {
  const batches = [];
  for (let at = 0; at < log.length; at += batches.at(-1).length) {
    batches.push(log.subarray(at, at + LENGTH + 4 + log.readInt32BE(at + LENGTH)));
  }
  return batches;
}

const segmentName = (offset: number) => `${String(offset).padStart(20, "0")}.log`;

function writePartition(directory: string, batches: Buffer[], records: number): void {
  mkdirSync(directory, { recursive: true });
  for (let offset = 0, next = 0; offset < records; ) {
    const file = openSync(join(directory, segmentName(offset)), "w");
    for (let bytes = 0; offset < records && bytes < SEGMENT_BYTES; next++) {
      const batch = batches[next % batches.length];
      batch.writeBigInt64BE(BigInt(offset), BASE_OFFSET);
      bytes += writeSync(file, batch);
      offset += batch.readInt32BE(RECORD_COUNT);
    }
    closeSync(file);
  }
}

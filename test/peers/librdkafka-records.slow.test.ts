import { execFileSync } from "node:child_process";
import { afterAll, beforeAll, expect, test } from "vitest";
import { startCluster } from "../../tools/kafka/index.ts";
import { Admin } from "../support/admin.ts";
import { numbered, take, testConsumer, valuesOf } from "../support/consumers.ts";
import { requireKcat } from "./members.ts";

let cluster;
let admin;

beforeAll(async () => {
  requireKcat();
  cluster = await startCluster();
  admin = new Admin(cluster.bootstrapServers);
});

afterAll(async () => {
  admin?.close();
  await cluster?.stop();
});

// librdkafka writes snappy as one raw block, where Java frames it.
test.each(["gzip", "snappy", "lz4", "zstd"])("we read what librdkafka wrote with %s", async (codec) => {
  const topic = await admin.createTopic();
  const lines = numbered(3000, "the quick brown fox jumps over the lazy dog ");
  const args = [
    "-b",
    cluster.bootstrapServers,
    "-P",
    "-t",
    topic,
    "-X",
    `compression.codec=${codec}`,
    "-X",
    "linger.ms=200",
    "-H",
    "h=1",
  ];
  execFileSync("kcat", args, { input: `${lines.join("\n")}\n` });
  const consumer = testConsumer(cluster.bootstrapServers);
  consumer.assign([{ topic, partition: 0 }]);
  const records = await take(consumer, lines.length);
  expect(valuesOf(records)).toEqual(lines);
  expect(records[0].headers).toEqual([{ key: "h", value: Uint8Array.of(0x31) }]);
  expect(consumer.metrics().bytes.total).toBeLessThan(lines.join("").length / 2);
});

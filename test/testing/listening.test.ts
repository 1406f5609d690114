import { existsSync } from "node:fs";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { KafkaProducer } from "../../src/index.ts";
import { runCli, startCli } from "../cli/process.ts";
import { scratch } from "../debug/support.ts";
import { startExample } from "../examples/process.ts";
import { batch } from "../support/batches.ts";
import { requestFrame } from "../support/frames.ts";
import { mutationsOf, SEEDED } from "../support/properties.ts";
import { scene, timedScene } from "./support.ts";
import { Wire } from "./wire.ts";

function connect(address: string) {
  const wire = new Wire(address);
  onTestFinished(() => wire.close());
  return wire;
}

test("each broker has a port on loopback, and clients with and without sockets see one cluster", async () => {
  const { kafka, producer, values } = scene({ brokers: 3, topics: { orders: 3 } });
  const servers = await kafka.listen();
  expect(servers).toMatch(/^127\.0\.0\.1:\d+(,127\.0\.0\.1:\d+){2}$/);
  expect(await kafka.listen()).toBe(servers);
  const overTcp = producer({ "bootstrap.servers": servers, transport: undefined });
  await overTcp.send([0, 1, 2].map((partition) => ({ topic: "orders", partition, value: "tcp" })));
  await producer().send({ topic: "orders", partition: 2, value: "memory" });
  expect(values()).toEqual(["tcp", "tcp", "tcp", "memory"]);

  const second = servers.split(",")[1];
  kafka.stopBroker(2);
  expect(await connect(second).send("Metadata", {})).toBe("disconnected");
  kafka.startBroker(2);
  expect((await connect(second).send("Metadata", {})).brokers).toHaveLength(3);
});

test("a port that is taken is an error, after which it can listen elsewhere", async () => {
  const port = Number((await scene().kafka.listen()).split(":")[1]);
  const { kafka } = scene();
  await expect(kafka.listen({ port })).rejects.toThrow(`Cannot listen on 127.0.0.1:${port}`);
  const address = await kafka.listen({ advertisedHost: "kafka.invalid" });
  expect((await connect(address).send("Metadata", {})).brokers[0].host).toBe("kafka.invalid");
});

const metadata = requestFrame("Metadata", 12, { topics: [{ name: "orders" }] });
const withInt16 = (frame: Buffer, at: number, value: number) =>
  Buffer.concat([frame.subarray(0, at), Buffer.of(value >> 8, value), frame.subarray(at + 2)]);

test.each([
  ["a negative size", Buffer.from("ffffffff", "hex"), /size is not from 0 to 104857600/],
  ["HTTP", Buffer.from("GET / HTTP/1.1\r\n\r\n"), /another protocol/],
  ["an empty frame", Buffer.alloc(4), /Malformed request header/],
  ["an unknown API", withInt16(metadata, 4, 999), /key 999 is not served/],
  ["an unknown version", withInt16(metadata, 6, 99), /Metadata has versions 0 to 13, not 99/],
  ["a short body", withInt16(metadata.subarray(0, 24), 2, 20), /Malformed Metadata request v12 at byte \d+, in topics/],
])("%s closes only its own connection, and the log says why", async (_, bytes, reason) => {
  const { kafka, warnings } = scene();
  const address = await kafka.listen();
  const [good, bad] = [connect(address), connect(address)];
  await good.send("Metadata", {});
  expect(await bad.exchange(bytes)).toBeUndefined();
  expect(warnings).toEqual([expect.stringMatching(reason)]);
  expect((await good.send("Metadata", {})).brokers).toHaveLength(1);
});

test("an ApiVersions request from the future is answered in version 0", async () => {
  const response = await scene()
    .wire()
    .exchange(withInt16(requestFrame("ApiVersions", 3, {}), 6, 99));
  expect(Buffer.from(response).toString("hex")).toBe("00000001" + "0023" + "00000001" + "001200000005");
});

test("a damaged request is answered or called malformed, and never harms the log", async () => {
  const { kafka, clock, wire, warnings } = timedScene();
  kafka.moveCoordinator("g", 1);
  const topic = { name: "orders", topic: "orders", partitions: [{}] };
  const frames = [
    requestFrame("Produce", 9, {
      acks: 1,
      topicData: [{ name: "orders", partitionData: [{ records: batch([{ value: "a", timestamp: 1 }]) }] }],
    }),
    requestFrame("Fetch", 12, { sessionEpoch: 0, topics: [topic] }),
    requestFrame("ListOffsets", 7, { topics: [topic] }),
    requestFrame("OffsetCommit", 8, { groupId: "g", topics: [topic] }),
    requestFrame("CreateTopics", 7, { topics: [{ name: "t", numPartitions: 1, replicationFactor: 1 }] }),
    requestFrame("ConsumerGroupHeartbeat", 1, {
      groupId: "g",
      memberId: "m",
      rebalanceTimeoutMs: 1,
      subscribedTopicRegex: "o.*",
      topicPartitions: [],
    }),
  ];
  const property = fc.asyncProperty(
    fc.oneof(...frames.map((frame) => mutationsOf(frame.subarray(4)))),
    async (damaged) => {
      const connection = wire();
      const size = Buffer.alloc(4);
      size.writeInt32BE(damaged.length);
      await clock.until(connection.write(Buffer.concat([size, damaged])));
      await clock.advance(0);
      connection.close();
    },
  );
  await fc.assert(property, { ...SEEDED, numRuns: 600 });
  expect(warnings.length).toBeGreaterThan(100);
  expect(warnings.filter((warning) => !/Malformed|not served|has versions/.test(warning))).toEqual([]);
  expect(new Set(kafka.records("orders").map(({ value }) => value.join()))).toEqual(new Set(["97"]));
});

test("kafka-wire broker serves its topics, records its clients, and ends at SIGTERM", async () => {
  const file = scratch("broker.pcapng");
  const flags = ["--listen", "0", "--brokers", "2", "--topic", "orders:3", "--broker-config", "message.max.bytes=200"];
  const broker = startCli(["broker", ...flags, "--capture", file]);
  const producer = new KafkaProducer({ "bootstrap.servers": await broker.listening() });
  await producer.send({ topic: "orders", partition: 2, value: "created" });
  await expect(producer.send({ topic: "orders", value: "x".repeat(200) })).rejects.toMatchObject({
    code: "MESSAGE_TOO_LARGE",
  });
  broker.child.kill("SIGTERM");
  expect(await broker.exited).toMatchObject({ exitCode: 0, stderr: expect.stringMatching(/^listening on \S+,\S+\n$/) });
  await producer.close();
  expect((await runCli(["decode", file])).stdout.toString()).toMatch(/Produce.*MESSAGE_TOO_LARGE/);
});

test("kafka-wire broker refuses a misspelt config, and touches no file", async () => {
  const file = scratch("refused.pcapng");
  const { stderr, exitCode } = await runCli([
    "broker",
    "--listen",
    "0",
    "--broker-config",
    "num.partition=3",
    "--capture",
    file,
  ]);
  expect([exitCode, existsSync(file), stderr]).toEqual([
    1,
    false,
    expect.stringContaining('Did you mean "num.partitions"'),
  ]);
});

test("with no Docker and no Java, the demo runs on the in-memory Kafka, and says so", async () => {
  const env = {
    PATH: scratch("no-programs"),
    KAFKA_WIRE_CLUSTER: "",
    NODE_OPTIONS: `--import=${new URL("no-docker.mjs", import.meta.url)}`,
  };
  const { stdout, stderr, exitCode } = await startExample("demo.ts", [], env).exited;
  expect({ stderr, exitCode }).toEqual({ stderr: "", exitCode: 0 });
  expect(stdout).toMatch(/not real Kafka.*\nThe in-memory Kafka is up on 127\.0\.0\.1:\d+\..*Deleted the topic/s);
});

// Other clients, with no client of ours in between.
import { createRequire } from "node:module";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { runTool } from "../../tools/kafka/index.ts";
import { installPeers, javaMember, kafkajsMember, kcatMember, requireKcat } from "../peers/members.ts";
import { run } from "../runtimes/programs.ts";
import { numbered } from "../support/consumers.ts";
import { clusterInfoOf } from "./cluster.ts";
import { scene } from "./support.ts";

const WAIT = { timeout: 120_000 };

beforeAll(() => {
  requireKcat();
  installPeers();
});

async function threeBrokers(topics = {}) {
  const made = scene({ brokers: 3, topics });
  const cluster = await clusterInfoOf(made.kafka);
  const java = async (tool, flags: string, input?: string) => {
    const { stdout, stderr, exitCode } = await runTool(cluster, tool, flags.split(" "), input);
    expect(exitCode, stderr).toBe(0);
    return stdout.toString();
  };
  return { ...made, cluster, java };
}

test("Java's tools create, configure, write, read, reset and delete", async () => {
  const { kafka, java, values, warnings } = await threeBrokers();
  await java("topics", "--create --topic orders --partitions 2 --replication-factor 3");
  await java("configs", "--alter --entity-type topics --entity-name orders --add-config retention.ms=5000");
  expect(await java("topics", "--describe --topic orders")).toMatch(
    /PartitionCount: 2\tReplicationFactor: 3.*retention.ms=5000/,
  );
  await java(
    "console-producer",
    "--topic orders --compression-codec zstd --reader-property parse.key=true",
    "a\tcreated\na\tpaid\n",
  );
  expect(values()).toEqual(["created", "paid"]);
  const [{ partition }] = kafka.records("orders");
  for (const protocol of ["classic", "consumer"]) {
    const flags = `--topic orders --from-beginning --max-messages 2 --group ${protocol} --command-property group.protocol=${protocol}`;
    expect(await java("console-consumer", flags)).toBe("created\npaid\n");
    expect(kafka.committed(protocol)).toContainEqual({ topic: "orders", partition, offset: 2n });
  }
  expect(await java("get-offsets", "--topic orders")).toContain(`orders:${partition}:2`);
  expect(await java("consumer-groups", "--describe --all-groups")).toMatch(
    /^classic +orders +\d +2 +2 +0 .*^consumer +orders +\d +2 +2 +0 /ms,
  );
  await java("consumer-groups", "--group classic --reset-offsets --to-earliest --all-topics --execute");
  expect(kafka.committed("classic").map(({ offset }) => offset)).toEqual([0n, 0n]);
  await java("topics", "--delete --topic orders");
  expect([await java("topics", "--list"), kafka.committed("consumer"), warnings]).toEqual([
    "__consumer_offsets\n",
    [],
    [],
  ]);
});

test("Java's producer commits transactions", async () => {
  const { java, values } = await threeBrokers({ orders: 3 });
  await java(
    "producer-perf-test",
    "--topic orders --num-records 300 --record-size 10 --throughput 300 --transaction-duration-ms 100",
  );
  expect(values()).toHaveLength(300);
});

test.each(["gzip", "snappy", "lz4", "zstd"])("kcat writes %s in a transaction, and reads it back", async (codec) => {
  const { kafka, cluster, values, warnings } = await threeBrokers({ orders: 1 });
  const kcat = (flags: string, input = "") => {
    const running = run("kcat", ["-b", cluster.bootstrapServers, "-t", "orders", ...flags.split(" ")]);
    running.child.stdin.end(input);
    return running;
  };
  const lines = numbered(100, "a line that repeats ");
  await kcat(`-P -z ${codec} -X transactional.id=one -X linger.ms=1000`, `${lines.join("\n")}\n`);
  expect(values()).toEqual(lines);
  const batches = [...kafka.server.model.topics.partition({ name: "orders" }, 0).log.batches()];
  expect(batches.map((batch) => batch.codec)).toContain(["gzip", "snappy", "lz4", "zstd"].indexOf(codec) + 1);
  expect([(await kcat("-C -e -q")).stdout, warnings]).toEqual([`${lines.join("\n")}\n`, []]);
});

test("kafkajs administers, and consumes, transforms and produces in a transaction", async () => {
  const { kafka, cluster, values, warnings } = await threeBrokers();
  const { Kafka, logLevel } = createRequire(new URL("../peers/", import.meta.url))("kafkajs");
  const client = new Kafka({ brokers: cluster.bootstrapServers.split(","), logLevel: logLevel.NOTHING });
  const [admin, producer] = [
    client.admin(),
    client.producer({ transactionalId: "one", idempotent: true, maxInFlightRequests: 1 }),
  ];
  for (const each of [admin, producer]) {
    onTestFinished(() => each.disconnect());
    await each.connect();
  }
  await admin.createTopics({ topics: [{ topic: "orders" }] });
  for (const [end, offset] of [
    ["commit", "1"],
    ["abort", "2"],
  ]) {
    const transaction = await producer.transaction();
    await transaction.send({ topic: "orders", messages: [{ value: end }] });
    await transaction.sendOffsets({
      consumerGroupId: "billing",
      topics: [{ topic: "orders", partitions: [{ partition: 0, offset }] }],
    });
    await transaction[end]();
  }
  expect([values(), kafka.committed("billing")]).toEqual([["commit"], [{ topic: "orders", partition: 0, offset: 1n }]]);
  expect(await admin.fetchTopicOffsets("orders")).toMatchObject([{ low: "0", high: "4" }]);
  expect((await admin.listGroups()).groups).toMatchObject([{ groupId: "billing" }]);
  expect(warnings).toEqual([]);
});

test("Java and kcat share a group, kafkajs has its own, and all read on when a broker stops", async () => {
  const { kafka, cluster } = await threeBrokers({ orders: 6 });
  const members = [
    javaMember(cluster, "billing", "orders", "range"),
    kcatMember(cluster, "billing", "orders", "range"),
  ];
  const alone = await kafkajsMember(cluster, "shipping", "orders");
  await expect.poll(() => members.map(({ held }) => held.size), WAIT).toEqual([3, 3]);
  const partitions = [0, 1, 2, 3, 4, 5];
  for (const offset of [0, 1]) {
    kafka.write(
      "orders",
      partitions.map((partition) => ({ partition, value: "a" })),
    );
    const expected = expect.arrayContaining(partitions.map((partition) => `${partition} ${offset}`));
    await expect.poll(() => [members.flatMap(({ read }) => read), alone.read], WAIT).toEqual([expected, expected]);
    kafka.stopBroker(2);
  }
});

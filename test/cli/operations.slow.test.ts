import { readFileSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { AdminClient, KafkaShareConsumer } from "../../src/index.ts";
import { apis } from "../../src/protocol/index.ts";
import { silentLogger, uniqueName } from "../support/admin.ts";
import { batch } from "../support/batches.ts";
import { take, testConsumer, valuesOf } from "../support/consumers.ts";
import { testProducer } from "../support/producers.ts";
import { fillTopic } from "./groups-run.ts";
import { objectsIn, runHere, type TextResult } from "./in-process.ts";
import { useJavaTools } from "./java-tools.ts";
import { runCli } from "./process.ts";
import { tempFile } from "./tool-file.ts";
import { admin, cluster, useCluster } from "./use-cluster.ts";

const CLASSES = {
  transactions: "TransactionsCommand",
  "reassign-partitions": "reassign.ReassignPartitionsCommand",
  "leader-election": "LeaderElectionCommand",
  "log-dirs": "LogDirsCommand",
  "share-groups": "consumer.group.ShareGroupCommand",
  "share-consume": "consumer.ConsoleShareConsumer",
};

useCluster({
  brokers: 3,
  logDirs: 2,
  // Without this check, a broker behaves as before Kafka 3.6, and a transaction can be made to hang.
  properties: { "transaction.partition.verification.enable": false, "auto.leader.rebalance.enable": false },
});
const runJava = useJavaTools();
let client: AdminClient;
let ids: number[];
beforeAll(() => {
  client = new AdminClient({ "bootstrap.servers": cluster.bootstrapServers });
  ids = cluster.brokers.map(({ id }) => id);
});
afterAll(() => client.close());

const argsOf = (line: string) => {
  const [tool, ...rest] = line.split(" ");
  return [tool, "--bootstrap-server", cluster.bootstrapServers, ...rest];
};
const ours = (line: string) => runHere(argsOf(line));
const json = async (line: string) => objectsIn(await ours(`${line} --json`));
const java = (line: string) => {
  const [tool, ...args] = argsOf(line);
  return runJava(CLASSES[tool], args);
};
const until = (check: () => Promise<unknown>) => vi.waitFor(check, { timeout: 60_000, interval: 200 });
const jsonFile = (value: object) => tempFile(JSON.stringify(value));

/** For where Kafka's tool prints in the order of a HashMap. */
const sorted = (text: string) => text.split("\n").sort().join("\n");

function expectSame(wire: TextResult, kafka: TextResult, normal = (text: string) => text): string {
  expect([normal(wire.stdout), wire.exitCode], wire.stderr + kafka.stderr).toEqual([normal(kafka.stdout), 0]);
  expect(kafka.exitCode, kafka.stderr).toBe(0);
  return wire.stdout;
}
const same = async (line: string, normal?: (text: string) => string) =>
  expectSame(await ours(line), await java(line), normal);

/** Each tool makes the change to its own twin, whose name ends with "-java" or "-wire". */
async function sameChange(lineFor: (twin: string) => string, normal = (text: string) => text) {
  const kafka = await java(lineFor("java"));
  return expectSame(await ours(lineFor("wire")), kafka, (text) => normal(text.replaceAll("-java", "-wire")));
}

async function expectRefused(line: string, message: string) {
  expect(await ours(line)).toMatchObject({ stderr: expect.stringContaining(message), exitCode: 1 });
}

describe("transactions", () => {
  const findings = async (topic: string) =>
    (await json(`doctor --timeout 30000 --topic ${topic}`)).filter(({ check }) => check === "transactions");

  async function begin(id: string, topic: string) {
    const producer = testProducer(cluster.bootstrapServers, {
      "transactional.id": id,
      "transaction.timeout.ms": 600_000,
    });
    await producer.initTransactions();
    producer.beginTransaction();
    await producer.send({ topic, partition: 0, value: "open" });
    return producer;
  }

  test("an open transaction is listed, described, named by doctor, kept from abort, and terminated", async () => {
    const [topic, id] = [await admin.createTopic({ replicas: [ids] }), uniqueName("open")];
    const producer = await begin(id, topic);
    await begin(`${id}-2`, topic);
    const partition = `--topic ${topic} --partition 0`;

    const list = `transactions list --transactional-id-pattern ${id}.*`;
    expect(await same(list, sorted)).toContain("Ongoing");
    expect(await same(`${list} --duration-filter 600000`)).not.toContain(id);
    const anyDuration = (text: string) => text.replace(/\t\d+ *(?=\t[^\t]*\t\n)/, "\t");
    expect(await same(`transactions describe --transactional-id ${id}`, anyDuration)).toContain(`${topic}-0`);
    await same(`transactions describe-producers ${partition}`, sorted);
    await same(`transactions describe-producers ${partition} --broker-id ${ids[1]}`, sorted);
    expect(await same(`transactions find-hanging --topic ${topic} --max-transaction-timeout 0`)).not.toContain(topic);
    expect(await findings(topic)).toMatchObject([
      { message: expect.stringMatching(`^The transaction of "${id}" .* consumers of ${topic}-0 at offset 0`) },
    ]);

    await expectRefused(`transactions abort ${partition} --start-offset 0`, `its coordinator knows it as "${id}"`);
    await expectRefused(`transactions abort ${partition} --start-offset 7`, "Those that are open start at");
    await expectRefused(`transactions describe-producers --topic ${topic} --partition 1`, "last partition is 0");
    await expectRefused(`transactions forceTerminateTransaction --transactionalId ${id}x`, "NOT_FOUND");
    await sameChange(
      (twin) => `transactions forceTerminateTransaction --transactionalId ${id}${twin === "java" ? "-2" : ""}`,
    );
    await expect(producer.commitTransaction()).rejects.toThrow();
    await until(async () => expect(await findings(topic)).toMatchObject([{ status: "ok" }]));
    expect(await same(`transactions describe --transactional-id ${id}`)).toContain("None");
  });

  test("abort --force aborts a live transaction in one partition", async () => {
    const topic = await admin.createTopic({ replicas: [ids] });
    await begin(uniqueName("forced"), topic);
    const partition = `--topic ${topic} --partition 0`;
    expect(await json(`transactions abort ${partition} --start-offset 0 --force`)).toMatchObject([{ aborted: true }]);
    expect(await json(`transactions describe-producers ${partition}`)).toMatchObject([
      { currentTransactionStartOffset: null },
    ]);
  });

  test("a hanging transaction is found and aborted, and consumers then go on", async () => {
    const topic = await admin.createTopic({ replicas: [ids, ids, ids] });
    const timestamp = Date.now() - 20.2 * 60_000;
    // Transactional records that no coordinator hears of. From version 12 on, Produce would tell it.
    const partitionData = [0, 1, 2].map((index) => {
      const transaction = { producerId: 9002n, producerEpoch: 0, baseSequence: 0 };
      return { index, records: batch([{ value: "lost", timestamp }], { transaction }) };
    });
    const body = { transactionalId: "lost", acks: -1, timeoutMs: 30_000, topicData: [{ name: topic, partitionData }] };
    const answer = await admin.cluster.network.send(cluster.info.brokers[0], apis.Produce, body, { maxVersion: 11 });
    expect(answer.responses[0].partitionResponses.map(({ errorCode }) => errorCode)).toEqual([0, 0, 0]);
    for (const partition of [0, 1, 2]) await admin.produce(topic, partition, ["after"]);

    const find = `transactions find-hanging --topic ${topic}`;
    expect(await same(find, sorted)).toContain("9002");
    expect((await same(`${find} --partition 1`)).match(/9002/g)).toHaveLength(1);
    expect(await same(`transactions find-hanging --broker-id ${ids[2]}`, sorted)).toContain("9002");
    expect(await same(`${find} --max-transaction-timeout 60`)).not.toContain(topic);
    expect(await json("transactions find-hanging")).toMatchObject(
      [0, 1, 2].map((partition) => ({ topic, partition, currentTransactionStartOffset: "0" })),
    );
    const found = await findings(topic);
    expect(found.map(({ status }) => status)).toEqual(["problem", "problem", "problem"]);

    const advised = /kafka-wire (transactions abort .*?)\. /.exec(
      found.find(({ fix }) => fix.includes("--partition 0")).fix,
    );
    expectSame(
      await ours(advised[1]),
      await java(`transactions abort --topic ${topic} --partition 1 --start-offset 0`),
    );
    const byProducer = "--producer-id 9002 --producer-epoch 0 --coordinator-epoch -1";
    expect(await json(`transactions abort --topic ${topic} --partition 2 ${byProducer}`)).toMatchObject([
      { aborted: true },
    ]);
    expect(await same(find)).not.toContain(topic);
    const consumer = testConsumer(cluster.bootstrapServers, { "auto.offset.reset": "earliest" });
    consumer.assign([0, 1, 2].map((partition) => ({ topic, partition })));
    expect(valuesOf(await take(consumer, 3)).map(String)).toEqual(["after", "after", "after"]);
  });
});

describe("replicas", () => {
  const twins = async (replicas: number[][]) => {
    const name = uniqueName("twin");
    for (const twin of ["java", "wire"]) await admin.createTopic({ name: `${name}-${twin}`, replicas });
    return name;
  };
  const planFlag = (topic: string, ...entries: object[]) =>
    `--reassignment-json-file ${jsonFile({ version: 1, partitions: entries.map((each, partition) => ({ topic, partition, ...each })) })}`;
  const dirsOf = async (brokerId: number) =>
    (await client.describeLogDirs([brokerId]))[0].logDirs.map(({ path }) => path);
  const dirOf = async (topic: string, brokerId: number) =>
    (await client.describeReplicaLogDirs([{ topic, partition: 0, brokerId }]))[0].currentLogDir;
  const anyDir = (text: string) => text.replace(/"\/[^"]*"/g, "DIR");
  const fill = async (topic: string) => {
    for (let n = 0; n < 8; n++) await admin.produce(topic, 0, ["x".repeat(900_000)]);
  };
  const untilDone = (flag: string) =>
    until(async () => {
      const states = await json(`reassign-partitions --verify --preserve-throttles ${flag}`);
      expect(new Set(states.map(({ status }) => status))).toEqual(new Set(["completed"]));
    });

  /** The throttles that are set on the topic and on each broker. */
  async function throttlesOf(name: string) {
    const brokers = ids.map((id) => ({ type: "broker", name: String(id) }) as const);
    return (await client.describeConfigs([{ type: "topic", name }, ...brokers])).flatMap(({ configs }, at) =>
      Object.entries(configs)
        .filter(([key, { source }]) => /throttled|io\.max\.bytes/.test(key) && /dynamic/i.test(source))
        .map(([key, { value }]) => `${at} ${key}=${value}`)
        .sort(),
    );
  }

  test("log-dirs", async () => {
    const topic = await admin.createTopic({ replicas: [ids.slice(0, 2)] });
    await admin.produce(topic, 0, ["a"]);
    const inOrder = (text: string) =>
      text.replace(/^\{.*/m, (line) => {
        const result = JSON.parse(line);
        for (const { logDirs } of result.brokers) logDirs.sort((a, b) => a.logDir.localeCompare(b.logDir));
        return JSON.stringify(result);
      });
    expect(await same(`log-dirs --describe --topic-list ${topic}`, inOrder)).toContain(`${topic}-0`);
    await same(`log-dirs --describe --topic-list ${topic} --broker-list ${ids[2]},${ids[1]}`, inOrder);
    const dirs = await json(`log-dirs --describe --broker-list ${ids[0]}`);
    expect(dirs).toMatchObject(Array(2).fill({ broker: ids[0], usableBytes: expect.stringMatching(/^\d+$/) }));
    expect(dirs.flatMap(({ replicas }) => replicas)).toContainEqual(
      expect.objectContaining({ topic, isFuture: false }),
    );
    await expectRefused("log-dirs --describe --broker-list 77", "Unknown broker id 77");
    await expectRefused(`log-dirs --describe --topic-list ${topic}x`, `Did you mean "${topic}"?`);
  });

  test("leader-election", async () => {
    const [a, b] = ids;
    const name = await twins(Array(3).fill([a, b]));
    // A new order of the same replicas changes the preferred leader, but not the leader.
    for (const topic of [`${name}-java`, `${name}-wire`])
      await client.alterPartitionReassignments([0, 1, 2].map((partition) => ({ topic, partition, replicas: [b, a] })));
    const elect = "leader-election --election-type PREFERRED";
    const first = (twin: string) => `${elect} --topic ${name}-${twin} --partition 0`;
    expect(await sameChange(first)).toMatch(/^Successfully completed/);
    const both = (twin: string) => ({
      partitions: [0, 1].map((partition) => ({ topic: `${name}-${twin}`, partition })),
    });
    expect(await sameChange((twin) => `${elect} --path-to-json-file ${jsonFile(both(twin))}`)).toMatch(
      /-1\nValid .*-0\n/,
    );
    await same(`leader-election --election-type unclean --topic ${name}-wire --partition 0`);
    await expectRefused(`${elect} --topic ${name}-wire --partition 9`, `for partition: ${name}-wire-9`);
    const elected = { topic: `${name}-wire`, partition: 2, elected: true, error: null };
    expect(await json(`${elect} --all-topic-partitions`)).toContainEqual(elected);
    expect((await admin.describe(`${name}-wire`)).map(({ leaderId }) => leaderId)).toEqual([b, b, b]);
  });

  test("a generated plan has the form of Kafka's, and a bad plan changes nothing", async () => {
    const topic = await admin.createTopic({ replicas: Array(6).fill(ids.slice(0, 2)) });
    const generate = `reassign-partitions --generate --topics-to-move-json-file ${jsonFile({ topics: [{ topic }] })}`;
    // Kafka's proposal is random.
    await same(`${generate} --broker-list ${ids}`, (text) =>
      text.replace(/Proposed.*/s, (rest) => rest.replace(/\[\d,\d\]/g, "")),
    );
    const [{ current, proposed }] = await json(`${generate} --broker-list ${ids}`);
    expect(proposed.partitions.flatMap(({ replicas }) => replicas).sort()).toEqual(
      ids.flatMap((id) => Array(4).fill(id)),
    );

    const execute = "reassign-partitions --execute";
    await expectRefused(`${generate} --broker-list ${ids[0]}`, "has 2 replicas");
    await expectRefused(`${execute} ${planFlag(topic, { replicas: [77] })}`, "Unknown broker id 77");
    await expectRefused(`${execute} ${planFlag(topic, { replicas: [ids[2]], log_dirs: ["/nowhere"] })}`, "/nowhere");
    const fewer = planFlag(topic, { replicas: [ids[2]] });
    const strict = `${execute} ${fewer} --disallow-replication-factor-change --throttle 1024`;
    await expectRefused(strict, "INVALID_REPLICATION_FACTOR");
    expect(await throttlesOf(topic)).toEqual([]);
    expect(await same(`reassign-partitions --verify --preserve-throttles ${fewer}`)).toContain("rather than");

    const flag = `--reassignment-json-file ${jsonFile(proposed)}`;
    expect((await json(`${execute} --additional ${flag}`))[0]).toEqual({ rollback: current });
    await untilDone(flag);
  });

  test("a throttled move between brokers is listed, cancelled, sped up and verified", async () => {
    const [a, b, c] = ids;
    const name = await twins([
      [a, b],
      [a, b],
    ]);
    const runs = [];
    for (const [twin, run] of [["java", java] as const, ["wire", ours] as const]) {
      const topic = `${name}-${twin}`;
      await fill(topic);
      const flag = planFlag(topic, { replicas: [a, c] }, { replicas: [b, a] });
      const steps: unknown[] = [];
      const step = async (action: string) => {
        const { stdout, exitCode } = await run(`reassign-partitions ${action} ${flag}`);
        // Kafka's tool ends this line with no newline.
        const text = anyDir(stdout)
          .replaceAll(topic, "T")
          .replace(/(?<=moves are active\.)\n/, "");
        // In mid-move, Kafka's rollback plan has the old and the new replicas.
        const meant =
          twin === "java" ? text.replace(`[${a},${c},${b}],"log_dirs":[DIR,`, `[${a},${b}],"log_dirs":[`) : text;
        steps.push([action, exitCode === 0 ? meant : exitCode]);
        await until(async () => expect((await throttlesOf(topic)).length > 0).toBe(!text.includes("Clearing")));
        steps.push(await throttlesOf(topic));
      };
      await step("--execute --throttle 1024");
      expect(await same("reassign-partitions --list")).toContain(`adding: ${c}. removing: ${b}.`);
      await step("--execute");
      await step("--verify");
      // Cancelling another plan must not lift this one's throttle.
      await expect(ours(`reassign-partitions --cancel ${planFlag("other", { replicas: [a] })}`)).resolves.toMatchObject(
        {
          stderr: expect.stringContaining("the throttles stay"),
        },
      );
      await step("--cancel");
      expect(await same("reassign-partitions --list")).toContain("No partition");
      await step("--execute --throttle 1024");
      await step("--execute --additional --throttle 900000000");
      await untilDone(flag);
      await step("--verify");
      runs.push(steps);
    }
    expect(runs[1]).toEqual(runs[0]);
  });

  test("a throttled move between directories is cancelled, and then made", async () => {
    const [a, b] = ids;
    const name = await twins([[a]]);
    const runs = [];
    for (const [twin, run] of [["java", java] as const, ["wire", ours] as const]) {
      const topic = `${name}-${twin}`;
      await fill(topic);
      const from = await dirOf(topic, a);
      const to = (await dirsOf(a)).find((dir) => dir !== from);
      const [fresh] = await dirsOf(b);
      const flag = planFlag(topic, { replicas: [a], log_dirs: [to] });
      const steps: string[] = [];
      const step = async (action: string) => {
        const { stdout, stderr, exitCode } = await run(`reassign-partitions ${action}`);
        expect(exitCode, stdout + stderr).toBe(0);
        steps.push(
          stdout.replaceAll(topic, "T").replace(/\/[^\s"]*\w/g, (dir) => ({ [from]: "FROM", [to]: "TO" })[dir] ?? dir),
        );
      };
      await step(`--execute ${flag} --replica-alter-log-dirs-throttle 1024`);
      await step(`--verify ${flag}`);
      await step(`--cancel ${flag}`);
      await step(`--verify ${flag}`);
      const both = planFlag(topic, { replicas: [a, b], log_dirs: [to, fresh] });
      await step(`--execute ${both} --timeout 60000`);
      await untilDone(both);
      await step(`--verify ${both}`);
      expect([await dirOf(topic, a), await dirOf(topic, b)]).toEqual([to, fresh]);
      runs.push(steps);
    }
    expect(runs[1]).toEqual(runs[0]);
  });
});

describe("share groups", () => {
  const name = uniqueName("a-share-group");
  const topic = uniqueName("a-topic-of-jobs");
  /** The rows of this test's groups, whose columns are as wide as the longest name. */
  const own = (text: string) => sorted(text.replace(new RegExp(`^(?!GROUP|${name}).*\n`, "gm"), ""));
  const reset = (twin: string) => `share-groups --reset-offsets --group ${name}-${twin}`;

  test("offsets are reset, described and deleted", async () => {
    await fillTopic(admin, topic);
    await sameChange((twin) => `${reset(twin)} --topic ${topic} --to-earliest --execute`, sorted);
    for (const how of [
      "--all-topics --to-latest",
      `--topic ${topic}:0,1 --to-offset 7`,
      `--topic ${topic} --to-current --export`,
      `--topic ${topic}:0,1 --to-datetime 2024-01-31T09:33:00.000`,
    ])
      await same(`${reset("wire")} ${how} --dry-run`, sorted);
    await sameChange((twin) => `${reset(twin)} --from-file ${tempFile(`${topic},0,4\n`)} --execute`);
    const both = `share-groups --describe --group ${name}-java --group ${name}-wire`;
    for (const view of ["", " --offsets --verbose", " --state", " --state --verbose", " --members"])
      await same(both + view);
    expect(await json(`${both} --offsets`)).toMatchObject(
      ["4", "0", "0", "4", "0", "0"].map((startOffset) => ({ topic, startOffset })),
    );
    await same("share-groups --list", own);
    await same("share-groups --list --state empty", own);
    await sameChange((twin) => `share-groups --delete-offsets --group ${name}-${twin} --topic ${topic}`);
    expect(await same(both)).toContain("has no offset information");
    await sameChange((twin) => `share-groups --delete --group ${name}-${twin}`);
    await expectRefused(both, `There is no share group "${name}-java"`);
  });

  test("a group with members is described, and is neither reset nor deleted", async () => {
    const [jobs, group] = [await admin.createTopic({ partitions: 2 }), uniqueName("busy")];
    const member = new KafkaShareConsumer({
      "bootstrap.servers": cluster.bootstrapServers,
      "group.id": group,
      logger: silentLogger,
    });
    onTestFinished(() => member.close());
    member.subscribe([jobs]);
    void member.run(() => {});
    const describe = `share-groups --describe --group ${group}`;
    await until(async () => expect((await json(`${describe} --members`))[0].assignment).toHaveLength(2));
    for (const view of ["--members", "--members --verbose", "--state --verbose"]) await same(`${describe} ${view}`);
    await expectRefused(`share-groups --delete --group ${group}`, "GroupNotEmptyException");
    await expectRefused(`share-groups --delete-offsets --group ${group} --topic ${jobs}`, "NON_EMPTY_GROUP");
    await expectRefused(
      `share-groups --reset-offsets --group ${group} --topic ${jobs} --to-latest --execute`,
      "inactive",
    );
  });

  test("a consumer group is not deleted as a share group", async () => {
    const group = uniqueName("consumers");
    await client.alterConsumerGroupOffsets(group, [{ topic: await admin.createTopic(), partition: 0, offset: 0 }]);
    await expectRefused(`share-groups --delete --group ${group}`, "could not be deleted");
    expect(await client.listConsumerGroupOffsets(group)).toHaveLength(1);
  });

  test("share-consume prints, releases, rejects and accepts as Kafka's does", async () => {
    const jobs = await admin.createTopic();
    for (const value of ["abcd", "e", "fghi"]) await admin.produce(jobs, 0, [{ key: "k", value }]);
    const group = uniqueName("console");
    await sameChange(
      (twin) => `share-groups --reset-offsets --group ${group}-${twin} --topic ${jobs} --to-earliest --execute`,
    );
    const printed = ["offset", "delivery", "key"].map((what) => `--formatter-property print.${what}=true`).join(" ");
    const consume = async (flags: string) => {
      const line = (twin: string) => `share-consume --topic ${jobs} --group ${group}-${twin} ${printed} ${flags}`;
      const [wire, kafka] = await Promise.all([runCli(argsOf(line("wire"))), java(line("java"))]);
      return expectSame({ ...wire, stdout: String(wire.stdout) }, kafka);
    };
    await consume("--max-messages 3 --release --command-property max.poll.records=3");
    const integers = "--value-deserializer org.apache.kafka.common.serialization.IntegerDeserializer";
    expect(await consume(`--max-messages 3 --reject-message-on-error ${integers}`)).toContain(
      "Offset:2\tDelivery:2\tk",
    );
    await until(async () =>
      expect(await json(`share-groups --describe --group ${group}-wire`)).toMatchObject([{ lag: "0" }]),
    );
  });
});

test("the examples in docs/operations-commands.md", async () => {
  const page = readFileSync(new URL("../../docs/operations-commands.md", import.meta.url), "utf8");
  await admin.createTopic({ name: "orders", replicationFactor: 2 });
  await admin.produce(await admin.createTopic({ name: "jobs" }), 0, ["a job"]);
  const words = {
    "localhost:9092": cluster.bootstrapServers,
    "topics.json": jsonFile({ topics: [{ topic: "orders" }] }),
  };
  let last = "";
  for (const [, line, savesPlan] of page.replaceAll("\\\n", "").matchAll(/^kafka-wire (.*?)( \| jq .*)?$/gm)) {
    const { stdout, stderr, exitCode } = await runCli(line.split(/ +/).map((word) => words[word] ?? word));
    last = String(stdout);
    if (savesPlan) words["plan.json"] = jsonFile(JSON.parse(last).proposed);
    if (line.includes(" abort "))
      expect(stderr).toContain("Could not find any open transactions starting at offset 550");
    else expect(exitCode, stderr).toBe(0);
  }
  expect(last).toBe("a job\n");
});

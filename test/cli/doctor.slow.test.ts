import { expect, onTestFinished, test, vi } from "vitest";
import { OFFSETS_TOPIC } from "../../src/cluster/offsets-topic.ts";
import { apis } from "../../src/protocol/index.ts";
import { type ClusterOptions, runTool, startCluster } from "../../tools/kafka/index.ts";
import { startProxiedCluster } from "../../tools/kafka/proxied.ts";
import { Admin } from "../support/admin.ts";
import { testConsumer } from "../support/consumers.ts";
import { doctor, like } from "./doctor-run.ts";
import { startCli } from "./process.ts";
import { toolFile } from "./tool-file.ts";

async function start(options: ClusterOptions, starter = startCluster) {
  const cluster = await starter(options);
  const admin = new Admin(cluster.bootstrapServers);
  onTestFinished(() => {
    admin.close();
    return cluster.stop();
  });
  return { cluster, admin, servers: cluster.bootstrapServers };
}

/** What the doctor's word is checked against. */
function canCommit(servers: string, topic: string, groupId: string, timeoutMs: number): Promise<boolean> {
  return testConsumer(servers, { "group.id": groupId, "enable.auto.commit": false })
    .commitSync([{ topic, partition: 0, offset: 0 }], { timeoutMs })
    .then(
      () => true,
      () => false,
    );
}
const commits = (servers, topic, group = "g") => canCommit(servers, topic, group, 30_000);
const failsToCommit = async (servers, topic, group = "g") => !(await canCommit(servers, topic, group, 3000));

const until = (check: () => Promise<void>) => vi.waitFor(check, { timeout: 60_000, interval: 200 });

async function tool(cluster, name, args: string, input = "") {
  const { exitCode, stdout, stderr } = await runTool(cluster, name, args.split(" "), input);
  expect(exitCode, `${stdout}${stderr}`).toBe(0);
}

test("one broker with Kafka's default offsets.topic.replication.factor", async () => {
  const { admin, servers } = await start({ properties: { "offsets.topic.replication.factor": 3 } });
  expect((await doctor(servers, "--group", "g")).problems).toEqual(
    like(/^offsets-topic: .* cannot be created: .* is 3, .* has 1 broker.* Set offsets.topic.replication.factor=1 /),
  );
  expect(await failsToCommit(servers, await admin.createTopic())).toBe(true);
});

test("one broker with Kafka's default share.coordinator.state.topic.replication.factor", async () => {
  const { admin, servers } = await start({ properties: { "share.coordinator.state.topic.replication.factor": 3 } });
  const cause = "^share-groups: Share groups cannot work: .* is 3, .* has 1 broker";
  expect(await doctor(servers)).toMatchObject({ problems: [], warnings: like(`${cause}. None exists yet.`) });
  const flags = ["--topic", await admin.createTopic(), "--group", "workers"];
  startCli(["share-consume", "--bootstrap-server", servers, ...flags]);
  await until(async () =>
    expect((await doctor(servers)).problems).toEqual(like(`${cause}. "workers" gets no records`)),
  );
});

test("a name advertised that does not resolve, a SASL listener and a controller's port", async () => {
  const properties = {
    "inter.broker.listener.name": "PLAINTEXT",
    "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,INTERNAL:SASL_PLAINTEXT,CONTROLLER:PLAINTEXT",
    "sasl.enabled.mechanisms": "PLAIN",
    "listener.name.internal.plain.sasl.jaas.config":
      "org.apache.kafka.common.security.plain.PlainLoginModule required;",
  };
  const advertise = ({ port }) => {
    properties["advertised.listeners"] = `PLAINTEXT://kafka.invalid:${port}`;
    return port;
  };
  const { cluster, admin, servers } = await start({ properties, advertise, exposesEveryPort: true });
  expect((await doctor(servers)).problems).toEqual(
    like(`^listeners: Broker 1 advertises kafka.invalid.* Set advertised.listeners .* such as ${servers}, where`),
  );

  const resources = [{ resourceType: 4, resourceName: "1", configurationKeys: ["listeners"] }];
  const { results } = await admin.cluster.network.send(cluster.info.brokers[0], apis.DescribeConfigs, { resources });
  const [, controller] = /CONTROLLER:\/\/([^,]+)/.exec(results[0].configs[0].value);
  expect((await doctor(`${cluster.tools.servers},${controller},kafka.invalid:9092`)).problems).toEqual(
    like(/^sasl: .* requires SASL \(PLAIN\)/, /^versions: .* KRaft controller's listener/, /^dns: .*kafka.invalid/),
  );
});

test.each([
  ["4.4.0", true],
  ["3.9.1", true],
  ["2.8.2", false],
  ["2.1.1", false],
] as const)("min.insync.replicas above the replication factor, on %s", async (version, works) => {
  const { admin, servers } = await start({ version, properties: { "min.insync.replicas": 2 } });
  const before = await doctor(servers, "--group", "g");
  expect(before.problems).toEqual(works ? [] : like(/^offsets-topic: .* will take no commits/));
  expect(before.warnings).toEqual([]);
  // A topic made after the doctor's visit shows that the controller has caught up with anything that it asked for.
  const topic = await admin.createTopic();
  expect((await admin.cluster.metadata.load(null)).map(({ name }) => name)).toEqual([topic]);

  await admin.coordinatorOf("g");
  expect(await (works ? commits : failsToCommit)(servers, topic)).toBe(true);
  const after = await doctor(servers, "--group", "g");
  expect(after.problems).toEqual(works ? [] : like(/^offsets-topic: min.insync.replicas is 2, more than all/));
  expect(after.passed).toContainEqual(expect.stringMatching(/^coordinator: .* broker 1 .* and it answers/));
});

test("ACLs that keep a client from committing, or the doctor from looking", async () => {
  const { cluster, admin, servers } = await start({
    properties: {
      "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
      "allow.everyone.if.no.acl.found": true,
    },
  });
  const [topic, unreadable] = [await admin.createTopic(), await admin.createTopic()];
  expect(await commits(servers, topic)).toBe(true);
  const allow = "--add --allow-principal User:ANONYMOUS --operation";
  await tool(cluster, "acls", `${allow} Describe --group watched --topic ${unreadable}`);
  await tool(cluster, "acls", `--add --allow-principal User:other --group hidden --topic ${OFFSETS_TOPIC}`);
  await tool(cluster, "acls", `${allow} ClusterAction --cluster`);

  await until(async () => {
    const { problems, warnings, passed } = await doctor(servers, "--group", "g");
    expect([problems, warnings]).toEqual([[], like(/^offsets-topic: .* may not see it/)]);
    expect(passed).toContainEqual(expect.stringMatching(/^listeners: .* does not tell this client its id/));
  });
  expect(await commits(servers, topic)).toBe(true);
  for (const group of ["watched", "hidden"]) {
    expect((await doctor(servers, "--group", group)).problems).toEqual(
      like(`^coordinator: .* not read group "${group}"`),
    );
    expect(await failsToCommit(servers, topic, group)).toBe(true);
  }
  expect((await doctor(servers, "--group", "g", "--topic", unreadable)).problems).toEqual(
    like(/^topic: .* may not read/),
  );
  expect(await failsToCommit(servers, unreadable)).toBe(true);
});

test("three brokers, broken in one way after another", async () => {
  const properties = { "offsets.topic.replication.factor": 1 };
  const { cluster, admin, servers } = await start({ brokers: 3, properties }, startProxiedCluster);
  const [first, second] = cluster.brokers;
  const entry = `${first.host}:${first.port}`;
  const problems = async (...flags: string[]) => (await doctor(entry, ...flags)).problems;
  const SINGLE = /^offsets-topic: .* replication factor 1.* While any one broker is down/;

  expect(await problems()).toEqual(like(/^offsets-topic: .* does not exist yet.* replication factor 1 on 3 brokers/));
  const topic = await admin.createTopic({ replicas: [[1]] });
  expect(await commits(servers, topic)).toBe(true);
  await until(async () => expect(await problems()).toEqual(like(SINGLE)));

  let group = "g";
  while ((await admin.coordinatorOf(group)) !== second.id) group += "g!";
  const proxy = cluster.proxies[1];
  const cutOff = (cause: string) =>
    like(
      `^listeners: Broker 2 advertises 127.0.0.1:${proxy.port}.*${cause}.* Set advertised.listeners on broker 2`,
      /^offsets-topic: The leader of __consumer_offsets-\d cannot be reached/,
      SINGLE,
      /^coordinator: .* broker 2 .* cannot be reached/,
    );
  const leadTo = (port: number) => Object.assign(proxy, { brokerPort: port }).cut();

  leadTo(first.port);
  expect(await problems("--group", group)).toEqual(cutOff("where broker 1 answers"));
  expect(await failsToCommit(servers, topic, group)).toBe(true);

  // Only a cluster on ZooKeeper gets an id of its own here.
  const other = await startCluster({ version: "2.8.2" });
  try {
    leadTo(other.brokers[0].port);
    expect(await problems("--group", group)).toEqual(cutOff("where another cluster answers"));
    leadTo(second.port);
    expect((await doctor(`${entry},${other.bootstrapServers}`)).problems).toEqual(
      like(/^metadata: The bootstrap servers are in different clusters/, SINGLE),
    );
  } finally {
    await other.stop();
  }

  const endSilence = proxy.silence("kafka-wire-doctor");
  expect(await problems("--group", group)).toEqual(cutOff("was not answered"));
  endSilence();

  await second.stop();
  await until(async () =>
    expect(await problems("--group", group)).toEqual(
      like(
        /^offsets-topic: There is no leader for __consumer_offsets-\d.* on broker 2/,
        SINGLE,
        /^coordinator: There is no coordinator .* bring back broker 2/,
      ),
    ),
  );
  expect(await failsToCommit(servers, topic, group)).toBe(true);
  await second.start();

  // The doctor's advice, taken.
  const partitions = [0, 1, 2].map((partition) => ({ topic: OFFSETS_TOPIC, partition, replicas: [1, 2, 3] }));
  const plan = JSON.stringify({ version: 1, partitions });
  await tool(cluster, "reassign-partitions", `--execute --reassignment-json-file ${toolFile(cluster, plan)}`, plan);
  await tool(cluster, "configs", `--alter --topic ${OFFSETS_TOPIC} --add-config min.insync.replicas=2`);
  await until(async () =>
    expect(await doctor(servers, "--group", group)).toMatchObject({ problems: [], warnings: [] }),
  );

  proxy.close();
  expect(await problems()).toContainEqual(expect.stringMatching(/^listeners: Broker 2 .* refuses connections/));

  await second.stop();
  await until(async () =>
    expect(await problems()).toEqual(like(/^offsets-topic: Not every replica .* still work.* Bring broker 2 back/)),
  );
  expect(await commits(entry, topic, group)).toBe(true);

  await cluster.brokers[2].stop();
  await until(async () =>
    expect(await problems()).toEqual(like(/^offsets-topic: Too few replicas .*replicas=2.* Bring brokers 2, 3 back/)),
  );
  expect(await failsToCommit(entry, topic, group)).toBe(true);
});

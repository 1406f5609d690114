import { once } from "node:events";
import { createServer, type Socket } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { runChecks } from "../../src/cli/doctor/run-checks.ts";
import { Cluster } from "../../src/cluster/cluster.ts";
import { clientSettings } from "../../src/common/config/client-config.ts";
import { resolveSettings } from "../../src/common/config/settings.ts";
import { Context } from "../../src/common/context.ts";
import { errorCodes } from "../../src/protocol/error-codes.ts";
import { apis } from "../../src/protocol/index.ts";
import { freePort } from "../../tools/kafka/ports.ts";
import { silentLogger } from "../support/admin.ts";
import { TestCluster } from "../support/test-cluster.ts";
import { doctor, like } from "./doctor-run.ts";
import { runCli } from "./process.ts";

async function listen(onData: (socket: Socket) => void): Promise<string> {
  const port = await freePort();
  const server = createServer((socket) => socket.on("error", () => {}).on("data", () => onData(socket)));
  await once(server.listen(port, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return `127.0.0.1:${port}`;
}

test("each bootstrap server that is not Kafka is told apart from the others", async () => {
  const servers = [
    `127.0.0.1:${await freePort()}`,
    await listen((socket) => socket.end("HTTP/1.1 400 Bad Request\r\n\r\n")),
    await listen((socket) => socket.end(Buffer.from("15030300020250", "hex"))),
    await listen((socket) => socket.end()),
    await listen(() => {}),
  ];
  const { problems } = await doctor(servers.join(","), "--timeout", "2000");
  expect(problems).toEqual(
    like(
      /^tcp: .* refuses connections/,
      /^versions: .* speaks HTTP/,
      /^versions: .* speaks TLS/,
      /^versions: .* closed the connection.* no broker behind it/,
      /^versions: .* ApiVersions was not answered.* frozen broker/,
    ),
  );
});

test("the report has a line for each step, the fix and a count, and none of the settings' values", async () => {
  const address = `127.0.0.1:${await freePort()}`;
  const secret = ["security.protocol=PLAINTEXT", "sasl.jaas.config=password=hunter2"].flatMap((setting) => [
    "--command-property",
    setting,
  ]);
  const { stdout, stderr, exitCode } = await runCli(["doctor", "--bootstrap-server", address, ...secret]);
  expect([String(stdout), stderr, exitCode]).toEqual([
    `ok       dns            127.0.0.1 needs no lookup.
PROBLEM  tcp            ${address} refuses connections: nothing listens there.
                        Fix: Check the port, that the broker is running, and that a container's port is published.

1 problem found.
`,
    "",
    1,
  ]);
});

/** One healthy broker in memory, for faults that a real one will not show on demand. */
function scene() {
  const brokers = new TestCluster({ brokerConfigs: { "offsets.topic.num.partitions": 1 } });
  brokers.model.topics.autoCreate("__consumer_offsets");
  const edit = (api: string, change: (answer) => void) =>
    brokers.hook(api, async (_, usual) => {
      const answer = await usual();
      change(answer);
      return answer;
    });
  async function findings(overrides = {}) {
    const settings = resolveSettings(clientSettings, {
      "bootstrap.servers": "kafka.invalid:9092",
      "request.timeout.ms": 5000,
      logger: silentLogger,
    });
    const cluster = new Cluster(new Context(settings, brokers.platform), false);
    const context = { cluster, resolve: async () => ["192.0.2.1"], timeoutMs: 5000, groupId: "g", topics: [] };
    const all = [];
    const collect = async () => {
      for await (const each of runChecks({ ...context, groupProtocol: undefined, ...overrides })) all.push(...each);
    };
    await brokers.clock.until(collect());
    cluster.close();
    expect(brokers.openSockets).toEqual([]);
    return all.filter(({ status }) => status !== "ok").map((each) => `${each.status} ${each.check}: ${each.message}`);
  }
  return { brokers, edit, findings };
}

test("the scene is healthy until a test breaks it", async () => {
  expect(await scene().findings()).toEqual([]);
});

test("a name that does not resolve, and a lookup that never ends", async () => {
  const { brokers, findings } = scene();
  expect(await findings({ resolve: () => Promise.reject(new Error("ENOTFOUND")) })).toEqual([
    "problem dns: The name kafka.invalid does not resolve (ENOTFOUND).",
  ]);
  expect(await findings({ resolve: () => new Promise(() => {}) })).toEqual([
    "problem dns: The lookup of kafka.invalid got no answer in 5000 ms.",
  ]);
  expect(brokers.sockets).toEqual([]);
});

test("a firewall that drops packets", async () => {
  const { brokers, findings } = scene();
  brokers.accept = () => "ignore";
  expect(await findings()).toEqual(like(/^problem tcp: .* neither accepted nor refused a connection in 5000 ms/));
});

test("a remote broker that advertises localhost", async () => {
  const { brokers, edit, findings } = scene();
  edit("Metadata", (answer) => Object.assign(answer.brokers[0], { host: "localhost" }));
  edit("FindCoordinator", (answer) => Object.assign(answer, { host: "localhost" }));
  brokers.accept = ({ host }) => (host === "localhost" ? "refuse" : "accept");
  expect(await findings()).toEqual(
    like(
      /^problem listeners: Broker 1 advertises localhost:9092, which to a client means the client's own machine/,
      /^problem offsets-topic: The leader of __consumer_offsets-0 cannot be reached/,
      /^problem coordinator: .* cannot be reached/,
    ),
  );
});

test("versions that do not meet ours, or the group protocol that is asked for", async () => {
  const { brokers, findings } = scene();
  brokers.versions = { Fetch: [0, 3], OffsetCommit: null };
  expect(await findings()).toEqual(like(/^problem versions: .* no version of Fetch, OffsetCommit /));
  brokers.versions = { ConsumerGroupHeartbeat: null };
  expect(await findings()).toEqual([]);
  expect(await findings({ groupProtocol: "consumer" })).toEqual(like(/^problem versions: .* group.protocol=consumer/));
});

test("a broker that knows of no brokers", async () => {
  const { brokers, findings } = scene();
  brokers.handlers.Metadata = () => ({ brokers: [] });
  expect(await findings()).toEqual(like(/^problem metadata: .* knows of no brokers/));
});

test("a leader without the client's listener", async () => {
  const { edit, findings } = scene();
  edit("Metadata", ({ topics }) => {
    for (const partition of topics.flatMap(({ partitions = [] }) => partitions))
      Object.assign(partition, { errorCode: errorCodes.LISTENER_NOT_FOUND, leaderId: -1 });
  });
  expect(await findings({ groupId: undefined })).toEqual(like(/^problem offsets-topic: .* lacks the listener/));
});

test("a coordinator that loads for a moment is well, and one that never ends is not", async () => {
  const { brokers, findings } = scene();
  const loading = { groups: [{ errorCode: errorCodes.COORDINATOR_LOAD_IN_PROGRESS }] };
  const answers = [loading, loading, { groups: [{ groupState: "PreparingRebalance" }] }];
  brokers.handlers.DescribeGroups = () => answers.shift() ?? loading;
  expect(await findings()).toEqual(like(/^warning coordinator: The group is in PreparingRebalance/));
  expect(await findings()).toEqual(like(/^problem coordinator: .* does not serve .* COORDINATOR_LOAD_IN_PROGRESS/));
});

test("a broker that falls silent midway is a finding", async () => {
  const { brokers, findings } = scene();
  brokers.handlers.FindCoordinator = () => undefined;
  expect(await findings()).toContainEqual(expect.stringMatching(/^problem coordinator: No answer to FindCoordinator/));
});

test.each([
  { minutes: 10, isOwned: true, topics: ["orders"], status: "warning" },
  { minutes: 20, isOwned: true, topics: ["orders"], status: "problem" },
  { minutes: 10, isOwned: false, topics: ["orders"], status: "warning" },
  { minutes: 20, isOwned: false, topics: ["orders"], status: "problem" },
  { minutes: 20, isOwned: true, topics: [], status: "warning" },
  { minutes: 20, isOwned: false, topics: [], status: "warning" },
])("only a stuck transaction in a named topic is a problem: %j", async ({ minutes, isOwned, topics, status }) => {
  const { brokers, findings } = scene();
  brokers.model.topics.autoCreate("orders");
  const since = BigInt(brokers.clock.wallTime() - minutes * 60_000);
  const owner = { transactionalId: "job", producerId: 7n, transactionState: "Ongoing" };
  const times = { transactionTimeoutMs: 900_000, transactionStartTimeMs: since };
  const activeProducers = [{ producerId: 7n, lastTimestamp: since, currentTxnStartOffset: 3n }];
  brokers.hook("ListOffsets", async ({ body }, usual) => {
    const answer = await usual();
    const orders = answer.topics.find(({ name }) => name === "orders");
    if (orders) orders.partitions[0].offset = body.isolationLevel === 1 ? 3n : 9n;
    return answer;
  });
  brokers.hook("ApiVersions", async (_, usual) => {
    const answer = await usual();
    const added = [apis.DescribeProducers, apis.ListTransactions, apis.DescribeTransactions];
    return {
      ...answer,
      apiKeys: [...answer.apiKeys, ...added.map(({ key }) => ({ apiKey: key, minVersion: 0, maxVersion: 0 }))],
    };
  });
  Object.assign(brokers.handlers, {
    DescribeProducers: () => ({ topics: [{ name: "orders", partitions: [{ activeProducers }] }] }),
    ListTransactions: () => ({ transactionStates: isOwned ? [owner] : [] }),
    DescribeTransactions: () => ({
      transactionStates: isOwned ? [{ ...owner, ...times, topics: [{ topic: "orders", partitions: [0] }] }] : [],
    }),
  });
  const text = isOwned ? 'The transaction of "job"' : "A transaction of producer 7 may be hanging";
  expect(await findings({ topics })).toContainEqual(expect.stringContaining(`${status} transactions: ${text}`));
});

test("a transaction that stays open is named, and one that moves on is not", async () => {
  const { brokers, findings } = scene();
  brokers.model.topics.autoCreate("orders");
  let stable = () => 3n;
  brokers.hook("ListOffsets", async ({ body }, usual) => {
    const answer = await usual();
    const orders = answer.topics.find(({ name }) => name === "orders");
    if (orders) orders.partitions[0].offset = body.isolationLevel === 1 ? stable() : 9n;
    return answer;
  });
  expect(await findings()).toEqual([
    "warning transactions: A transaction is open. It blocks read_committed consumers of orders-0 at offset 3, while the log ends at 9.",
  ]);
  expect(await findings({ topics: ["__consumer_offsets"] })).toEqual([]);
  let next = 3n;
  stable = () => next++;
  expect(await findings()).toEqual([]);
});

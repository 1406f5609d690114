import { describe, expect, test } from "vitest";
import { errorCodes } from "../../src/protocol/error-codes.ts";
import { apis } from "../../src/protocol/index.ts";
import { failureOf, outcomesOf } from "./support.ts";
import { testAdmin } from "./test-admin.ts";

const partition = { topic: "t", partition: 0 };
const acl = { resourceType: "topic", resourceName: "t", principal: "User:reader", operation: "read" };
const directoryId = "0123456789abcdefghijkA";
const brokersAsked = (cluster, api) => cluster.requestsOf(api).map(({ brokerId }) => brokerId);

/** Changes what Metadata says of the controller, for which every broker of a KRaft cluster stands in. */
function nameController(cluster, controllerId: () => number) {
  cluster.hook("Metadata", async (_, usual) => ({ ...(await usual()), controllerId: controllerId() }));
}

/** Gives the group "g" a member. In KIP-848, a member chooses its own id. */
function join(cluster, memberId: string) {
  const [api, version] = [apis.ConsumerGroupHeartbeat, 1];
  const given = { groupId: "g", memberId, rebalanceTimeoutMs: 1000, subscribedTopicNames: [], topicPartitions: [] };
  const body = api.request.decode(api.request.encode(given, version), version);
  return cluster.serve({ api, version, body, brokerId: cluster.model.groups.partitionOf("g").leaderId, clientId: "c" });
}

/** Every call that changes something, by the API that makes the change. */
const CHANGES = {
  CreateTopics: (admin, options) => admin.createTopics([{ name: "new" }], options),
  CreatePartitions: (admin, options) => admin.createPartitions([{ name: "t", partitions: 2 }], options),
  DeleteTopics: (admin, options) => admin.deleteTopics(["t"], options),
  DeleteRecords: (admin, options) => admin.deleteRecords([{ ...partition, beforeOffset: 1 }], options),
  IncrementalAlterConfigs: (admin, options) =>
    admin.incrementalAlterConfigs([{ type: "topic", name: "t", set: { a: 1 } }], options),
  DeleteGroups: (admin, options) => admin.deleteConsumerGroups(["g"], options),
  LeaveGroup: (admin, options) => admin.removeMembersFromConsumerGroup("g", [{ memberId: "m" }], options),
  OffsetCommit: (admin, options) => admin.alterConsumerGroupOffsets("g", [{ ...partition, offset: 1 }], options),
  OffsetDelete: (admin, options) => admin.deleteConsumerGroupOffsets("g", [partition], options),
  CreateAcls: (admin, options) => admin.createAcls([acl], options),
  DeleteAcls: (admin, options) => admin.deleteAcls([acl], options),
  AlterPartitionReassignments: (admin, options) =>
    admin.alterPartitionReassignments([{ ...partition, replicas: null }], options),
  ElectLeaders: (admin, options) => admin.electLeaders("unclean", "all", options),
  AlterReplicaLogDirs: (admin, options) =>
    admin.alterReplicaLogDirs([{ ...partition, brokerId: 2, logDir: "/d" }], options),
  AlterShareGroupOffsets: (admin, options) =>
    admin.alterShareGroupOffsets("g", [{ ...partition, startOffset: 0 }], options),
  DeleteShareGroupOffsets: (admin, options) => admin.deleteShareGroupOffsets("g", ["t"], options),
  WriteTxnMarkers: (admin, options) =>
    admin.abortTransaction({ ...partition, producerId: 1, producerEpoch: 0, coordinatorEpoch: 0 }, options),
  InitProducerId: (admin, options) => admin.forceTerminateTransaction("id", options),
  AlterClientQuotas: (admin, options) => admin.alterClientQuotas([{ entity: { user: "u" }, delete: ["key"] }], options),
  AlterUserScramCredentials: (admin, options) =>
    admin.alterUserScramCredentials([{ user: "u", mechanism: "SCRAM-SHA-256", delete: true }], options),
  CreateDelegationToken: (admin, options) => admin.createDelegationToken(options),
  RenewDelegationToken: (admin, options) => admin.renewDelegationToken("AAAA", options),
  ExpireDelegationToken: (admin, options) => admin.expireDelegationToken("AAAA", options),
  UpdateFeatures: (admin, options) => admin.updateFeatures([{ feature: "f", maxVersionLevel: 1 }], options),
  AddRaftVoter: (admin, options) =>
    admin.addRaftVoter(3, directoryId, [{ listener: "C", host: "c.test", port: 1 }], options),
  RemoveRaftVoter: (admin, options) => admin.removeRaftVoter(3, directoryId, options),
  UnregisterBroker: (admin, options) => admin.unregisterBroker(3, options),
  UnregisterController: (admin, options) => admin.unregisterController(3, options),
};

const CALLS = {
  ...CHANGES,
  Metadata: (admin, options) => admin.listTopics(options),
  "Metadata, for the cluster": (admin, options) => admin.describeCluster(options),
  DescribeTopicPartitions: (admin, options) => admin.describeTopics(["t"], options),
  ListPartitionReassignments: (admin, options) => admin.listPartitionReassignments(options),
  ListOffsets: (admin, options) => admin.listOffsets([{ ...partition, timestamp: "latest" }], options),
  DescribeConfigs: (admin, options) => admin.describeConfigs([{ type: "topic", name: "t" }], options),
  ListGroups: (admin, options) => admin.listConsumerGroups(options),
  ConsumerGroupDescribe: (admin, options) => admin.describeConsumerGroups(["g"], options),
  "ConsumerGroupDescribe, to remove all": (admin, options) => admin.removeMembersFromConsumerGroup("g", "all", options),
  OffsetFetch: (admin, options) => admin.listConsumerGroupOffsets("g", options),
  DescribeAcls: (admin, options) => admin.describeAcls({}, options),
  DescribeLogDirs: (admin, options) => admin.describeLogDirs([2], options),
  ListConfigResources: (admin, options) => admin.listClientMetricsResources(options),
  DescribeGroups: (admin, options) => admin.describeClassicGroups(["g"], options),
  "ShareGroupDescribe, to delete": (admin, options) => admin.deleteShareGroups(["g"], options),
  DescribeShareGroupOffsets: (admin, options) => admin.listShareGroupOffsets("g", options),
  StreamsGroupDescribe: (admin, options) => admin.describeStreamsGroups(["g"], options),
  ListTransactions: (admin, options) => admin.listTransactions(options),
  DescribeTransactions: (admin, options) => admin.describeTransactions(["id"], options),
  DescribeProducers: (admin, options) => admin.describeProducers([partition], options),
  DescribeClientQuotas: (admin, options) => admin.describeClientQuotas({}, options),
  DescribeUserScramCredentials: (admin, options) => admin.describeUserScramCredentials(undefined, options),
  DescribeDelegationToken: (admin, options) => admin.describeDelegationToken(options),
  DescribeQuorum: (admin, options) => admin.describeMetadataQuorum(options),
};

describe.each(Object.entries(CALLS))("a call whose %s is never answered", (title, call) => {
  const [api] = title.split(",");
  function stalled() {
    const stage = testAdmin({ t: 1 });
    stage.handlers[api] = () => undefined;
    return stage;
  }

  test("is tried again, and times out at default.api.timeout.ms with the reason", async () => {
    const { admin, clock, cluster } = stalled();
    const error = await clock.until(failureOf(call(admin)));
    expect([error.code, error.retriable, clock.now()]).toEqual(["TIMEOUT", true, 60_000]);
    expect(error.message).toContain(api);
    expect(cluster.requestsOf(api).at(-1).time).toBeGreaterThan(30_000);
  });

  test("ends at its own timeout, or as its signal is aborted", async () => {
    const { admin, clock } = stalled();
    expect([(await clock.until(failureOf(call(admin, { timeoutMs: 500 })))).code, clock.now()]).toEqual([
      "TIMEOUT",
      500,
    ]);
    const controller = new AbortController();
    clock.after(100, () => controller.abort());
    const error = await clock.until(failureOf(call(admin, { signal: controller.signal })));
    expect([error.code, clock.now()]).toEqual(["ABORTED", 600]);
    expect(error.cause).toBe(controller.signal.reason);
  });

  test("is ended by close, which leaves no socket or timer", async () => {
    const { admin, clock, cluster } = stalled();
    const failure = failureOf(call(admin));
    await clock.until(admin.close(200));
    expect([(await failure).code, clock.now()]).toEqual(["CLOSED", 200]);
    expect((await failureOf(call(admin))).code).toBe("CLOSED");
    await clock.advance(cluster.latencyMs);
    expect([cluster.openSockets, clock.pendingTimers]).toEqual([[], 0]);
  });
});

test.each(Object.entries(CHANGES))("%s does not leave once its call has ended", async (api, call) => {
  const outcomes = new Set();
  // The call ends at each step on the way: connecting, looking up, and connecting to where the change is made.
  for (let timeoutMs = 0; timeoutMs < 15; timeoutMs++) {
    const { admin, clock, cluster, handlers } = testAdmin({ t: 1 });
    handlers[api] = () => undefined;
    await clock.until(failureOf(call(admin, { timeoutMs })));
    await clock.advance(1000);
    const arrivals = cluster.requestsOf(api).map(({ time }) => time);
    expect(arrivals.filter((time) => time > timeoutMs + cluster.latencyMs)).toEqual([]);
    outcomes.add(arrivals.length);
  }
  expect(outcomes).toEqual(new Set([0, 1]));
});

test("a signal that is aborted already opens no connection", async () => {
  const { admin, cluster } = testAdmin();
  for (const call of Object.values(CALLS))
    expect((await failureOf(call(admin, { signal: AbortSignal.abort() }))).code).toBe("ABORTED");
  expect(cluster.sockets).toEqual([]);
});

test("close lets a call under way finish, and waits no longer than that", async () => {
  const { admin, clock } = testAdmin({ t: 1 });
  const listing = admin.listTopics();
  await clock.until(admin[Symbol.asyncDispose]());
  expect(await listing).toMatchObject([{ name: "t" }]);
  expect(clock.now()).toBeLessThan(10);
});

test("a timeout names the broker that refuses connections", async () => {
  const { admin, clock, cluster } = testAdmin();
  cluster.accept = () => "refuse";
  const { message } = await clock.until(failureOf(admin.createTopics([{ name: "t" }], { timeoutMs: 5000 })));
  expect(message).toMatch(/Creating topics timed out after 5000 ms.*broker1.test:9092.*ECONNREFUSED/);
});

describe("retries", () => {
  test("follow the controller", async () => {
    const { admin, clock, cluster, kafka } = testAdmin();
    const fault = kafka.fail({ api: "CreateTopics", broker: 1, error: "NOT_CONTROLLER", times: Infinity });
    nameController(cluster, () => (fault.hits > 0 ? 2 : 1));
    expect(await clock.until(admin.createTopics([{ name: "t" }]))).toEqual([{ name: "t" }]);
    expect(brokersAsked(cluster, "CreateTopics")).toEqual([1, 2]);
  });

  test("wait for a controller to be elected", async () => {
    const { admin, clock, cluster } = testAdmin();
    nameController(cluster, () => (clock.now() < 3000 ? -1 : 2));
    await clock.until(admin.createTopics([{ name: "t" }]));
    expect(brokersAsked(cluster, "CreateTopics")).toEqual([2]);
  });

  test("follow the coordinator", async () => {
    const { admin, clock, cluster, kafka } = testAdmin({ t: 1 });
    kafka.moveCoordinator("g", 1);
    await clock.until(CHANGES.OffsetCommit(admin));
    cluster.hook("DeleteGroups", (_, usual) => {
      kafka.moveCoordinator("g", 2);
      return usual();
    });
    expect(await clock.until(admin.deleteConsumerGroups(["g"]))).toEqual([{ groupId: "g" }]);
    expect(brokersAsked(cluster, "DeleteGroups")).toEqual([1, 2]);
  });

  test.each([
    ["deleted, and then create it", () => {}, "fulfilled"],
    ["created by another client, and then fail", (kafka) => kafka.createTopic("t"), "rejected"],
  ])("wait for a topic that is being %s", async (_, meanwhile, status) => {
    const { admin, clock, cluster, kafka } = testAdmin();
    const unhook = cluster.hook("CreateTopics", (request) => {
      unhook();
      meanwhile(kafka);
      return cluster.refuse(request, "TOPIC_ALREADY_EXISTS");
    });
    expect(await clock.until(Promise.allSettled([admin.createTopics([{ name: "t" }])]))).toMatchObject([{ status }]);
    expect(cluster.requestsOf("CreateTopics")).toHaveLength(2);
  });

  test("repeat only what may yet succeed, and what never does times out alone", async () => {
    const { admin, clock, cluster, kafka } = testAdmin();
    const error = "THROTTLING_QUOTA_EXCEEDED";
    kafka.fail({ api: "CreateTopics", topic: "refused", error: "POLICY_VIOLATION", times: Infinity });
    kafka.fail({ api: "CreateTopics", topic: "late", error });
    kafka.fail({ api: "CreateTopics", topic: "never", error, times: Infinity });
    // A request meets one fault at most, so each topic goes alone.
    cluster.hook("CreateTopics", async (request, usual) => {
      const alone = (topic) => usual({ ...request, body: { ...request.body, topics: [topic] } });
      return { topics: (await Promise.all(request.body.topics.map(alone))).flatMap(({ topics }) => topics) };
    });
    const call = admin.createTopics(
      ["good", "refused", "late", "never"].map((name) => ({ name })),
      { timeoutMs: 5000 },
    );
    expect(await clock.until(outcomesOf(call))).toEqual([
      { name: "good" },
      "POLICY_VIOLATION",
      { name: "late" },
      "TIMEOUT",
    ]);
    expect((await failureOf(call)).results[3].reason.cause.code).toBe("THROTTLING_QUOTA_EXCEEDED");
    const asked = cluster.requestsOf("CreateTopics").map(({ body }) => body.topics.map(({ name }) => name).join());
    expect(asked.slice(0, 3)).toEqual(["good,refused,late,never", "late,never", "never"]);
    expect(asked.length).toBeLessThan(12);
  });

  test.each([
    ["lags", 300, 300, 700],
    ["never catches up", Infinity, 5000, 5100],
  ])("wait for a broker that %s, within bounds", async (_, knowsAt, from, to) => {
    const { admin, clock, cluster } = testAdmin();
    cluster.hook("Metadata", (request, usual) =>
      request.brokerId === 2 && clock.now() < knowsAt ? cluster.refuse(request, "UNKNOWN_TOPIC_OR_PARTITION") : usual(),
    );
    expect(await clock.until(admin.createTopics([{ name: "t" }]))).toEqual([{ name: "t" }]);
    expect(clock.now()).toSatisfy((now) => now >= from && now <= to);
  });
});

/** For each change: its error when it has been made already, and whether the call can know that beforehand. */
describe.each([
  ["CreateTopics", "TOPIC_ALREADY_EXISTS", true],
  ["CreatePartitions", "INVALID_PARTITIONS", true],
  ["DeleteTopics", "UNKNOWN_TOPIC_OR_PARTITION", true],
  ["DeleteGroups", "GROUP_ID_NOT_FOUND", false],
  ["LeaveGroup", "UNKNOWN_MEMBER_ID", false],
])("when a second %s finds nothing left to do", (api, code, isOfTopic) => {
  /** The first request takes effect, and `first` decides its answer. */
  async function play(first, { isDoneAlready = false } = {}) {
    const { admin, clock, cluster } = testAdmin({ t: 1 });
    await clock.until(CHANGES.OffsetCommit(admin));
    if (api === "LeaveGroup") expect(await join(cluster, "m")).toMatchObject({ errorCode: 0 });
    if (isDoneAlready) await clock.until(CHANGES[api](admin));
    cluster.requests.length = 0;
    const unhook = cluster.hook(api, async (request, usual) => {
      unhook();
      await usual();
      return first(request, cluster);
    });
    return clock.until(CHANGES[api](admin)).finally(() => expect(cluster.requestsOf(api)).toHaveLength(2));
  }
  const hangUp = ({ socket }) => socket.hangUp();
  const refusal = (error) => (request, cluster) => cluster.refuse(request, error);

  test.each([
    ["was cut off", hangUp],
    ["never came", () => {}],
    ["was that the broker had timed out", refusal("REQUEST_TIMED_OUT")],
  ])("the call succeeds if the first answer %s", async (_, first) => {
    expect(await play(first)).toHaveLength(1);
  });

  test("the call fails if the first was turned down", async () => {
    const turnedDown = refusal(isOfTopic ? "NOT_CONTROLLER" : "COORDINATOR_LOAD_IN_PROGRESS");
    expect(await outcomesOf(play(turnedDown))).toEqual([code]);
  });

  if (isOfTopic) {
    test("the call fails if there was nothing to do before the lost try either", async () => {
      expect(await outcomesOf(play(hangUp, { isDoneAlready: true }))).toEqual([code]);
    });
  }
});

const withCode = (errorCode) => ({ errorCode });
describe.each([
  [
    "AlterPartitionReassignments",
    "NO_REASSIGNMENT_IN_PROGRESS",
    (errorCode) => ({ responses: [{ name: "t", partitions: [{ errorCode }] }] }),
  ],
  ["AlterUserScramCredentials", "RESOURCE_NOT_FOUND", (errorCode) => ({ results: [{ user: "u", errorCode }] })],
  ["ExpireDelegationToken", "DELEGATION_TOKEN_NOT_FOUND", withCode],
  ["AddRaftVoter", "DUPLICATE_VOTER", withCode],
  ["RemoveRaftVoter", "VOTER_NOT_FOUND", withCode],
  ["UnregisterBroker", "BROKER_ID_NOT_REGISTERED", withCode],
  ["UnregisterController", "CONTROLLER_ID_NOT_REGISTERED", withCode],
])("a second %s that gets %s", (api, code, answer) => {
  test.each([
    ["succeeds if the first answer was lost", ({ socket }) => socket.hangUp(), undefined],
    ["fails if the first was turned down", () => answer(errorCodes.NOT_CONTROLLER), code],
  ])("%s", async (_, first, expected) => {
    const { admin, clock, cluster, handlers } = testAdmin({ t: 1 });
    handlers.DescribeDelegationToken = () => ({ tokens: [] });
    handlers.DescribeUserScramCredentials = () => ({ results: [{ user: "u" }] });
    handlers[api] = (request) => (cluster.requestsOf(api).length === 1 ? first(request) : answer(errorCodes[code]));
    const [{ reason }] = await clock.until(Promise.allSettled([CHANGES[api](admin)]));
    expect([reason?.code, cluster.requestsOf(api).length]).toEqual([expected, 2]);
  });
});

test("a quota is waited for until every broker shows it", async () => {
  const { admin, clock, handlers } = testAdmin();
  const entity = [{ entityType: "user", entityName: null }];
  handlers.AlterClientQuotas = () => ({ entries: [{ entity }] });
  handlers.DescribeClientQuotas = ({ brokerId }) => ({
    entries: [{ entity, values: [{ key: "rate", value: brokerId === 2 && clock.now() < 300 ? 1 : 2 }] }],
  });
  await clock.until(admin.alterClientQuotas([{ entity: { user: null }, set: { rate: 2 } }]));
  expect(clock.now()).toSatisfy((now) => now >= 300 && now <= 700);
});

test.each([
  ["is waited for until every broker shows it", false, 300, 700],
  ["is not waited for while it is still moving", true, 0, 100],
])("a reassignment that drops the last replica %s", async (_, isMoving, from, to) => {
  const { admin, clock, cluster, handlers } = testAdmin({ t: 1 });
  const moving = { name: "t", partitions: [{ replicas: [1, 2], removingReplicas: [2] }] };
  handlers.AlterPartitionReassignments = () => ({ responses: [{ name: "t", partitions: [{}] }] });
  handlers.ListPartitionReassignments = () => ({ topics: isMoving ? [moving] : [] });
  cluster.hook("Metadata", async ({ brokerId }, usual) => {
    const answer = await usual();
    for (const { partitions } of answer.topics)
      partitions[0].replicaNodes = brokerId === 2 && clock.now() < 300 ? [1, 2] : [1];
    return answer;
  });
  await clock.until(admin.alterPartitionReassignments([{ ...partition, replicas: [1] }]));
  expect(clock.now()).toSatisfy((now) => now >= from && now <= to);
});

test("an abort follows the partition's leader", async () => {
  const { admin, clock, cluster, handlers, kafka } = testAdmin({ t: 1 });
  kafka.moveLeader(partition, 1);
  handlers.WriteTxnMarkers = ({ brokerId }) => {
    kafka.moveLeader(partition, 2);
    const errorCode = brokerId === 2 ? 0 : errorCodes.NOT_LEADER_OR_FOLLOWER;
    return { markers: [{ producerId: 1n, topics: [{ name: "t", partitions: [{ errorCode }] }] }] };
  };
  await clock.until(CHANGES.WriteTxnMarkers(admin));
  expect(brokersAsked(cluster, "WriteTxnMarkers")).toEqual([1, 2]);
});

test("an offline log dir is described with its error, and a broker that lists none has refused", async () => {
  const { admin, clock, handlers } = testAdmin();
  const offline = { logDir: "/d", errorCode: errorCodes.KAFKA_STORAGE_ERROR };
  handlers.DescribeLogDirs = ({ brokerId }) => ({ results: brokerId === 1 ? [offline] : [] });
  expect(await clock.until(outcomesOf(admin.describeLogDirs([1, 2])))).toMatchObject([
    { logDirs: [{ path: "/d", error: "KAFKA_STORAGE_ERROR", totalBytes: null }] },
    "CLUSTER_AUTHORIZATION_FAILED",
  ]);
});

test("metrics count the requests", async () => {
  const { admin, clock } = testAdmin();
  await clock.until(admin.listGroups());
  expect(admin.metrics().requests.ListGroups).toMatchObject({ count: 2, failed: 0 });
});

test("topics are spread over requests that a KRaft controller will take", async () => {
  const { admin, clock, cluster } = testAdmin();
  const topics = Array.from({ length: 30 }, (_, at) => ({ name: `t${at}`, partitions: 999 }));
  expect(await clock.until(admin.createTopics(topics, { validateOnly: true }))).toEqual(
    topics.map(({ name }) => ({ name })),
  );
  expect(cluster.requestsOf("CreateTopics").map(({ body }) => body.topics.length)).toEqual([5, 5, 5, 5, 5, 5]);
});

test("an answer that leaves a topic out, or pages that go round, are errors", async () => {
  const { admin, clock, handlers } = testAdmin({ t: 1 });
  handlers.DeleteTopics = () => ({ responses: [] });
  handlers.DescribeTopicPartitions = () => ({ topics: [], nextCursor: { topicName: "t", partitionIndex: 0 } });
  expect(await clock.until(outcomesOf(admin.deleteTopics(["t"])))).toEqual(["MALFORMED_MESSAGE"]);
  expect(await clock.until(outcomesOf(admin.describeTopics(["t"])))).toEqual(["MALFORMED_MESSAGE"]);
});

import { describe, expect, test } from "vitest";
import { errorCodes } from "../../src/protocol/error-codes.ts";
import { brokerOf, inTurn, metadataOf, scriptedAdmin } from "./scripted.ts";
import { failureOf, outcomesOf } from "./support.ts";

const partition = { topic: "t", partition: 0 };
const acl = { resourceType: "topic", resourceName: "t", principal: "User:reader", operation: "read" };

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
};

describe.each(Object.entries(CALLS))("a call whose %s is never answered", (title, call) => {
  const [api] = title.split(",");
  function stalled() {
    const stage = scriptedAdmin({ t: 1 });
    delete stage.handlers[api];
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
    const { admin, clock, cluster } = scriptedAdmin({ t: 1 });
    await clock.until(failureOf(call(admin, { timeoutMs })));
    await clock.advance(1000);
    const arrivals = cluster.requestsOf(api).map(({ time }) => time);
    expect(arrivals.filter((time) => time > timeoutMs + cluster.latencyMs)).toEqual([]);
    outcomes.add(arrivals.length);
  }
  expect(outcomes).toEqual(new Set([0, 1]));
});

test("a signal that is aborted already opens no connection", async () => {
  const { admin, cluster } = scriptedAdmin();
  for (const call of Object.values(CALLS))
    expect((await failureOf(call(admin, { signal: AbortSignal.abort() }))).code).toBe("ABORTED");
  expect(cluster.sockets).toEqual([]);
});

test("close lets a call under way finish, and waits no longer than that", async () => {
  const { admin, clock } = scriptedAdmin({ t: 1 });
  const listing = admin.listTopics();
  await clock.until(admin[Symbol.asyncDispose]());
  expect(await listing).toMatchObject([{ name: "t" }]);
  expect(clock.now()).toBeLessThan(10);
});

test("a timeout names the broker that refuses connections", async () => {
  const { admin, clock, cluster } = scriptedAdmin();
  cluster.accept = () => "refuse";
  const { message } = await clock.until(failureOf(admin.createTopics([{ name: "t" }], { timeoutMs: 5000 })));
  expect(message).toMatch(/Creating topics timed out after 5000 ms.*broker-1:9092.*ECONNREFUSED/);
});

describe("retries", () => {
  const creating = (state, codeOf) => (request) => ({
    topics: request.body.topics.map(({ name }) => {
      const errorCode = codeOf(name, request);
      if (errorCode === 0) state.topics[name] = 1;
      return { name, errorCode };
    }),
  });

  test("follow the controller", async () => {
    const { admin, clock, cluster, state, handlers } = scriptedAdmin();
    handlers.CreateTopics = creating(state, (_, request) => {
      state.controllerId = 2;
      return brokerOf(request) === 2 ? 0 : errorCodes.NOT_CONTROLLER;
    });
    expect(await clock.until(admin.createTopics([{ name: "t" }]))).toEqual([{ name: "t" }]);
    expect(cluster.requestsOf("CreateTopics").map(brokerOf)).toEqual([1, 2]);
  });

  test("wait for a controller to be elected", async () => {
    const { admin, clock, cluster, state, handlers } = scriptedAdmin();
    handlers.CreateTopics = creating(state, () => 0);
    state.controllerId = -1;
    clock.after(3000, () => (state.controllerId = 2));
    await clock.until(admin.createTopics([{ name: "t" }]));
    expect(cluster.requestsOf("CreateTopics").map(brokerOf)).toEqual([2]);
  });

  test("follow the coordinator", async () => {
    const { admin, clock, cluster, state, handlers } = scriptedAdmin();
    handlers.DeleteGroups = (request) => {
      state.coordinatorId = 2;
      return { results: [{ groupId: "g", errorCode: brokerOf(request) === 2 ? 0 : errorCodes.NOT_COORDINATOR }] };
    };
    expect(await clock.until(admin.deleteConsumerGroups(["g"]))).toEqual([{ groupId: "g" }]);
    expect(cluster.requestsOf("DeleteGroups").map(brokerOf)).toEqual([1, 2]);
  });

  test.each([
    ["deleted, and then create it", {}, 0, "fulfilled"],
    ["created by another client, and then fail", { t: 1 }, errorCodes.TOPIC_ALREADY_EXISTS, "rejected"],
  ])("wait for a topic that is being %s", async (_, topics, code, status) => {
    const { admin, clock, cluster, state, handlers } = scriptedAdmin();
    const taken = () => {
      state.topics = topics;
      return errorCodes.TOPIC_ALREADY_EXISTS;
    };
    handlers.CreateTopics = creating(
      state,
      inTurn(taken, () => code),
    );
    expect(await clock.until(Promise.allSettled([admin.createTopics([{ name: "t" }])]))).toMatchObject([{ status }]);
    expect(cluster.requestsOf("CreateTopics")).toHaveLength(2);
  });

  test("repeat only what may yet succeed, and what never does times out alone", async () => {
    const { admin, clock, cluster, state, handlers } = scriptedAdmin();
    const { THROTTLING_QUOTA_EXCEEDED: throttled, POLICY_VIOLATION: refused } = errorCodes;
    const codes = {
      good: () => 0,
      refused: () => refused,
      late: inTurn(
        () => throttled,
        () => 0,
      ),
      never: () => throttled,
    };
    handlers.CreateTopics = creating(state, (name) => codes[name]());
    const call = admin.createTopics(
      Object.keys(codes).map((name) => ({ name })),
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
    const { admin, clock, state, handlers } = scriptedAdmin();
    handlers.CreateTopics = creating(state, () => 0);
    handlers.Metadata = (request) =>
      metadataOf(request, brokerOf(request) === 2 && clock.now() < knowsAt ? {} : state.topics);
    expect(await clock.until(admin.createTopics([{ name: "t" }]))).toEqual([{ name: "t" }]);
    expect(clock.now()).toSatisfy((now) => now >= from && now <= to);
  });
});

describe.each([
  [
    "CreateTopics",
    { t: 1 },
    { t: 1, new: 1 },
    "TOPIC_ALREADY_EXISTS",
    (errorCode) => ({ topics: [{ name: "new", errorCode }] }),
  ],
  [
    "CreatePartitions",
    { t: 1 },
    { t: 2 },
    "INVALID_PARTITIONS",
    (errorCode) => ({ results: [{ name: "t", errorCode }] }),
  ],
  [
    "DeleteTopics",
    { t: 1 },
    {},
    "UNKNOWN_TOPIC_OR_PARTITION",
    (errorCode) => ({ responses: [{ name: "t", errorCode }] }),
  ],
  ["DeleteGroups", null, null, "GROUP_ID_NOT_FOUND", (errorCode) => ({ results: [{ groupId: "g", errorCode }] })],
  [
    "LeaveGroup",
    null,
    null,
    "UNKNOWN_MEMBER_ID",
    (errorCode) => ({ members: [{ memberId: "m", groupInstanceId: null, errorCode }] }),
  ],
])("when a second %s finds nothing left to do", (api, before, after, code, answer) => {
  function play(topics, first) {
    const { admin, clock, cluster, state, handlers } = scriptedAdmin(topics ?? {});
    const changing = (request) => {
      state.topics = after ?? {};
      return first(request);
    };
    handlers[api] = inTurn(changing, () => answer(errorCodes[code]));
    return clock.until(CHANGES[api](admin)).finally(() => expect(cluster.requestsOf(api)).toHaveLength(2));
  }
  const hangUp = ({ socket }) => socket.hangUp();

  test.each([
    ["was cut off", hangUp],
    ["never came", () => {}],
    ["was that the broker had timed out", () => answer(errorCodes.REQUEST_TIMED_OUT)],
  ])("the call succeeds if the first answer %s", async (_, first) => {
    expect(await play(before, first)).toHaveLength(1);
  });

  test("the call fails if the first was turned down", async () => {
    const turnedDown = () => answer(before ? errorCodes.NOT_CONTROLLER : errorCodes.COORDINATOR_LOAD_IN_PROGRESS);
    expect(await outcomesOf(play(before, turnedDown))).toEqual([code]);
  });

  if (before) {
    test("the call fails if there was nothing to do before the lost try either", async () => {
      expect(await outcomesOf(play(after, hangUp))).toEqual([code]);
    });
  }
});

test("topics are spread over requests that a KRaft controller will take", async () => {
  const { admin, clock, cluster, handlers } = scriptedAdmin();
  handlers.CreateTopics = ({ body }) => ({ topics: body.topics.map(({ name }) => ({ name })) });
  const topics = Array.from({ length: 30 }, (_, at) => ({ name: `t${at}`, partitions: 999 }));
  expect(await clock.until(admin.createTopics(topics, { validateOnly: true }))).toEqual(
    topics.map(({ name }) => ({ name })),
  );
  expect(cluster.requestsOf("CreateTopics").map(({ body }) => body.topics.length)).toEqual([5, 5, 5, 5, 5, 5]);
});

test("an answer that leaves a topic out, or pages that go round, are errors", async () => {
  const { admin, clock, handlers } = scriptedAdmin({ t: 1 });
  handlers.DeleteTopics = () => ({ responses: [] });
  handlers.DescribeTopicPartitions = () => ({ topics: [], nextCursor: { topicName: "t", partitionIndex: 0 } });
  expect(await clock.until(outcomesOf(admin.deleteTopics(["t"])))).toEqual(["MALFORMED_MESSAGE"]);
  expect(await clock.until(outcomesOf(admin.describeTopics(["t"])))).toEqual(["MALFORMED_MESSAGE"]);
});

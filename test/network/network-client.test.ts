import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { clientSettings } from "../../src/common/config/client-config.ts";
import { resolveSettings } from "../../src/common/config/settings.ts";
import { Context } from "../../src/common/context.ts";
import { KafkaError } from "../../src/index.ts";
import { NetworkClient } from "../../src/network/index.ts";
import { apis } from "../../src/protocol/index.ts";
import { recordingLogger } from "../support/consumers.ts";
import { responseFrame } from "../support/frames.ts";
import { mutationsOf, SEEDED } from "../support/properties.ts";
import { addressOf, TestCluster } from "../support/test-cluster.ts";

const nodeOf = (id) => ({ id, ...addressOf(id) });
const NODE = nodeOf(1);

function setUp(config = {}) {
  const cluster = new TestCluster({ brokers: 4 });
  const logger = recordingLogger();
  const settings = resolveSettings(clientSettings, {
    "bootstrap.servers": "boot.test:9092",
    "client.id": "me",
    logger,
    ...config,
  });
  const client = new NetworkClient(new Context(settings, cluster.platform));
  cluster.handlers.Heartbeat = () => ({});
  const beat = (generationId = 0, node = NODE, options = {}) =>
    client.send(node, apis.Heartbeat, { generationId }, options);
  const failure = (future) =>
    cluster.clock.until(
      future.then(
        () => undefined,
        (error) => error,
      ),
    );
  return {
    cluster,
    clock: cluster.clock,
    handlers: cluster.handlers,
    client,
    beat,
    failure,
    warnings: logger.warnings,
  };
}

describe("requests in flight", () => {
  test("many share a connection, and each gets the response with its correlation id, in any order", async () => {
    const { cluster, clock, handlers, beat } = setUp();
    handlers.Heartbeat = () => {};
    const futures = [1, 2, 3].map((id) => beat(id));
    await clock.advance(10);
    const requests = cluster.requestsOf("Heartbeat");
    expect(requests.map(({ clientId, body }) => [clientId, body.generationId])).toEqual([
      ["me", 1],
      ["me", 2],
      ["me", 3],
    ]);
    expect(cluster.sockets).toHaveLength(1);

    const frames = requests
      .toReversed()
      .map((request) => responseFrame(request, { errorCode: request.body.generationId }));
    cluster.sockets[0].send(Buffer.concat(frames));
    await clock.advance(10);
    expect(futures.map((future) => future.value().errorCode)).toEqual([1, 2, 3]);
  });

  test("beyond a hundred they wait their turn", async () => {
    const { cluster, clock, handlers, beat } = setUp();
    handlers.Heartbeat = (request) => void clock.after(100, () => request.socket.send(responseFrame(request, {})));
    const futures = Array.from({ length: 150 }, (_, at) => beat(at));
    await clock.advance(50);
    expect(cluster.requestsOf("Heartbeat")).toHaveLength(100);
    await clock.advance(200);
    expect(futures.every((future) => future.succeeded())).toBe(true);
  });

  test("a named connection has its own socket", async () => {
    const { cluster, clock, handlers, client, beat } = setUp();
    handlers.JoinGroup = () => {};
    client.send(NODE, apis.JoinGroup, {}, { connection: "coordinator" });
    await clock.until(beat());
    expect(cluster.requestsOf("JoinGroup")[0].socket).not.toBe(cluster.requestsOf("Heartbeat")[0].socket);
  });

  test("a Produce with acks 0 is done once written", async () => {
    const { cluster, clock, client, beat } = setUp();
    expect((await clock.until(client.send(NODE, apis.Produce, { acks: 0 }))).responses).toEqual([]);
    await clock.advance(60_000);
    await clock.until(beat());
    expect([cluster.requestsOf("Produce").length, cluster.sockets.length]).toEqual([1, 1]);
  });

  test("a body that cannot be encoded fails alone, naming the field", async () => {
    const { clock, beat, failure } = setUp();
    const [bad, good] = [beat(2 ** 31), beat(1)];
    expect((await failure(bad)).message).toContain("Heartbeat request v4: generationId must be an integer");
    expect((await clock.until(good)).errorCode).toBe(0);
  });

  test("a misspelt option fails the request", () => {
    expect(setUp().beat(0, NODE, { timeout: 5 }).exception()).toMatchObject({
      code: "INVALID_ARGUMENT",
      message: expect.stringContaining("timeoutMs"),
    });
  });

  test("a caller may settle its future early, and the connection goes on", async () => {
    const { clock, beat } = setUp();
    const [given, kept] = [beat(), beat()];
    given.raise("never mind");
    expect([(await clock.until(kept)).errorCode, given.exception()]).toEqual([0, "never mind"]);
  });

  test("close fails what is waiting, and leaves no socket or timer", async () => {
    const { cluster, clock, handlers, client, beat } = setUp();
    handlers.Heartbeat = () => {};
    const sent = beat();
    await clock.advance(10);
    const connecting = beat(0, nodeOf(2));
    client.close();
    await clock.advance(10);
    expect([sent, connecting, beat()].map((future) => future.exception().code)).toEqual(["CLOSED", "CLOSED", "CLOSED"]);
    expect([cluster.openSockets.length, clock.pendingTimers]).toEqual([0, 0]);
  });
});

describe("versions", () => {
  test("each API goes in the newest version that both speak, and that can say the whole request", async () => {
    const { cluster, clock, client, beat } = setUp();
    cluster.versions = { Heartbeat: [0, 2], Fetch: [4, 99] };
    await clock.until(beat());
    await clock.until(client.send(NODE, apis.Fetch, { topics: [{ topic: "t", topicId: "AAAAAAAAAAAAAAAAAAAAAQ" }] }));
    await clock.until(client.send(NODE, apis.Fetch, { topics: [{ topic: "t" }] }));
    await clock.until(client.send(NODE, apis.Fetch, {}, { maxVersion: 7 }));
    await clock.until(client.send(NODE, apis.FindCoordinator, { key: "g" }));
    expect(cluster.requests.map(({ version }) => version)).toEqual([3, 2, 18, 12, 7, 3]);
  });

  test("with no version in common, the error shows both ranges", async () => {
    const { cluster, client, failure } = setUp();
    cluster.versions = { Fetch: [0, 3], Heartbeat: [0, 2], Metadata: null };
    expect(await failure(client.send(NODE, apis.Fetch, {}))).toMatchObject({
      code: "UNSUPPORTED_VERSION",
      message: "Cannot send Fetch to broker 1 at broker1.test:9092: it speaks versions 0 to 3, and we 4 to 18.",
    });
    expect((await failure(client.send(NODE, apis.Heartbeat, { groupInstanceId: "i" }))).message).toContain(
      "groupInstanceId is set",
    );
    expect((await failure(client.send(NODE, apis.Metadata, {}))).message).toContain("does not have that API");
  });

  test.each([
    [[{ apiKey: 18, minVersion: 0, maxVersion: 2 }], 2],
    [[], 0],
  ])("a refusal in version 0 that lists %j is followed by version %i", async (apiKeys, next) => {
    const { cluster, clock, handlers, beat } = setUp();
    const answer = handlers.ApiVersions;
    handlers.ApiVersions = (request) =>
      request.version > 2 ? apis.ApiVersions.response.encode({ errorCode: 35, apiKeys }, 0) : answer(request);
    await clock.until(beat());
    expect(cluster.requestsOf("ApiVersions").map(({ version }) => version)).toEqual([3, next]);
  });

  test("a broker that hangs up on ApiVersions is asked in version 0, which is remembered for a time", async () => {
    const { cluster, clock, handlers, beat, warnings } = setUp();
    const answer = handlers.ApiVersions;
    handlers.ApiVersions = (request) =>
      request.version > 1 ? request.socket.hangUp(new Error("read ECONNRESET")) : answer(request);
    await clock.until(beat());
    await clock.advance(2000);
    await clock.until(beat(0, NODE, { connection: "second" }));
    await clock.advance(301_000);
    await clock.until(beat(0, NODE, { connection: "third" }));
    expect(cluster.requestsOf("ApiVersions").map(({ version }) => version)).toEqual([3, 0, 0, 3, 0]);
    expect(warnings).toEqual([]);
  });
});

describe("time", () => {
  test("one late response drops the connection, and fails all that is on it", async () => {
    const { cluster, clock, handlers, beat, failure } = setUp();
    handlers.Heartbeat = () => {};
    const [patient, hasty] = [beat(), beat(0, NODE, { timeoutMs: 500 })];
    expect(await failure(hasty)).toMatchObject({
      code: "REQUEST_TIMED_OUT",
      retriable: true,
      message: "No answer to Heartbeat from broker 1 at broker1.test:9092 in 500 ms.",
    });
    expect([clock.now(), patient.failed(), cluster.openSockets.length]).toEqual([503, true, 0]);
  });

  test("an answer that came while the event loop was blocked still counts", async () => {
    const { clock, handlers, beat } = setUp();
    handlers.Heartbeat = (request) => void clock.after(900, () => request.socket.send(responseFrame(request, {})));
    const future = beat(0, NODE, { timeoutMs: 1000 });
    await clock.advance(903);
    await clock.advance(1);
    clock.jump(5000);
    expect((await clock.until(future)).errorCode).toBe(0);
  });

  test("a throttled connection is held back for the time given, which no deadline counts", async () => {
    const { cluster, clock, handlers, beat, warnings } = setUp({ "request.timeout.ms": 1000 });
    handlers.Heartbeat = ({ body }) => ({ throttleTimeMs: body.generationId });
    await clock.until(beat(5000));
    await clock.until(beat(0));
    const [first, second] = cluster.requestsOf("Heartbeat");
    expect(second.time - first.time).toBe(5002);
    expect(warnings).toEqual([expect.stringContaining("back for 5000 ms")]);
  });

  test("a false throttle time holds a connection for five minutes at most", async () => {
    const { clock, handlers, beat } = setUp();
    handlers.Heartbeat = () => ({ throttleTimeMs: 2 ** 31 - 1 });
    await clock.until(beat());
    await clock.until(beat());
    expect(clock.now()).toBe(300_007);
  });

  test("in old versions the broker has done the waiting already", async () => {
    const { cluster, clock, handlers, beat } = setUp();
    cluster.versions = { Heartbeat: [0, 1] };
    handlers.Heartbeat = () => ({ throttleTimeMs: 5000 });
    await clock.until(beat());
    await clock.until(beat());
    expect(clock.now()).toBeLessThan(10);
  });

  test("reconnecting backs off, doubling up to the limit, and starts over after an answer", async () => {
    const { cluster, clock, beat, failure, warnings } = setUp();
    cluster.accept = () => "refuse";
    for (let tries = 0; tries < 8; tries++) await failure(beat());
    const gaps = cluster.sockets.slice(1).map(({ openedAt }, at) => openedAt - cluster.sockets[at].openedAt - 1);
    expect(gaps).toEqual([50, 100, 200, 400, 800, 1000, 1000]);
    expect(warnings).toEqual([expect.stringMatching(/broker1.test:9092: connect ECONNREFUSED.*advertised.listeners/)]);

    cluster.accept = () => "accept";
    await clock.until(beat());
    cluster.sockets.at(-1).hangUp();
    await clock.advance(1);
    const before = clock.now();
    await clock.until(beat());
    expect(clock.now() - before).toBeLessThan(10);
  });

  test.each([
    ["ignore", "the connection was not accepted in 10000 ms"],
    ["accept", "ApiVersions was not answered in 10000 ms"],
  ])("set-up has a deadline, and names the phase that missed it (%s)", async (outcome, phase) => {
    const { cluster, handlers, client, beat, failure } = setUp();
    cluster.accept = () => outcome;
    handlers.ApiVersions = () => {};
    const { message } = await failure(beat(0, client.leastLoadedNode()));
    expect(message).toBe(
      `Cannot reach bootstrap server boot.test:9092: ${phase}. Check bootstrap.servers, and that Kafka is running there.`,
    );
  });

  test("an idle connection is closed, quietly", async () => {
    const { cluster, clock, beat, warnings } = setUp({ "connections.max.idle.ms": 1000 });
    await clock.until(beat());
    await clock.advance(999);
    expect(cluster.openSockets).toHaveLength(1);
    await clock.advance(2);
    expect([cluster.openSockets.length, clock.pendingTimers, warnings]).toEqual([0, 0, []]);
  });

  test("a timeout also closes that broker's unused connections, and none on which something could be lost", async () => {
    const { cluster, clock, handlers, client, beat, failure } = setUp();
    await clock.until(beat(0, NODE, { connection: "unused" }));
    await clock.until(beat(0, nodeOf(2)));
    await clock.until(client.send(NODE, apis.Produce, { acks: 0 }, { connection: "unconfirmed" }));
    handlers.Heartbeat = () => {};
    beat(0, NODE, { connection: "waiting", timeoutMs: 60_000 });
    expect((await failure(beat())).code).toBe("REQUEST_TIMED_OUT");
    const isOpen = cluster.sockets.map((socket) => cluster.openSockets.includes(socket));
    expect(isOpen).toEqual([false, true, true, true, false]);

    handlers.Heartbeat = () => ({});
    expect((await clock.until(beat(0, NODE, { connection: "unused" }))).errorCode).toBe(0);
  });
});

describe("leastLoadedNode", () => {
  test("prefers a connected node with the fewest requests, then a connecting one, then one that has not failed", async () => {
    const { cluster, clock, handlers, client, beat, failure } = setUp();
    const nodes = [1, 2, 3, 4].map(nodeOf);
    client.updateNodes(nodes);
    cluster.accept = ({ host }) => (host === "broker1.test" ? "refuse" : "accept");
    await failure(beat());
    expect(client.leastLoadedNode().id).toBe(2);

    const connecting = beat(0, nodes[3]);
    expect(client.leastLoadedNode().id).toBe(4);
    await clock.until(connecting);
    await clock.until(beat(0, nodes[2]));
    handlers.Heartbeat = () => {};
    beat(0, nodes[2]);
    expect(client.leastLoadedNode().id).toBe(4);
    beat(0, nodes[3]);
    beat(0, nodes[3]);
    expect(client.leastLoadedNode().id).toBe(3);
  });

  test("shuns a node that has just failed, though another connection to it looks ready", async () => {
    const { clock, handlers, client, beat, failure } = setUp();
    client.updateNodes([NODE, nodeOf(2)]);
    await clock.until(beat());
    handlers.Heartbeat = () => {};
    await failure(beat(0, NODE, { connection: "coordinator" }));
    expect(client.leastLoadedNode().id).toBe(2);
  });

  test.each([
    ["rebootstrap", "boot.test"],
    ["none", "broker1.test"],
  ])("when every known node has failed, strategy %s goes to %s", async (strategy, host) => {
    const { cluster, client, beat, failure } = setUp({ "metadata.recovery.strategy": strategy });
    client.updateNodes([NODE]);
    cluster.accept = () => "refuse";
    await failure(beat());
    expect(client.leastLoadedNode().host).toBe(host);
  });
});

describe("bad responses", () => {
  test.each([
    ["a TLS alert", "15030300020250", "WRONG_PROTOCOL", 'it speaks TLS, and "security.protocol" is PLAINTEXT'],
    ["a TLS handshake", "160303007a0200007603", "WRONG_PROTOCOL", "it speaks TLS"],
    ["HTTP", Buffer.from("HTTP/1.1 400 Bad Request\r\n").toString("hex"), "WRONG_PROTOCOL", "it speaks HTTP"],
    ["a huge size", "7fffffff00000000", "MALFORMED_MESSAGE", "Its size is 2147483647 bytes"],
    ["a negative size", "ffffffff00000000", "MALFORMED_MESSAGE", "Its size is -1 bytes"],
    ["a stranger's correlation id", "000000060000004d0000", "MALFORMED_MESSAGE", "Its correlation id, 77, is not"],
    [
      "a false count",
      "0000000b000000000000ffffffff07",
      "MALFORMED_MESSAGE",
      "at byte 7, in apiKeys: its count is 2147483646",
    ],
    ["half a frame", "0000006400000000ffff", "NETWORK_EXCEPTION", "6 of 100 bytes into a response"],
  ])("%s", async (_, hex, code, text) => {
    const { cluster, handlers, beat, failure } = setUp();
    handlers.ApiVersions = ({ socket }) => {
      socket.send(Buffer.from(hex, "hex"));
      socket.hangUp();
    };
    const error = await failure(beat());
    expect(error).toMatchObject({ code, message: expect.stringContaining(text) });
    expect(error.message).toContain("broker1.test:9092");
    expect(cluster.openSockets).toEqual([]);
  });

  test("any damage to a response gives a result or a KafkaError, by the deadline", async () => {
    const body = {
      brokers: [{ nodeId: 1, host: "h", port: 1 }],
      topics: [{ name: "t", partitions: [{ replicaNodes: [1, 2] }] }],
    };
    const frame = responseFrame({ api: apis.Metadata, version: 13, correlationId: 1 }, body);
    const codes = new Set();
    await fc.assert(
      fc.asyncProperty(mutationsOf(frame), async (damaged) => {
        const { clock, handlers, client, failure } = setUp();
        handlers.Metadata = ({ socket }) => socket.send(damaged);
        const error = await failure(client.send(NODE, apis.Metadata, {}));
        if (error) expect(error).toBeInstanceOf(KafkaError);
        expect(clock.now()).toBeLessThan(31_000);
        codes.add(error?.code);
      }),
      SEEDED,
    );
    expect(codes).toEqual(new Set([undefined, "MALFORMED_MESSAGE", "REQUEST_TIMED_OUT"]));
  });

  test("a transport that throws fails the request like any other", async () => {
    const { beat, failure } = setUp({ transport: { connect: () => JSON.parse("{") } });
    expect(await failure(beat())).toMatchObject({ code: "NETWORK_EXCEPTION", cause: expect.any(SyntaxError) });
  });
});

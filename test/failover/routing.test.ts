// Brokers that answer late, wrongly, or for another cluster.
import fc from "fast-check";
import { describe, expect, onTestFinished, test } from "vitest";
import { Cluster } from "../../src/cluster/cluster.ts";
import { findCoordinator } from "../../src/cluster/routing/find-coordinators.ts";
import { clientSettings } from "../../src/common/config/client-config.ts";
import { resolveSettings } from "../../src/common/config/settings.ts";
import { Context } from "../../src/common/context.ts";
import { errorCodes } from "../../src/protocol/error-codes.ts";
import { ScriptedBrokers, TOPIC } from "../producer/scripted-brokers.ts";
import { batch } from "../support/batches.ts";
import { recordingLogger, valuesOf } from "../support/consumers.ts";
import { SEEDED } from "../support/properties.ts";
import { ScriptedCluster } from "../support/scripted-cluster.ts";
import { ScriptedLog, TOPIC_ID } from "../support/scripted-log.ts";

const brokerOf = (nodeId: number, host = `broker${nodeId}.test`) => ({ nodeId, host, port: 9092 });
const hostOf = ({ socket }) => socket.address.host;
const BOTH = { "bootstrap.servers": "broker1.test:9092,broker2.test:9092" };

/** Changes the answers to one API. `edit` gets the request, and a function that gives the usual answer. */
function override(scripted, api: string, edit) {
  const usual = scripted.handlers[api];
  scripted.handlers[api] = (request) => edit(request, () => usual(request));
}

/** A bare client of `count` brokers, which have every topic that is asked for. */
function setUp(count: number, config = {}) {
  const scripted = new ScriptedCluster();
  const brokers = Array.from({ length: count }, (_, at) => brokerOf(at + 1));
  scripted.handlers.Metadata = ({ body }) => ({ clusterId: "ours", brokers, topics: body.topics });
  scripted.handlers.FindCoordinator = () => ({ coordinators: [brokers[0]] });
  const logger = recordingLogger();
  const settings = resolveSettings(clientSettings, { "bootstrap.servers": "broker1.test:9092", logger, ...config });
  const cluster = new Cluster(new Context(settings, scripted.platform), false);
  onTestFinished(() => cluster.close());
  const { clock } = scripted;
  const load = (names = []) => clock.until(cluster.metadata.load(names).then(undefined, (error) => error));
  return { scripted, clock, cluster, load, warnings: logger.warnings };
}

describe("lookups", () => {
  test("a consumer whose only broker has lost the controller finds the new leader at the next refresh", async () => {
    const log = new ScriptedLog([batch(["a"])]);
    const brokers = [brokerOf(1), brokerOf(2)];
    log.handlers.Metadata = (request) => {
      const leader = hostOf(request) === "broker1.test" ? 1 : 2;
      const partitions = [{ partitionIndex: 0, leaderId: leader, leaderEpoch: leader }];
      return { brokers, topics: [{ name: TOPIC, topicId: TOPIC_ID, partitions }] };
    };
    log.editFetch = (answer, asked) => (asked.currentLeaderEpoch === 1 ? { ...answer, records: null } : answer);
    const consumer = log.consumer({ "bootstrap.servers": "broker1.test:9092", "metadata.max.age.ms": 20_000 });
    expect(valuesOf(await consumer.next(25_000))).toEqual(["a"]);
  });

  test("each kind of lookup visits every broker, even if the kinds alternate", async () => {
    const { scripted, clock, cluster, load } = setUp(4);
    for (let round = 0; round < 4; round++) {
      await load();
      await clock.until(findCoordinator(cluster, "group", "billing"));
      await clock.advance(6000);
    }
    for (const api of ["Metadata", "FindCoordinator"])
      expect(new Set(scripted.requestsOf(api).map(hostOf)).size).toBe(4);
  });

  test("a burst of lookups opens no further connection", async () => {
    const { scripted, load } = setUp(10);
    for (let count = 0; count < 50; count++) await load();
    expect(scripted.sockets).toHaveLength(1);
  });

  test("a broker that is down fails no lookup when its turn comes, and is asked again once it is back", async () => {
    const { scripted, clock, load } = setUp(2);
    scripted.accept = ({ host }) => (host === "broker2.test" ? "refuse" : "accept");
    for (let round = 0; round < 5; round++) {
      expect(await load()).toEqual([]);
      await clock.advance(6000);
    }
    expect(scripted.sockets).toHaveLength(2);
    scripted.accept = () => "accept";
    await clock.advance(60_000);
    await load();
    expect(hostOf(scripted.requestsOf("Metadata").at(-1))).toBe("broker2.test");
  });

  test("a bootstrap server that lists no brokers is not asked twice in a row", async () => {
    const { scripted, load } = setUp(2, BOTH);
    override(scripted, "Metadata", (request, usual) => (hostOf(request) === "broker1.test" ? {} : usual()));
    expect([(await load()).code, await load()]).toEqual(["BROKER_NOT_AVAILABLE", []]);
  });

  test.each(["ApiVersions", "Metadata", "InitProducerId"])(
    "a first send waits one second for a broker that freezes at %s",
    async (api) => {
      const brokers = new ScriptedBrokers();
      brokers.elect(0, 2);
      override(brokers, api, (request, usual) => (hostOf(request) === "broker1.test" ? undefined : usual()));
      expect(await brokers.clock.until(brokers.producer(BOTH).outcomeOf("a"))).toMatchObject({ offset: 0n });
      expect(brokers.clock.now()).toBeLessThan(1100);
    },
  );

  test("a frozen broker does not hold a lookup up when the second one that is asked fails", async () => {
    const { scripted, clock, load } = setUp(3);
    await load();
    await clock.advance(6000);
    const fates = [() => undefined, ({ socket }) => socket.hangUp()];
    override(scripted, "Metadata", (request, usual) => (fates.shift() ?? usual)(request));
    expect(await load()).toEqual([]);
    expect(clock.now()).toBeLessThan(10_000);
  });

  test("whichever brokers are frozen, slow or down, a lookup ends, and retries reach a broker that works", () =>
    fc.assert(
      fc.asyncProperty(
        fc.array(fc.constantFrom("frozen", "down", "slow", "well"), { minLength: 1, maxLength: 4 }),
        async (states) => {
          const { scripted, clock, cluster, load } = setUp(states.length);
          await load();
          const stateOf = (host) => states[Number(/\d/.exec(host)[0]) - 1];
          scripted.accept = ({ host }) => (stateOf(host) === "down" ? "refuse" : "accept");
          if (states[0] === "down") scripted.sockets[0].hangUp();
          override(scripted, "Metadata", (request, usual) => {
            const state = stateOf(hostOf(request));
            if (state === "slow") return new Promise((resolve) => clock.after(2500, () => resolve(usual())));
            return state === "well" ? usual() : undefined;
          });
          await clock.advance(6000);
          const works = states.includes("well") || states.includes("slow");
          if (works) {
            const attempt = () => cluster.metadata.load([]);
            expect(await clock.until(cluster.calls.run({ what: "Asking", attempt }), 20_000)).toEqual([]);
          } else {
            expect(await load()).toMatchObject({ retriable: true });
            expect(clock.now()).toBeLessThan(120_000);
          }
          cluster.close();
          expect(clock.pendingTimers).toBeLessThanOrEqual(scripted.sockets.length);
        },
      ),
      SEEDED,
    ));

  test("a broker that lags does not take a topic's new partitions away", async () => {
    const { scripted, cluster, load } = setUp(1);
    for (const length of [3, 2]) {
      const partitions = Array.from({ length }, (_, partitionIndex) => ({ partitionIndex, leaderId: 1 }));
      override(scripted, "Metadata", (_, usual) => ({
        ...usual(),
        topics: [{ name: "t", topicId: TOPIC_ID, partitions }],
      }));
      await load(["t"]);
    }
    expect(cluster.metadata.topic("t").partitions.size).toBe(3);
  });
});

describe("rebootstrap", () => {
  /** A running producer whose brokers start to give `answer`. The bootstrap server knows where the leader is now. */
  async function afterMove(answer: object, config = {}) {
    const brokers = new ScriptedBrokers();
    const producer = brokers.producer({ "bootstrap.servers": "boot.test:9092", ...config });
    await brokers.clock.until(producer.outcomeOf("a"));
    const before = [...brokers.sockets];
    brokers.elect(0, 2);
    override(brokers, "Metadata", (request, usual) => (hostOf(request) === "boot.test" ? usual() : answer));
    override(brokers, "Produce", (request, usual) =>
      hostOf(request) === "broker1.test" ? request.socket.hangUp() : usual(),
    );
    const outcome = await brokers.clock.until(producer.outcomeOf("b"));
    return { brokers, outcome, stillOpen: before.filter(({ isOpen }) => isOpen), warnings: producer.warnings };
  }

  test("REBOOTSTRAP_REQUIRED closes every connection, and the client starts over", async () => {
    const { brokers, stillOpen } = await afterMove({ errorCode: errorCodes.REBOOTSTRAP_REQUIRED });
    expect([brokers.values(), stillOpen]).toEqual([["a", "b"], []]);
    expect(brokers.clock.now()).toBeLessThan(1000);
  });

  test("so does metadata without brokers, after the trigger time", async () => {
    const { brokers, stillOpen, warnings } = await afterMove(
      {},
      { "metadata.recovery.rebootstrap.trigger.ms": 20_000 },
    );
    expect([brokers.values(), stillOpen]).toEqual([["a", "b"], []]);
    expect(brokers.clock.now()).toBeGreaterThan(20_000);
    expect(warnings).toContainEqual(expect.stringContaining("No broker has given metadata for 20000 ms"));
  });

  test.each([{}, { errorCode: errorCodes.REBOOTSTRAP_REQUIRED }])(
    "the strategy none never does (%j)",
    async (answer) => {
      const config = { "metadata.recovery.strategy": "none", "metadata.recovery.rebootstrap.trigger.ms": 1000 };
      const { outcome, stillOpen } = await afterMove(answer, config);
      expect([outcome.code, hostOf({ socket: stillOpen[0] })]).toEqual(["TIMEOUT", "boot.test"]);
    },
  );
});

describe.each([
  ["with KIP-1242", 5],
  ["without KIP-1242", 4],
])("an address that passes to another cluster's broker %s", (_, version) => {
  /** After one send, the brokers at `hosts` are replaced, and our partition moves to broker 2. */
  async function afterTakeover(hosts: string[], config = {}, meanwhile = (_brokers: ScriptedBrokers) => {}) {
    const brokers = new ScriptedBrokers();
    brokers.versions = { ApiVersions: [0, version] };
    let taken = [];
    const clusterOf = (request) => (taken.includes(hostOf(request)) ? "theirs" : "ours");
    override(brokers, "Metadata", (request, usual) => ({ ...usual(), clusterId: clusterOf(request) }));
    override(brokers, "ApiVersions", (request, usual) =>
      (request.body.clusterId ?? clusterOf(request)) === clusterOf(request)
        ? usual()
        : { errorCode: errorCodes.REBOOTSTRAP_REQUIRED },
    );
    const producer = brokers.producer(config);
    await brokers.clock.until(producer.outcomeOf("a"));
    taken = hosts;
    brokers.elect(0, 2);
    meanwhile(brokers);
    for (const socket of brokers.openSockets) socket.hangUp();
    await brokers.clock.advance(10);
    await brokers.clock.until(producer.outcomeOf("b"));
    return { brokers, warnings: producer.warnings, sentTo: brokers.arrivals.slice(1).map(({ broker }) => broker) };
  }

  test.each([{}, BOTH, { retries: 0 }])("gets no record (%j)", async (config) => {
    const { brokers, sentTo, warnings } = await afterTakeover(["broker1.test"], config);
    expect([sentTo, brokers.values()]).toEqual([[2], ["a", "b"]]);
    expect(warnings).toEqual([expect.stringMatching(/broker1.test:9092 is .*ours, so it is not used/)]);
  });

  test.each([{ "metadata.cluster.check.enable": false }, { "metadata.recovery.strategy": "none" }])(
    "is not checked with %j",
    async (config) => {
      expect((await afterTakeover(["broker1.test"], config)).sentTo[0]).toBe(1);
    },
  );

  test("is followed, with a warning, once every bootstrap server leads there", async () => {
    const { brokers, warnings } = await afterTakeover(["broker1.test", "broker2.test"], BOTH);
    expect(brokers.values()).toEqual(["a", "b"]);
    expect(warnings.at(-1)).toContain("now uses cluster theirs instead of ours");
  });

  test("gets no batch with our producer id, which is another producer's there", async () => {
    const { brokers } = await afterTakeover(["broker1.test", "broker2.test"], BOTH, ({ partitions }) => {
      partitions[0].producers.set(1000n, { epoch: 0, recent: [{ sequence: 1, count: 1, baseOffset: 7n }] });
    });
    expect(brokers.values()).toEqual(["a", "b"]);
    expect(brokers.arrivals.map(({ producerId }) => producerId)).toEqual([1000n, 1001n]);
  });
});

test.each(["broker1.test", "broker2.test"])(
  "after a network outage, a client does not move to another cluster at %s while its own answers",
  async (taken) => {
    const { scripted, clock, cluster, load } = setUp(2, BOTH);
    await load();
    scripted.accept = () => "refuse";
    for (const socket of scripted.openSockets) socket.hangUp();
    for (let count = 0; count < 4; count++) await load();
    scripted.accept = () => "accept";
    override(scripted, "Metadata", (request, usual) => ({
      ...usual(),
      clusterId: hostOf(request) === taken ? "theirs" : "ours",
    }));
    await clock.until(cluster.calls.run({ what: "Asking", attempt: () => cluster.metadata.load([]) }));
    expect(cluster.metadata.clusterId).toBe("ours");
  },
);

test.each([{ "metadata.cluster.check.enable": false }, { "metadata.recovery.strategy": "none" }])(
  "with %j, a proxy that shows several cluster ids costs no connection",
  async (config) => {
    const { scripted, load } = setUp(1, config);
    let answers = 0;
    override(scripted, "Metadata", (_, usual) => ({ ...usual(), clusterId: `cluster-${answers++ % 2}` }));
    for (let count = 0; count < 4; count++) await load();
    expect(scripted.sockets.map(({ isOpen }) => isOpen)).toEqual([true]);
  },
);

describe("a refused authentication", () => {
  const SASL = {
    "security.protocol": "SASL_PLAINTEXT",
    "sasl.mechanism": "PLAIN",
    "sasl.username": "a",
    "sasl.password": "b",
  };
  function refuseWhile(scripted, isRefused: () => boolean) {
    scripted.handlers.SaslHandshake = () => ({});
    scripted.handlers.SaslAuthenticate = () =>
      isRefused() ? { errorCode: errorCodes.SASL_AUTHENTICATION_FAILED, errorMessage: "Too many connects" } : {};
  }

  test.each([
    [5000, { offset: 0n }],
    [100_000, { offset: 0n }],
    [Infinity, { code: "TIMEOUT", message: expect.stringContaining("Too many connects") }],
  ])("for %d ms after a first success keeps a record until its deadline", async (untilMs, outcome) => {
    const brokers = new ScriptedBrokers();
    refuseWhile(brokers, () => brokers.requestsOf("Metadata").length > 0 && brokers.clock.now() < untilMs);
    const producer = brokers.producer({ ...SASL, retries: 0 });
    expect(await brokers.clock.until(producer.outcomeOf("a"))).toMatchObject(outcome);
    expect(producer.warnings[0]).toContain("Too many connects");
  });

  test("at the coordinator's old address makes the client look for the coordinator again", async () => {
    const brokers = new ScriptedBrokers();
    refuseWhile(brokers, () => false);
    const producer = brokers.producer({ ...SASL, ...BOTH, "transactional.id": "billing" });
    await brokers.clock.until(producer.initTransactions());
    brokers.elect(0, 2);
    producer.beginTransaction();
    await brokers.clock.until(producer.outcomeOf("a"));

    brokers.handlers.FindCoordinator = () => ({ coordinators: [brokerOf(2)] });
    override(brokers, "SaslAuthenticate", (request, usual) =>
      hostOf(request) === "broker1.test" ? { errorCode: errorCodes.SASL_AUTHENTICATION_FAILED } : usual(),
    );
    for (const socket of brokers.openSockets) socket.hangUp();
    await brokers.clock.advance(10);
    await brokers.clock.until(producer.commitTransaction());
    expect(brokers.requestsOf("EndTxn").map(hostOf)).toEqual(["broker2.test"]);
  });

  test("fails a new client at once", async () => {
    const brokers = new ScriptedBrokers();
    refuseWhile(brokers, () => true);
    const outcome = await brokers.clock.until(brokers.producer(SASL).outcomeOf("a"), 100);
    expect([outcome.code, brokers.requestsOf("SaslAuthenticate").length]).toEqual(["SASL_AUTHENTICATION_FAILED", 1]);
  });

  test.each([
    [20_000, ["b"]],
    [Infinity, "SASL_AUTHENTICATION_FAILED"],
  ])("for %d ms reaches a running consumer's caller only if it lasts", async (untilMs, expected) => {
    const log = new ScriptedLog([batch(["a"])]);
    refuseWhile(log, () => log.clock.now() > 1000 && log.clock.now() < untilMs);
    const consumer = log.consumer(SASL);
    await consumer.drain();
    for (const socket of log.openSockets) socket.hangUp();
    log.append(0, ["b"]);
    expect(await consumer.next(70_000).then(valuesOf, ({ code }) => code)).toEqual(expected);
  });
});

describe("metadata.max.idle.ms", () => {
  test("short-lived topics are forgotten, and one in use is kept", async () => {
    const { clock, cluster, load } = setUp(1, { "metadata.max.idle.ms": 5000 });
    await load(["kept"]);
    for (let second = 0; second < 100; second++) {
      await load([`reply-${second}`]);
      expect(cluster.metadata.topic("kept")).toBeDefined();
      await clock.advance(1000);
    }
    expect(cluster.metadata.topics().length).toBeLessThanOrEqual(11);
  });

  test("a consumer keeps the topic of a paused partition while it looks up others", async () => {
    const log = new ScriptedLog([batch(["a"])]);
    override(log, "Metadata", ({ body }, usual) =>
      body.topics[0].name === TOPIC ? usual() : { ...usual(), topics: body.topics },
    );
    const consumer = log.consumer({ "metadata.max.idle.ms": 5000 });
    await consumer.drain();
    consumer.pause(consumer.assignment());
    for (let round = 0; round < 5; round++) {
      await log.clock.until(consumer.partitionsFor(`other-${round}`));
      await log.clock.advance(6000);
    }
    expect(log.requestsOf("Metadata").filter(({ body }) => body.topics[0].name === TOPIC)).toHaveLength(1);
  });
});

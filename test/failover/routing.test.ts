// Brokers that answer late, wrongly, or for another cluster.
import fc from "fast-check";
import { describe, expect, onTestFinished, test } from "vitest";
import { Cluster } from "../../src/cluster/cluster.ts";
import { findCoordinator } from "../../src/cluster/routing/find-coordinators.ts";
import { clientSettings } from "../../src/common/config/client-config.ts";
import { resolveSettings } from "../../src/common/config/settings.ts";
import { Context } from "../../src/common/context.ts";
import { errorCodes } from "../../src/protocol/error-codes.ts";
import { ProducerCluster, TOPIC } from "../producer/producer-cluster.ts";
import { batch } from "../support/batches.ts";
import { recordingLogger, valuesOf } from "../support/consumers.ts";
import { OrdersCluster, partitionOf } from "../support/orders-cluster.ts";
import { SEEDED } from "../support/properties.ts";
import { TestCluster } from "../support/test-cluster.ts";

const hostOf = ({ socket }) => socket.address.host;
const BOTH = { "bootstrap.servers": "broker1.test:9092,broker2.test:9092" };

/** A bare client of `count` brokers. */
function setUp(count: number, config = {}) {
  const brokerConfigs = { "offsets.topic.num.partitions": 1 };
  const brokers = new TestCluster({ brokers: count, clusterId: "ours", brokerConfigs });
  const logger = recordingLogger();
  const settings = resolveSettings(clientSettings, { "bootstrap.servers": "broker1.test:9092", logger, ...config });
  const cluster = new Cluster(new Context(settings, brokers.platform), false);
  onTestFinished(() => cluster.close());
  const { clock } = brokers;
  const load = (names = []) => clock.until(cluster.metadata.load(names).then(undefined, (error) => error));
  return { brokers, clock, cluster, load, warnings: logger.warnings };
}

describe("lookups", () => {
  test("a consumer whose only broker has lost the controller finds the new leader at the next refresh", async () => {
    const log = new OrdersCluster([], { brokers: 2 });
    // Broker 1 goes on as if it were still the leader, and so has nothing new.
    log.hook("Metadata", async ({ brokerId }, usual) => {
      const answer = await usual();
      if (brokerId === 1) Object.assign(answer.topics[0].partitions[0], { leaderId: 1, leaderEpoch: 0 });
      return answer;
    });
    log.hook("Fetch", ({ brokerId, body }, usual) =>
      brokerId === 1 ? log.sleep(body.maxWaitMs).then(() => ({})) : usual(),
    );
    log.kafka.moveLeader(partitionOf(), 2);
    log.append(0, ["a"]);
    const consumer = log.consumer({ "bootstrap.servers": "broker1.test:9092", "metadata.max.age.ms": 20_000 });
    consumer.seek(partitionOf(), 0n);
    expect(valuesOf(await consumer.next(15_000))).toEqual([]);
    expect(valuesOf(await consumer.next(10_000))).toEqual(["a"]);
  });

  test("each kind of lookup visits every broker, even if the kinds alternate", async () => {
    const { brokers, clock, cluster, load } = setUp(4);
    for (let round = 0; round < 4; round++) {
      await load();
      await clock.until(findCoordinator(cluster, "group", "billing"));
      await clock.advance(6000);
    }
    for (const api of ["Metadata", "FindCoordinator"])
      expect(new Set(brokers.requestsOf(api).map(hostOf)).size).toBe(4);
  });

  test("a burst of lookups opens no further connection", async () => {
    const { brokers, load } = setUp(10);
    for (let count = 0; count < 50; count++) await load();
    expect(brokers.sockets).toHaveLength(1);
  });

  test("a broker that is down fails no lookup when its turn comes, and is asked again once it is back", async () => {
    const { brokers, clock, load } = setUp(2);
    brokers.accept = ({ host }) => (host === "broker2.test" ? "refuse" : "accept");
    for (let round = 0; round < 5; round++) {
      expect(await load()).toEqual([]);
      await clock.advance(6000);
    }
    expect(brokers.sockets).toHaveLength(2);
    brokers.accept = () => "accept";
    await clock.advance(60_000);
    await load();
    expect(hostOf(brokers.requestsOf("Metadata").at(-1))).toBe("broker2.test");
  });

  test("a bootstrap server that lists no brokers is not asked twice in a row", async () => {
    const { brokers, load } = setUp(2, BOTH);
    brokers.hook("Metadata", (request, usual) => (hostOf(request) === "broker1.test" ? {} : usual()));
    expect([(await load()).code, await load()]).toEqual(["BROKER_NOT_AVAILABLE", []]);
  });

  test.each(["ApiVersions", "Metadata", "InitProducerId"])(
    "a first send waits one second for a broker that freezes at %s",
    async (api) => {
      const brokers = new ProducerCluster();
      brokers.elect(0, 2);
      brokers.hook(api, (request, usual) => (hostOf(request) === "broker1.test" ? undefined : usual()));
      expect(await brokers.clock.until(brokers.producer(BOTH).outcomeOf("a"))).toMatchObject({ offset: 0n });
      expect(brokers.clock.now()).toBeLessThan(1100);
    },
  );

  test("a frozen broker does not hold a lookup up when the second one that is asked fails", async () => {
    const { brokers, clock, load } = setUp(3);
    await load();
    await clock.advance(6000);
    const fates = [() => undefined, ({ socket }) => socket.hangUp()];
    brokers.hook("Metadata", (request, usual) => (fates.shift() ?? usual)(request));
    expect(await load()).toEqual([]);
    expect(clock.now()).toBeLessThan(10_000);
  });

  test("whichever brokers are frozen, slow or down, a lookup ends, and retries reach a broker that works", () =>
    fc.assert(
      fc.asyncProperty(
        fc.array(fc.constantFrom("frozen", "down", "slow", "well"), { minLength: 1, maxLength: 4 }),
        async (states) => {
          const { brokers, clock, cluster, load } = setUp(states.length);
          await load();
          const stateOf = (host) => states[Number(/\d/.exec(host)[0]) - 1];
          brokers.accept = ({ host }) => (stateOf(host) === "down" ? "refuse" : "accept");
          if (states[0] === "down") brokers.sockets[0].hangUp();
          brokers.hook("Metadata", (request, usual) => {
            const state = stateOf(hostOf(request));
            if (state === "slow") return brokers.sleep(2500).then(() => usual());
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
          expect(clock.pendingTimers).toBeLessThanOrEqual(brokers.sockets.length);
        },
      ),
      SEEDED,
    ));

  test("a broker that lags does not take a topic's new partitions away", async () => {
    const { brokers, cluster, load } = setUp(1);
    brokers.kafka.createTopic("t", 3);
    await load(["t"]);
    brokers.hook("Metadata", async (_, usual) => {
      const answer = await usual();
      answer.topics[0].partitions.pop();
      return answer;
    });
    await load(["t"]);
    expect(cluster.metadata.topic("t").partitions.size).toBe(3);
  });
});

describe("rebootstrap", () => {
  /** A running producer whose brokers start to give `answer`. The bootstrap server knows where the leader is now. */
  async function afterMove(answer: object, config = {}) {
    const brokers = new ProducerCluster();
    const producer = brokers.producer({ "bootstrap.servers": "boot.test:9092", ...config });
    await brokers.clock.until(producer.outcomeOf("a"));
    const before = [...brokers.sockets];
    brokers.elect(0, 2);
    brokers.hook("Metadata", (request, usual) => (hostOf(request) === "boot.test" ? usual() : answer));
    brokers.hook("Produce", (request, usual) =>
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
  async function afterTakeover(hosts: string[], config = {}, meanwhile = (_brokers: ProducerCluster) => {}) {
    const brokers = new ProducerCluster(1, { clusterId: "ours" });
    brokers.versions = { ApiVersions: [0, version] };
    let taken = [];
    const clusterOf = (request) => (taken.includes(hostOf(request)) ? "theirs" : "ours");
    brokers.hook("Metadata", async (request, usual) => ({ ...(await usual()), clusterId: clusterOf(request) }));
    brokers.hook("ApiVersions", (request, usual) =>
      (request.body.clusterId ?? clusterOf(request)) === clusterOf(request)
        ? usual({ ...request, body: { ...request.body, clusterId: request.body.clusterId && "ours" } })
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
    const { brokers } = await afterTakeover(["broker1.test", "broker2.test"], BOTH, ({ topic }) => {
      // There, that producer has used the sequence number that would be ours next.
      topic.partitions[0].log.producers.add({
        producerId: 0n,
        producerEpoch: 0,
        baseSequence: 1,
        count: 1,
        baseOffset: 7,
        maxTimestamp: 0,
      });
    });
    expect(brokers.values()).toEqual(["a", "b"]);
    expect(brokers.arrivals.map(({ producerId }) => producerId)).toEqual([0n, 1n]);
  });
});

test.each(["broker1.test", "broker2.test"])(
  "after a network outage, a client does not move to another cluster at %s while its own answers",
  async (taken) => {
    const { brokers, clock, cluster, load } = setUp(2, BOTH);
    await load();
    brokers.accept = () => "refuse";
    for (const socket of brokers.openSockets) socket.hangUp();
    for (let count = 0; count < 4; count++) await load();
    brokers.accept = () => "accept";
    brokers.hook("Metadata", async (request, usual) => ({
      ...(await usual()),
      clusterId: hostOf(request) === taken ? "theirs" : "ours",
    }));
    await clock.until(cluster.calls.run({ what: "Asking", attempt: () => cluster.metadata.load([]) }));
    expect(cluster.metadata.clusterId).toBe("ours");
  },
);

test.each([{ "metadata.cluster.check.enable": false }, { "metadata.recovery.strategy": "none" }])(
  "with %j, a proxy that shows several cluster ids costs no connection",
  async (config) => {
    const { brokers, load } = setUp(1, config);
    let answers = 0;
    brokers.hook("Metadata", async (_, usual) => ({ ...(await usual()), clusterId: `cluster-${answers++ % 2}` }));
    for (let count = 0; count < 4; count++) await load();
    expect(brokers.sockets.map(({ isOpen }) => isOpen)).toEqual([true]);
  },
);

describe("a refused authentication", () => {
  const SASL = {
    "security.protocol": "SASL_PLAINTEXT",
    "sasl.mechanism": "PLAIN",
    "sasl.username": "a",
    "sasl.password": "b",
  };
  function refuseWhile(brokers, isRefused: () => boolean) {
    brokers.handlers.SaslHandshake = () => ({});
    brokers.handlers.SaslAuthenticate = () =>
      isRefused() ? { errorCode: errorCodes.SASL_AUTHENTICATION_FAILED, errorMessage: "Too many connects" } : {};
  }

  test.each([
    [5000, { offset: 0n }],
    [100_000, { offset: 0n }],
    [Infinity, { code: "TIMEOUT", message: expect.stringContaining("Too many connects") }],
  ])("for %d ms after a first success keeps a record until its deadline", async (untilMs, outcome) => {
    const brokers = new ProducerCluster();
    refuseWhile(brokers, () => brokers.requestsOf("Metadata").length > 0 && brokers.clock.now() < untilMs);
    const producer = brokers.producer({ ...SASL, retries: 0 });
    await brokers.clock.until(producer.partitionsFor("orders"));
    // The Produce then needs a connection of its own.
    await brokers.clock.advance(2000);
    expect(await brokers.clock.until(producer.outcomeOf("a"))).toMatchObject(outcome);
    expect(producer.warnings[0]).toContain("Too many connects");
  });

  test("at the coordinator's old address makes the client look for the coordinator again", async () => {
    const brokers = new ProducerCluster();
    refuseWhile(brokers, () => false);
    const producer = brokers.producer({ ...SASL, ...BOTH, "transactional.id": "billing" });
    await brokers.clock.until(producer.initTransactions());
    brokers.elect(0, 2);
    producer.beginTransaction();
    await brokers.clock.until(producer.outcomeOf("a"));

    brokers.elect(0, 2, "__transaction_state");
    brokers.hook("SaslAuthenticate", (request, usual) =>
      hostOf(request) === "broker1.test" ? { errorCode: errorCodes.SASL_AUTHENTICATION_FAILED } : usual(),
    );
    for (const socket of brokers.openSockets) socket.hangUp();
    await brokers.clock.advance(10);
    await brokers.clock.until(producer.commitTransaction());
    expect(brokers.requestsOf("EndTxn").map(hostOf)).toEqual(["broker2.test"]);
  });

  test("fails a new client at once", async () => {
    const brokers = new ProducerCluster();
    refuseWhile(brokers, () => true);
    const outcome = await brokers.clock.until(brokers.producer(SASL).outcomeOf("a"), 100);
    expect([outcome.code, brokers.requestsOf("SaslAuthenticate").length]).toEqual(["SASL_AUTHENTICATION_FAILED", 1]);
  });

  test.each([
    [20_000, ["b"]],
    [Infinity, "SASL_AUTHENTICATION_FAILED"],
  ])("for %d ms reaches a running consumer's caller only if it lasts", async (untilMs, expected) => {
    const log = new OrdersCluster([batch(["a"])]);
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
    const { brokers, clock, cluster, load } = setUp(1, { "metadata.max.idle.ms": 5000 });
    brokers.kafka.createTopic("kept");
    await load(["kept"]);
    for (let second = 0; second < 100; second++) {
      brokers.kafka.createTopic(`reply-${second}`);
      await load([`reply-${second}`]);
      expect(cluster.metadata.topic("kept")).toBeDefined();
      await clock.advance(1000);
    }
    expect(cluster.metadata.topics().length).toBeLessThanOrEqual(11);
  });

  test("a consumer keeps the topic of a paused partition while it looks up others", async () => {
    const log = new OrdersCluster([batch(["a"])]);
    const consumer = log.consumer({ "metadata.max.idle.ms": 5000 });
    await consumer.drain();
    consumer.pause(consumer.assignment());
    for (let round = 0; round < 5; round++) {
      log.kafka.createTopic(`other-${round}`);
      await log.clock.until(consumer.partitionsFor(`other-${round}`));
      await log.clock.advance(6000);
    }
    expect(log.requestsOf("Metadata").filter(({ body }) => body.topics[0].name === TOPIC)).toHaveLength(1);
  });
});

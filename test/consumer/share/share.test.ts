import { Readable } from "node:stream";
import * as api from "@opentelemetry/api";
import { describe, expect, test } from "vitest";
import { KafkaShareConsumer } from "../../../src/index.ts";
import { openTelemetry } from "../../../src/opentelemetry/index.ts";
import { batch } from "../../support/batches.ts";
import { numbered, valuesOf } from "../../support/consumers.ts";
import { deferred } from "../../support/deferred.ts";
import { logOf, partitionOf, TOPIC } from "../../support/orders-cluster.ts";
import { silence } from "../../support/test-cluster.ts";
import { labelOf } from "./queues.ts";
import { EXPLICIT, LOCK_MS, ShareCluster } from "./share-cluster.ts";

const clusterOf = (...values: string[]) => new ShareCluster([[batch(values)]]);
const failureOf = (code: string, message = "") => ({ code, message: expect.stringContaining(message) });

describe("settings and arguments", () => {
  const base = { "bootstrap.servers": "a:1", "group.id": "g" };

  test.each([
    [{ "group.id": undefined }, '"group.id" is missing'],
    [{ "auto.offset.reset": "earliest" }, 'Set "share.auto.offset.reset" on the group'],
    [{ "share.auto.offset.reset": "earliest" }, 'Set "share.auto.offset.reset" on the group'],
    [{ "isolation.level": "read_committed" }, 'Set "share.isolation.level" on the group'],
    [{ "session.timeout.ms": 9000 }, 'Set "share.session.timeout.ms" on the group'],
    [{ "enable.auto.commit": false }, "commits no offsets"],
    [{ "group.instance.id": "a" }, "no static members"],
    [{ "group.protocol": "consumer" }, "the broker assigns"],
    [{ "share.acknowledgment.mode": "explicit" }, 'Did you mean "share.acknowledgement.mode"?'],
    [{ "share.acquire.mode": "batch" }, '"batch_optimized" or "record_limit"'],
    [{ concurrency: 4 }, "It is an option of run"],
  ])("%j is refused", (config, message) => {
    expect(() => new KafkaShareConsumer({ ...base, ...config })).toThrow(message);
  });

  test.each([
    [(worker) => worker.subscribe(/orders/), "no patterns"],
    [(worker) => worker.subscribe("orders"), "an array of names"],
    [(worker) => worker.subscribe([TOPIC], {}), "no rebalance listener"],
    [(worker) => worker.run(() => {}, { order: "key" }), '"order"'],
    [(worker) => worker.run(() => {}, { concurrency: 0 }), "concurrency must be"],
    [(worker) => worker.run({ eachMessage() {} }), "must be a function"],
    [(worker) => worker.acknowledge({ ...partitionOf(), offset: 0n }), 'to be "explicit"'],
    [(worker) => worker.acknowledge({ ...partitionOf(), offset: 0n }, "ACK"), '"accept", "release"'],
    [(worker) => worker.acknowledge(), "takes one record"],
    [(worker) => worker.next().then((records) => worker.acknowledge(records)), "takes one record"],
    [(worker) => worker.commitSync([]), "commits no offsets"],
    [(worker) => worker.commitAsync(() => {}), "setAcknowledgementCommitCallback"],
    [(worker) => worker.unsubscribe().then(() => worker.poll(0)), "call subscribe first"],
    [(worker) => worker.close().then(() => worker.poll(0)), "closed"],
    [(worker) => Readable.from(worker).toArray(), "A stream cannot read from a share consumer"],
  ])("a mistake fails where it is made: %#", async (call, message) => {
    await expect((async () => call(clusterOf("a").worker()))()).rejects.toThrow(message);
  });
});

describe("poll", () => {
  test("the next poll accepts the last one's records, and close does not", async () => {
    const cluster = new ShareCluster([logOf(2, ["a", "b"])]);
    const worker = cluster.worker({ "max.poll.records": 2 });
    await worker.next();
    await cluster.clock.advance(1000);
    expect(cluster.sent).toEqual([]);
    await worker.next();
    await cluster.clock.until(worker.close());
    expect(cluster.sent).toEqual(["accept 0", "accept 1", "release 2", "release 3"]);
    expect([cluster.clientTimers, cluster.openSockets, worker.metrics().bufferedBytes]).toEqual([0, [], 0]);
  });

  test.each([
    [undefined, 10],
    ["record_limit", 3],
  ])("with the acquire mode %s, a limit of 3 gives %i records of a batch", async (mode, count) => {
    const worker = clusterOf(...numbered(10)).worker({ "max.poll.records": 3, "share.acquire.mode": mode });
    expect(await worker.next()).toHaveLength(count);
  });

  test("in explicit mode every record needs an acknowledgement, the last of which counts", async () => {
    const cluster = clusterOf("a", "b");
    const [worker, outcomes] = [cluster.worker(EXPLICIT), []];
    worker.setAcknowledgementCommitCallback((...outcome) => outcomes.push(outcome));
    const [a, b] = await worker.next();
    worker.acknowledge(b, "release");
    await expect(worker.poll(0)).rejects.toMatchObject(failureOf("ILLEGAL_STATE", "Offset 0 of orders-0"));
    worker.acknowledge(a, "renew");
    worker.acknowledge(b, "reject");
    expect(await worker.commit()).toEqual([{ ...partitionOf(), error: null }]);
    expect(() => worker.acknowledge(b)).toThrow("committed already");
    expect(await worker.next()).toEqual([a]);
    worker.acknowledge(a);
    await cluster.clock.until(worker.close());
    expect(cluster.sent).toEqual(["renew 0", "reject 1", "accept 0"]);
    expect(outcomes).toEqual([1n, 0n].map((offset) => [{ ...partitionOf(), offsets: [offset] }, null]));
  });

  test("a record that will not deserialize is released, or can be rejected", async () => {
    const cluster = clusterOf("1", "{", "3");
    const worker = cluster.worker({ ...EXPLICIT, "value.deserializer": "json" });
    worker.acknowledge((await worker.next())[0]);
    await expect(worker.next()).rejects.toMatchObject({ code: "DESERIALIZATION_FAILED", offset: 1n });
    worker.acknowledge((await worker.next())[0]);
    const { record, message } = await worker.next().catch((error) => error);
    worker.acknowledge(record, "reject");
    await worker.commit();
    expect(cluster.sent.sort()).toEqual(["accept 0", "accept 2", "reject 1", "release 1"]);
    expect([record.deliveryCount, message]).toEqual([2, expect.not.stringContaining("seek")]);
  });

  test("offsets that compaction has removed are gaps, and a damaged batch is released", async () => {
    const damaged = batch(["c", "d"], { baseOffset: 4n });
    damaged[damaged.length - 2] ^= 1;
    const cluster = new ShareCluster([[batch([{ value: "b", offsetDelta: 1 }], { lastOffsetDelta: 3 }), damaged]]);
    const worker = cluster.worker();
    expect(valuesOf(await worker.next())).toEqual(["b"]);
    await expect(worker.next()).rejects.toMatchObject(failureOf("CORRUPT_MESSAGE", "released unread"));
    await worker.commit();
    expect(new Set(cluster.sent)).toEqual(new Set(["gap 0", "accept 1", "gap 2", "gap 3", "release 4", "release 5"]));
  });

  test("an acquired offset that the response has no batch for is never called a gap", async () => {
    const cluster = clusterOf("a");
    const unhook = cluster.hook("ShareFetch", async (_, usual) => {
      const answer = await usual();
      for (const data of answer.responses[0]?.partitions ?? [])
        if (data.records?.length) data.records = unhook() ?? data.records.subarray(0, 20);
      return answer;
    });
    expect((await cluster.worker().next()).map(labelOf)).toEqual(["a#2"]);
  });

  test("a loop of polls that never wait gets records, and a caller who is away acquires none", async () => {
    const cluster = new ShareCluster([[]]);
    const worker = cluster.worker();
    await worker.next();
    await cluster.clock.advance(1000);
    cluster.append(0, ["a"]);
    await cluster.clock.advance(2 * LOCK_MS);
    let records = [];
    for (; records.length === 0; await cluster.clock.advance(100)) records = await worker.next(0);
    expect(records.map(labelOf)).toEqual(["a#1"]);
  });

  test("a caller who stays away leaves its partitions to the others, and joins again at the next read", async () => {
    const cluster = new ShareCluster([[], []]);
    const [away, other] = [cluster.worker({ "max.poll.interval.ms": 60_000 }), cluster.worker()];
    await Promise.all([away.poll(20_000), other.poll(20_000), cluster.clock.advance(22_000)]);
    const values = [];
    for (const partition of [0, 1]) cluster.append(partition, [`${partition}`]);
    while (values.length < 2) values.push(...valuesOf(await other.next()));
    expect([away.status().state, away.warnings]).toEqual([
      "stalled",
      [expect.stringContaining("leaves its share group")],
    ]);
    await cluster.clock.until(other.commitSync().then(() => other.close()));
    cluster.append(0, ["back"]);
    expect([valuesOf(await away.next()), away.status().state]).toEqual([["back"], "running"]);
  });

  test("decompressed records stay within the budget", async () => {
    const cluster = new ShareCluster([logOf(40, ["x".repeat(100_000)], { gzip: true })]);
    const worker = cluster.worker({ "fetch.buffer.max.bytes": 1_000_000 });
    for (let count = 0; count < 40; ) {
      const { length } = await worker.next();
      count += length;
      expect(length * 100_000 + worker.metrics().bufferedBytes).toBeLessThan(1_000_000);
    }
  });

  test("wakeup interrupts a poll, or else a commit", async () => {
    const cluster = clusterOf("a");
    const worker = cluster.worker();
    await worker.next();
    for (const call of [() => worker.commitSync(), () => worker.poll(1000)]) {
      const pending = call();
      worker.wakeup();
      await expect(cluster.clock.until(pending)).rejects.toMatchObject({ code: "WAKEUP" });
    }
  });

  test("after unsubscribe it has released its records, and can subscribe again", async () => {
    const cluster = clusterOf("a");
    const worker = cluster.worker();
    await worker.next();
    void worker.unsubscribe();
    worker.subscribe([TOPIC]);
    expect((await worker.next()).map(labelOf)).toEqual(["a#2"]);
  });
});

describe("run", () => {
  test.each([1, 2, 10])(
    "%i slow handlers are all kept busy by three brokers, and nothing more is locked",
    async (concurrency) => {
      const cluster = new ShareCluster([[], logOf(10, numbered(10)), logOf(10, numbered(10))], { brokers: 3 });
      const worker = cluster.worker();
      let [acquired, started, ahead] = [0, 0, 0];
      cluster.hook("ShareFetch", async (_, usual) => {
        const answer = await usual();
        const ranges = answer.responses.flatMap(({ partitions }) =>
          partitions.flatMap((data) => data.acquiredRecords ?? []),
        );
        for (const { firstOffset, lastOffset } of ranges) acquired += Number(lastOffset - firstOffset) + 1;
        ahead = Math.max(ahead, acquired - finished);
        return answer;
      });
      let finished = 0;
      void worker.run(() => ++started && cluster.sleep(1000).then(() => finished++), { concurrency });
      await cluster.until(() => started > 0);
      await cluster.clock.advance(10_900);
      expect(ahead).toBe(concurrency);
      expect(finished).toBeGreaterThanOrEqual(10 * concurrency);
      expect(new Set(cluster.acknowledgements.map(({ partition }) => partition))).toEqual(new Set([1, 2]));
    },
  );

  test("quick handlers get many records with each fetch", async () => {
    const cluster = new ShareCluster([logOf(20, numbered(100))]);
    void cluster.worker().run(() => {}, { concurrency: 1 });
    await cluster.until(() => cluster.sent.length === 2000);
    expect(cluster.requestsOf("ShareFetch").length).toBeLessThan(25);
  });

  test.each(["run", "iterate"])("a quick caller of %s has only full fetches, of whole batches", async (style) => {
    const cluster = new ShareCluster([logOf(60, numbered(30))], {}, { "share.partition.max.record.locks": 500 });
    const worker = cluster.worker({ "max.poll.records": 50 });
    if (style === "run") void worker.run(() => {});
    else
      void (async () => {
        for await (const _ of worker);
      })();
    await cluster.until(() => worker.metrics().records.total === 1800);
    const later = cluster.requestsOf("ShareFetch").slice(-20);
    expect(later.map(({ body }) => [body.maxRecords, body.shareAcquireMode])).toEqual(later.map(() => [50, 0]));
  });

  test("handlers that compute get no more ahead than one of them can start", async () => {
    const cluster = new ShareCluster([logOf(3, numbered(100))]);
    void cluster.worker().run(() => cluster.clock.jump(10), { concurrency: 16 });
    await cluster.until(() => cluster.sent.length === 300);
    expect(Math.max(...cluster.requestsOf("ShareFetch").map(({ body }) => body.maxRecords))).toBe(16 + 5);
  });

  test("a record that comes again does not wait behind new ones, where a close would cost it a delivery", async () => {
    const cluster = new ShareCluster([logOf(3, numbered(100))]);
    const first = cluster.worker({ "max.poll.records": 1, "share.acquire.mode": "record_limit" });
    await first.next();
    const [worker, labels] = [cluster.worker(), []];
    let sentAfter = Infinity;
    cluster.hook("ShareFetch", async (_, usual) => {
      const answer = await usual();
      if (answer.responses[0]?.partitions[0].acquiredRecords?.[0]?.deliveryCount === 2) sentAfter = labels.length;
      return answer;
    });
    void worker.run((record) => labels.push(labelOf(record)) && cluster.sleep(2), { concurrency: 1 });
    await cluster.until(() => labels.length >= 100);
    await cluster.clock.until(first.close());
    await cluster.until(() => labels.includes("0#2"));
    expect(labels.indexOf("0#2") - sentAfter).toBeLessThan(4);
  });

  test("a handler that returns a decision is told that it has no effect", async () => {
    const cluster = clusterOf("a");
    const worker = cluster.worker();
    void worker.run(async () => "release");
    await cluster.until(() => cluster.sent.length === 1);
    expect([cluster.sent, worker.warnings]).toEqual([["accept 0"], [expect.stringContaining("was accepted")]]);
  });

  test("records that were acquired ahead go back when the handlers turn slow", async () => {
    const cluster = new ShareCluster([logOf(1, numbered(100))]);
    void cluster.worker().run(({ offset }) => offset >= 20n && silence(), { concurrency: 1 });
    await cluster.clock.advance(LOCK_MS);
    const others = valuesOf(await cluster.worker().next());
    expect(others).toEqual(numbered(79, "", 21));
  });

  test("a lock is renewed until max.poll.interval.ms, and then the handler is told and the status says so", async () => {
    const cluster = clusterOf("a");
    const worker = cluster.worker({ "max.poll.interval.ms": 100_000 });
    const signals = [];
    void worker.run((_, { signal }) => signals.push(signal) && silence(), { concurrency: 1 });
    await cluster.clock.advance(99_000);
    expect([signals.map(({ aborted }) => aborted), worker.status().state, worker.warnings]).toEqual([
      [false],
      "running",
      [],
    ]);
    await cluster.clock.advance(2 * LOCK_MS);
    expect(signals[0].aborted).toBe(true);
    expect(worker.status()).toMatchObject({
      state: "stalled",
      reason: expect.stringContaining("offset 0 of orders-0"),
    });
    expect((await cluster.worker().next()).map(labelOf)).toEqual(["a#2"]);
  });

  test("a failure is released after a backoff", async () => {
    const cluster = clusterOf("a");
    const [worker, times] = [cluster.worker({ "retry.backoff.ms": 1000 }), []];
    void worker.run(({ deliveryCount }) => times.push(cluster.clock.now()) && JSON.parse(deliveryCount > 1 ? "1" : ""));
    await cluster.until(() => cluster.sent.length === 2);
    expect(cluster.sent).toEqual(["release 0", "accept 0"]);
    expect(times[1] - times[0]).toBeGreaterThanOrEqual(800);
  });

  test.each([
    ["throw", failureOf("HANDLER_FAILED")],
    ["skip", failureOf("INVALID_ARGUMENT", 'but gave "skip"')],
  ])(
    "when onError gives %s, the run rejects once the others are finished and acknowledged",
    async (decision, failure) => {
      const cluster = clusterOf("good", "bad");
      const worker = cluster.worker();
      const run = worker.run(({ value }) => (value === "bad" ? JSON.parse(value) : cluster.sleep(500)), {
        onError: () => decision,
      });
      await expect(cluster.clock.until(run)).rejects.toMatchObject({ ...failure, offset: 1n });
      expect([cluster.sent.sort(), worker.status().state]).toEqual([["accept 0", "release 1"], "failed"]);
    },
  );

  test("a signal waits for the handlers, and close does not", async () => {
    const cluster = clusterOf("a", "b");
    const [worker, controller] = [cluster.worker(), new AbortController()];
    const stop = () => controller.abort() ?? cluster.sleep(1000);
    await cluster.clock.until(worker.run(stop, { concurrency: 1, signal: controller.signal }));
    expect(worker.metrics().acknowledgements.accepted).toBe(1);
    const { promise: started, resolve } = deferred();
    const run = worker.run((_, { signal }) => new Promise((done) => resolve(signal.addEventListener("abort", done))));
    await cluster.clock.until(started);
    await cluster.clock.until(Promise.all([worker.close(), run]));
    expect(cluster.sent).toEqual(["accept 0", "release 1"]);
  });

  test("an asynchronous deserializer, and interceptors, work as in the consumer", async () => {
    const cluster = clusterOf("a", "b");
    const events = [];
    const interceptor = {
      onProcess: ({ value }, next) => events.push(value) && next(),
      onCommit: ({ offsets }) => events.push(...offsets.map(({ offset }) => offset)),
    };
    const deserialize = (bytes) => cluster.sleep(10).then(() => String(bytes).toUpperCase());
    const worker = cluster.worker({
      interceptors: [interceptor, openTelemetry(api)],
      "value.deserializer": deserialize,
    });
    void worker.run(() => {});
    await cluster.until(() => events.length === 4);
    await cluster.clock.until(worker.close());
    expect([events, worker.warnings]).toEqual([["A", "B", 0n, 1n], []]);
  });
});

describe("faults", () => {
  test.each(["SHARE_SESSION_NOT_FOUND", "INVALID_SHARE_SESSION_EPOCH", undefined])(
    "after %s or a lost connection, the commit fails and the record comes again",
    async (error) => {
      const cluster = clusterOf("a");
      const worker = cluster.worker();
      await worker.next();
      cluster.kafka.fail({ api: "ShareAcknowledge", times: 1, ...(error ? { error } : { disconnect: "before" }) });
      expect(await worker.commit()).toMatchObject([{ error: { code: error ?? "NETWORK_EXCEPTION" } }]);
      expect((await worker.next(2 * LOCK_MS)).map(labelOf)).toEqual(["a#2"]);
      expect(worker.warnings.join()).toContain("may be delivered again");
    },
  );

  test("an acknowledgement that the broker could not store is sent again", async () => {
    const cluster = clusterOf("a");
    const worker = cluster.worker();
    await worker.next();
    cluster.kafka.fail({ api: "ShareAcknowledge", topic: TOPIC, error: "COORDINATOR_NOT_AVAILABLE", times: 2 });
    expect(await worker.commit()).toEqual([{ ...partitionOf(), error: null }]);
    expect(cluster.sent).toEqual(["accept 0", "accept 0", "accept 0"]);
  });

  test("a new leader delivers again what the old one had locked", async () => {
    const cluster = new ShareCluster([[batch(["a"])]], { brokers: 3 });
    const [worker, calls] = [cluster.worker(), []];
    void worker.run((record, { signal }) => calls.push({ label: labelOf(record), signal }) === 1 && silence());
    await cluster.until(() => calls.length === 1);
    cluster.elect(0);
    await cluster.until(() => worker.metrics().acknowledgements.accepted === 1);
    expect(calls.map(({ signal }) => signal.aborted)).toEqual([true, false]);
  });

  test.each(["UNKNOWN_MEMBER_ID", "FENCED_MEMBER_EPOCH", "NOT_COORDINATOR"])(
    "after %s it goes on, and keeps its locks",
    async (error) => {
      const cluster = clusterOf("a");
      const worker = cluster.worker();
      await worker.next();
      cluster.kafka.fail({ api: "ShareGroupHeartbeat", error, times: 1 });
      await cluster.clock.advance(10_000);
      cluster.append(0, ["b"]);
      expect(valuesOf(await worker.next())).toEqual(["b"]);
      await worker.commit();
      expect([worker.metrics().acknowledgements.accepted, worker.warnings]).toEqual([2, []]);
    },
  );

  test("a silent broker does not starve the others, and the status names its partition", async () => {
    const cluster = new ShareCluster([[], logOf(1, numbered(5))], { brokers: 2 });
    const { leaderId } = cluster.topic.partitions[0];
    cluster.hook("ShareFetch", ({ brokerId }, usual) => (brokerId === leaderId ? silence() : usual()));
    const worker = cluster.worker();
    void worker.run(() => cluster.sleep(100), { concurrency: 1 });
    await cluster.until(() => cluster.sent.length === 5);
    await cluster.clock.advance(70_000);
    expect(worker.status()).toMatchObject({ state: "disconnected", reason: expect.stringContaining("orders-0") });
    const startedAt = cluster.clock.now();
    await cluster.clock.until(worker.close(2000));
    expect(cluster.clock.now() - startedAt).toBeLessThanOrEqual(2000);
  });

  test("a recreated topic is read again", async () => {
    const cluster = clusterOf("old");
    const worker = cluster.worker();
    await worker.next();
    cluster.recreate([batch(["new"])]);
    expect(valuesOf(await worker.next(20_000))).toEqual(["new"]);
  });

  test("a topic that it may not read rejects the read", async () => {
    const cluster = clusterOf("a");
    cluster.kafka.fail({ api: "ShareFetch", topic: TOPIC, error: "TOPIC_AUTHORIZATION_FAILED" });
    await expect(cluster.worker().next()).rejects.toMatchObject(failureOf("TOPIC_AUTHORIZATION_FAILED", "ACLs"));
  });

  test("a broker without share groups says so", async () => {
    const cluster = clusterOf("a");
    cluster.versions = { ShareGroupHeartbeat: null };
    await expect(cluster.worker().next()).rejects.toMatchObject(failureOf("UNSUPPORTED_VERSION", "need Kafka 4.2"));
  });

  test("Kafka 4.1 is read, and its locks cannot be renewed", async () => {
    const cluster = clusterOf("a");
    cluster.versions = { ShareFetch: [1, 1], ShareAcknowledge: [1, 1] };
    const worker = cluster.worker({ ...EXPLICIT, "share.acquire.mode": "record_limit" });
    const [record] = await worker.next();
    expect(() => worker.acknowledge(record, "renew")).toThrow("needs Kafka 4.2");
    await cluster.clock.advance(LOCK_MS * 0.75);
    worker.acknowledge(record);
    expect(await worker.commit()).toEqual([{ ...partitionOf(), error: null }]);
    expect(worker.warnings).toEqual([expect.stringContaining("not renewed")]);
  });

  test("a group that assigns nothing is blamed on the share state topic", async () => {
    const cluster = clusterOf("a");
    cluster.hook("ShareGroupHeartbeat", async (_, usual) => ({ ...(await usual()), assignment: null }));
    const worker = cluster.worker();
    expect(await worker.next(25_000)).toEqual([]);
    const advice = expect.stringContaining("share.coordinator.state.topic.replication.factor");
    expect([worker.status(), worker.warnings]).toMatchObject([{ state: "stalled", reason: advice }, [advice]]);
  });
});

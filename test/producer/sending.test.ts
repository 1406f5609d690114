import { expect, test, vi } from "vitest";
import { ConsumerRecord } from "../../src/protocol/records/record.ts";
import { numbered } from "../support/consumers.ts";
import { countsOf, ProducerCluster, TOPIC, warmedUp } from "./producer-cluster.ts";

/** Brokers whose clients draw partitions at random, and the same on every run. */
function withDice(partitionCount, options = {}) {
  const brokers = new ProducerCluster(partitionCount, options);
  let seed = 1;
  brokers.platform.random = () => {
    seed = (seed * 48_271) % 2_147_483_647;
    return seed / 2_147_483_647;
  };
  return brokers;
}

test("the constructor does no I/O and sets no timer", async () => {
  const brokers = new ProducerCluster();
  brokers.producer();
  await brokers.clock.advance(1000);
  expect([brokers.sockets.length, brokers.clock.fired]).toEqual([0, 0]);
});

test("a batch waits linger.ms for company, unless it is full or flushed", async () => {
  const { brokers, producer, clock } = await warmedUp({ "linger.ms": 100, "batch.size": 1000 });
  void producer.outcomeOf("a");
  await clock.advance(99);
  void producer.outcomeOf("b");
  expect(countsOf(brokers)).toEqual([]);
  await clock.advance(5);
  expect(countsOf(brokers)).toEqual([2]);

  for (let count = 0; count < 3; count++) void producer.outcomeOf("x".repeat(400));
  await clock.advance(5);
  expect(countsOf(brokers)).toEqual([2, 2]);

  const seen = vi.fn();
  void producer.outcomeOf("c").then(seen);
  await clock.until(producer.flush(), 5);
  expect(countsOf(brokers)).toEqual([2, 2, 2]);
  expect(seen).toHaveBeenCalled();
});

test("a request holds no more than max.request.size, and every partition has its turn", async () => {
  const { brokers, producer, clock } = await warmedUp({ "max.request.size": 1000, "batch.size": 1 }, 4);
  for (let at = 0; at < 40; at++) void producer.outcomeOf("x".repeat(400), { partition: Math.floor(at / 10) });
  await clock.until(producer.flush());

  const shares = brokers.requestsOf("Produce").map(({ body }) => body.topicData[0].partitionData.length);
  expect(Math.max(...shares)).toBe(2);
  expect(new Set(brokers.arrivals.slice(0, 4).map(({ partition }) => partition)).size).toBe(4);
});

test("records without a key fill a batch on one partition before they move on, and avoid one without a leader", async () => {
  const brokers = withDice(4);
  brokers.elect(3, -1);
  const producer = brokers.producer({ "batch.size": 1000 });
  const sent = await brokers.clock.until(
    producer.send(numbered(800).map(() => ({ topic: TOPIC, value: "x".repeat(100) }))),
  );

  expect(new Set(sent.map(({ partition }) => partition))).toEqual(new Set([0, 1, 2]));
  expect(new Set(countsOf(brokers))).toEqual(new Set([8]));
});

test("bytes are copied before send returns, whether or not the record has to wait", async () => {
  const brokers = new ProducerCluster();
  const producer = brokers.producer();
  const bytes = Buffer.alloc(1);
  for (const round of ["ab", "cd"]) {
    for (const letter of round)
      void producer.outcomeOf(bytes.fill(letter), { key: letter, headers: [{ key: "h", value: bytes }] });
    await brokers.clock.until(producer.flush());
  }
  const seen = brokers
    .records()
    .map(({ key, value, headers }) => `${Buffer.from(key)}${value}${Buffer.from(headers[0].value)}`);
  expect(seen).toEqual(["aaa", "bbb", "ccc", "ddd"]);
});

test("at buffer.memory, ready waits and sends queue in order, until acknowledgements make room", async () => {
  const { brokers, producer, clock } = await warmedUp({
    "buffer.memory": 5000,
    "batch.size": 1000,
    "linger.ms": 60_000,
  });
  let most = 0;
  const values = numbered(300, "x".repeat(100));
  const writing = (async () => {
    for (const value of values) {
      await producer.ready();
      void producer.outcomeOf(value);
      most = Math.max(most, producer.metrics().bufferedBytes);
    }
    await producer.flush();
  })();
  await clock.until(writing, 1000);

  expect(brokers.values().slice(1)).toEqual(values);
  expect(most).toBeGreaterThan(4500);
  expect(most).toBeLessThan(5500);
});

test("a send that finds no room within max.block.ms says so", async () => {
  const { brokers, producer, clock } = await warmedUp({ "buffer.memory": 1000, "max.block.ms": 500 });
  brokers.fateOf = () => "silent";
  void producer.outcomeOf("x".repeat(800));
  const error = await clock.until(producer.outcomeOf("x".repeat(800)), 500);
  expect(error).toMatchObject({ code: "TIMEOUT", topic: TOPIC, message: expect.stringContaining("buffer.memory") });
});

test("a missing topic holds up no other, is warned of, and is named after max.block.ms", async () => {
  const brokers = new ProducerCluster();
  const producer = brokers.producer({ "max.block.ms": 10_000 });
  const missing = producer.outcomeOf("a", { topic: "missing" });
  await brokers.clock.advance(5000);
  expect(await brokers.clock.until(producer.outcomeOf("b"), 50)).toMatchObject({ offset: 0n });

  expect(producer.warnings).toEqual([expect.stringContaining('"missing" does not exist')]);
  expect(await brokers.clock.until(missing)).toMatchObject({
    code: "TIMEOUT",
    topic: "missing",
    cause: { code: "UNKNOWN_TOPIC_OR_PARTITION" },
  });
});

test("a topic that may not be written to fails at once, and is asked about again for the next send", async () => {
  const brokers = new ProducerCluster();
  const fault = brokers.kafka.fail({ api: "Metadata", error: "TOPIC_AUTHORIZATION_FAILED", times: Infinity });
  const producer = brokers.producer();
  expect(await brokers.clock.until(producer.outcomeOf("a"), 50)).toMatchObject({ code: "TOPIC_AUTHORIZATION_FAILED" });
  fault.clear();
  expect(await brokers.clock.until(producer.outcomeOf("b"))).toMatchObject({ offset: 0n });
});

test("a partition that was just added is found, and one that does not exist is named", async () => {
  const { brokers, producer, clock } = await warmedUp();
  brokers.addPartition(2);
  expect(await clock.until(producer.outcomeOf("a", { partition: 1 }), 500)).toMatchObject({ partition: 1 });
  const error = await clock.until(producer.outcomeOf("b", { partition: 7 }), 3000);
  expect(error).toMatchObject({
    code: "UNKNOWN_TOPIC_OR_PARTITION",
    partition: 7,
    message: expect.stringContaining("0 to 1"),
  });
});

test("with max.block.ms 0 the first send fails, but has asked about its topic for the next", async () => {
  const brokers = new ProducerCluster();
  const producer = brokers.producer({ "max.block.ms": 0 });
  expect(await brokers.clock.until(producer.outcomeOf("a"), 0)).toMatchObject({ code: "TIMEOUT" });
  await brokers.clock.advance(50);
  expect(await brokers.clock.until(producer.outcomeOf("b"))).toMatchObject({ offset: 0n });
});

test.each([300_000, 0])(
  "after an idle hour, keys are placed by the partitions that there are now (metadata.max.age.ms %i)",
  async (maxAgeMs) => {
    const { brokers, producer, clock } = await warmedUp({ "metadata.max.age.ms": maxAgeMs });
    await clock.advance(1000);
    brokers.addPartition(2);
    await clock.advance(3_600_000);
    const records = numbered(20).map((key) => ({ topic: TOPIC, key, value: "a" }));
    const placesBy = async (sender) => (await clock.until(sender.send(records), 100)).map(({ partition }) => partition);

    expect(await placesBy(producer)).toEqual(await placesBy(brokers.producer()));
  },
);

test.each([0, 60_000])("outdated metadata will do if no newer comes (max.block.ms %i)", async (maxBlockMs) => {
  const { brokers, producer, clock } = await warmedUp({ "max.block.ms": maxBlockMs });
  await clock.advance(3_600_000);
  brokers.handlers.Metadata = () => undefined;
  expect(await clock.until(producer.outcomeOf("a"), 3100)).toHaveProperty("offset");
});

test("a busy producer does not wait for metadata that has only grown old", async () => {
  const { brokers, producer, clock } = await warmedUp({ "metadata.max.age.ms": 1000, "linger.ms": 10_000 });
  brokers.handlers.Metadata = () => undefined;
  void producer.outcomeOf("a");
  await clock.advance(5000);
  void producer.outcomeOf("b");
  await clock.until(producer.flush(), 50);
  expect(brokers.values()).toEqual(["first", "a", "b"]);
});

test("where nothing listens, a send names the address", async () => {
  const brokers = Object.assign(new ProducerCluster(), { accept: () => "refuse" });
  const error = await brokers.clock.until(brokers.producer().outcomeOf("a"), 60_000);
  expect(error.message).toMatch(/"orders" timed out after 60000 ms.*broker1\.test:9092/);
});

test("an array's records fail alone, and the error has each one's outcome", async () => {
  const { brokers, producer, clock } = await warmedUp({ "max.request.size": 500 });
  const records = ["a", "x".repeat(500), "bad", 7, "b"].map((value) => ({ topic: TOPIC, value }));
  const error = await clock.until(producer.send(records).catch((error) => error));

  expect(brokers.values()).toEqual(["first", "a", "b"]);
  expect(error.message).toMatch(
    /^3 of 5 failed\. A record for topic "orders" takes 586 bytes, and max.request.size is 500/,
  );
  expect(error.results.map(({ value, reason }) => value?.offset ?? reason.code)).toEqual([
    1n,
    "MESSAGE_TOO_LARGE",
    "INVALID_RECORD",
    "SERIALIZATION_FAILED",
    2n,
  ]);
  expect(producer.metrics().records).toMatchObject({ total: 3, failed: 3 });
  expect(await producer.send([])).toEqual([]);
});

test("single sends and arrays that share a batch each get their own offsets", async () => {
  const { producer, clock } = await warmedUp();
  const pair = [
    { topic: TOPIC, value: "" },
    { topic: TOPIC, value: null },
  ];
  const sent = await clock.until(Promise.all([producer.send(pair[0]), producer.send(pair), producer.send(pair[1])]));
  expect(sent.flat().map(({ offset }) => offset)).toEqual([1n, 2n, 3n, 4n]);
});

test("an async serializer keeps the order of the calls; its error passes through; one that hangs times out", async () => {
  const brokers = new ProducerCluster();
  const mine = new Error("mine");
  const producer = brokers.producer({
    "max.block.ms": 1000,
    "value.serializer": (delayMs, { headers }) => {
      headers.push({ key: "schema", value: "1" });
      if (delayMs === 0) return "0";
      return new Promise((resolve, reject) =>
        brokers.clock.after(delayMs, () => (delayMs === 5 ? reject(mine) : resolve(`${delayMs}`))),
      );
    },
  });
  const outcomes = await brokers.clock.until(
    Promise.all([300, 5, 0, 10, 5000, 20].map((value) => producer.outcomeOf(value))),
  );

  expect(brokers.values()).toEqual(["300", "0", "10", "20"]);
  expect(brokers.records()[0].headers).toMatchObject([{ key: "schema" }]);
  expect(outcomes[1]).toBe(mine);
  expect(outcomes[4].message).toContain("serializer has not finished");
  await brokers.clock.advance(10_000);
  expect(producer.metrics().bufferedBytes).toBe(0);
});

test("a custom partitioner sees the bytes; a bad answer fails that record alone", async () => {
  const partition = ({ value }) => (value[0] === 0x21 ? 9 : value.length % 3);
  const { producer, clock } = await warmedUp({ "partitioner.class": { partition } }, 3);
  const outcomes = await clock.until(Promise.all(["é", "!", "a"].map((value) => producer.outcomeOf(value))));
  expect(outcomes.map(({ partition, message }) => partition ?? message)).toEqual([
    2,
    expect.stringContaining("0 to 2"),
    1,
  ]);
});

test.each([
  [null, /A record is/],
  [{ value: "a" }, /topic's name/],
  [{ topic: TOPIC, key: "a" }, /no value. For a tombstone, give null/],
  [{ topic: TOPIC, messages: [{ value: "a" }] }, /no "messages".*array of \{ topic, key, value \}/],
  [{ topic: TOPIC, value: "a", partition: -1 }, /whole number/],
  [{ topic: TOPIC, value: "a", timestamp: "1" }, /timestamp/],
  [{ topic: TOPIC, value: "a", headers: new Map([["a", "b"]]) }, /array of \{ key, value \}/],
  [{ topic: TOPIC, value: "a", headers: { retries: 3 } }, /header "retries" of a record .* must be a string/],
  [{ topic: TOPIC, value: "a", headers: [null] }, /array of \{ key, value \}/],
  [{ topic: TOPIC, value: "a", headers: Array(1) }, /array of \{ key, value \}/],
  [{ topic: TOPIC, value: { a: 1 } }, /value .* must be a string, a Uint8Array or null/],
])("send(%j) rejects, and says why", async (record, message) => {
  await expect(new ProducerCluster().producer().send(record)).rejects.toMatchObject({
    name: "KafkaError",
    message: expect.stringMatching(message),
  });
});

const consumed = () =>
  new ConsumerRecord(
    TOPIC,
    0,
    7n,
    1234,
    "CreateTime",
    Buffer.from("k"),
    Buffer.from("v"),
    [{ key: "h", value: null }],
    3,
  );
const RECORD = { topic: TOPIC, value: "a" };

test.each([
  ["Key", (producer) => producer.send({ ...RECORD, Key: "k" }), /no field "Key"\. Did you mean "key"/],
  ["header", (producer) => producer.send({ ...RECORD, header: [] }), /Did you mean "headers"/],
  ["Topic", (producer) => producer.send({ Topic: TOPIC, value: "a" }), /Did you mean "topic"/],
  ["vaule, in an array", (producer) => producer.send([{ topic: TOPIC, vaule: "a" }]), /Did you mean "value"/],
  ["an offset", (producer) => producer.send({ ...RECORD, offset: 5n }), /no field "offset"/],
  ["Key, on a consumed record", (producer) => producer.send({ ...consumed(), Key: "k" }), /Did you mean "key"/],
  ["Value, in a header", (producer) => producer.send({ ...RECORD, headers: [{ key: "h", Value: "a" }] }), /"value"\?/],
  ["two records", (producer) => producer.send(RECORD, RECORD), /array of records, and then { signal, timeoutMs }/],
  ["two arrays", (producer) => producer.send([RECORD], [RECORD]), /send takes a record/],
  ["a topic and a value", (producer) => producer.send(TOPIC, "a"), /send takes a record.*topic, key, value/],
  ["timeout", (producer) => producer.send(RECORD, { timeout: 1 }), /Did you mean "timeoutMs"/],
  ["a bare signal", (producer) => producer.send(RECORD, new AbortController().signal), /as { signal }/],
  ["a callback", (producer) => producer.send(RECORD, {}, () => {}), /send takes a record/],
  ["one header", (producer) => producer.send({ ...RECORD, headers: { key: "h", value: "a" } }), /even for one header/],
  ["timeoutMS", (producer) => producer.partitionsFor(TOPIC, { timeoutMS: 1 }), /Did you mean "timeoutMs"/],
])("a call with %s is refused, names what is right, and sends nothing", async (_, call, message) => {
  const { brokers, producer, clock } = await warmedUp();
  const error = await clock.until(call(producer).catch((error) => error));
  expect(error).toMatchObject({ code: "INVALID_ARGUMENT", message: expect.stringMatching(message) });
  await clock.until(producer.flush());
  expect(brokers.values()).toEqual(["first"]);
});

test("a consumed record can be sent as it is, and so can a copy of it", async () => {
  const { brokers, producer, clock } = await warmedUp();
  await clock.until(producer.send([consumed(), { ...consumed(), value: "changed" }]));
  expect(brokers.records().slice(1)).toMatchObject(
    ["v", "changed"].map((value) => ({ value, timestamp: 1234, headers: [{ key: "h", value: null }] })),
  );
});

test("with acks 0 a send settles once it is written, and close waits until the broker has read it", async () => {
  const { brokers, producer, clock } = await warmedUp({ acks: 0, "batch.size": 1 });
  await clock.advance(10);
  brokers.latencyMs = 100;
  const outcomes = [];
  for (const value of numbered(12)) void producer.outcomeOf(value).then((outcome) => outcomes.push(outcome));
  await clock.advance(1);
  expect(outcomes.map(({ offset }) => offset)).toEqual(Array(5).fill(-1n));

  await clock.until(producer.close());
  expect(brokers.values()).toEqual(["first", ...numbered(12)]);
  expect(brokers.requestsOf("InitProducerId")).toEqual([]);
});

test("close delivers what was sent, refuses more, and at its timeout fails the rest and leaves nothing running", async () => {
  const { brokers, producer, clock } = await warmedUp({ "linger.ms": 60_000, "buffer.memory": 1000 }, 2);
  brokers.elect(1, -1);
  const sends = [
    producer.outcomeOf("a", { partition: 0 }),
    producer.outcomeOf("b", { partition: 1 }),
    producer.outcomeOf("c", { topic: "missing" }),
    producer.outcomeOf("x".repeat(900), { partition: 0 }),
  ];
  const waits = [producer.ready(), producer.flush()];
  await clock.until(producer.close(500), 500);

  const outcomes = await Promise.all([...sends, producer.outcomeOf("late")]);
  expect(outcomes.map(({ offset, code }) => offset ?? code)).toEqual([1n, "CLOSED", "CLOSED", "CLOSED", "CLOSED"]);
  await clock.until(Promise.all(waits), 10);
  await clock.advance(10);
  expect([brokers.openSockets.length, clock.pendingTimers]).toEqual([0, 0]);
});

test.each([
  [{}, 200_000, 262_144],
  [{ "batch.max.size": 50_000 }, 40_000, 50_000],
  [{ "batch.size": 16_384 }, 16_000, 16_384],
  [{ acks: 1 }, 16_000, 16_384],
])("under load, batches grow as far as %j allows", async (config, least, most) => {
  const { brokers, producer, clock } = await warmedUp(config);
  const values = numbered(2000, "x".repeat(1000));
  await clock.until(producer.send(values.map((value) => ({ topic: TOPIC, value }))));
  // The memory of the first batches is in use again by now.
  await clock.until(producer.send(values.map((value) => ({ topic: TOPIC, value }))));
  const largest = Math.max(...brokers.arrivals.map(({ size }) => size));
  expect([largest > least, largest <= most]).toEqual([true, true]);
  expect(brokers.values().slice(1).join()).toBe([...values, ...values].join());
});

test("a partition whose broker refuses a grown batch loses nothing, and goes back to batch.size", async () => {
  const { brokers, producer, clock } = await warmedUp({}, 1, { maxBatchBytes: 20_000 });
  const records = numbered(400, "x".repeat(1000)).map((value) => ({ topic: TOPIC, value }));
  await clock.until(producer.send(records));
  expect(brokers.arrivals.splice(0).map(({ answer }) => answer)).toContain("MESSAGE_TOO_LARGE");
  await clock.until(producer.send(records));
  expect(brokers.arrivals.filter(({ answer }) => answer)).toEqual([]);
  expect(brokers.values().slice(1).join()).toBe([...records, ...records].map(({ value }) => value).join());
});

test("records without a key still spread once batches have been refused as too large", async () => {
  const brokers = withDice(6, { maxBatchBytes: 20_000 });
  const [producer, { clock }] = [brokers.producer(), brokers];
  const send = () =>
    clock.until(producer.send(numbered(3000, "x".repeat(1000)).map((value) => ({ topic: TOPIC, value }))));
  await send();
  const sent = await send();
  for (let partition = 0; partition < 6; partition++) {
    expect(sent.filter((each) => each.partition === partition).length).toBeLessThan(1500);
  }
});

test("a serializer may give any thenable", async () => {
  // biome-ignore lint/suspicious/noThenProperty: that is what is tested
  const { brokers } = await warmedUp({ "value.serializer": (value) => ({ then: (resolve) => resolve(`${value}!`) }) });
  expect(brokers.values()).toEqual(["first!"]);
});

test("a client.id that no request could carry is refused at once", () => {
  expect(() => new ProducerCluster().producer({ "client.id": "x".repeat(40_000) })).toThrow(/"client.id".*10,000/);
});

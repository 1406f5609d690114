import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { batch } from "../../support/batches.ts";
import { numbered } from "../../support/consumers.ts";
import { partitionOf } from "../../support/orders-cluster.ts";
import { SEEDED } from "../../support/properties.ts";
import { DeadLetterCluster, dltHeaders, failingOn, textOf } from "./dead-letter-cluster.ts";

const hex = (bytes) => bytes && Buffer.from(bytes).toString("hex");
const fail = () => {
  throw new TypeError("no good");
};
const isSprings = ({ key }) => key.startsWith("kafka_dlt-");
const GROUP = { "group.id": "g", "auto.commit.interval.ms": 100 };

function setUp(records, config = {}, producerConfig = {}) {
  const broker = new DeadLetterCluster([batch(records)]);
  const consumer = broker.consumer({ ...GROUP, ...config });
  return { broker, consumer, deadLetter: { producer: broker.producer(producerConfig) } };
}

describe.each([
  ["run", "partition"],
  ["run", "key"],
  ["runBatches", "partition"],
])("%s in the order of the %s", (style, order) => {
  const run = (consumer, handler, options) => consumer[style](handler, { order, ...options });
  const threeOfOneKey = numbered(3).map((value) => ({ key: "k", value }));

  test("a record is retried, then written, then committed, and the rest go on", async () => {
    const { broker, consumer, deadLetter } = setUp(threeOfOneKey, { "max.poll.records": 1 });
    const handler = failingOn("1");
    void run(consumer, handler, { retry: { attempts: 3 }, deadLetter });
    await broker.until(() => broker.committed.get(0) === 3n);

    expect(handler.calls).toEqual(["0", "1", "1", "1", "2"]);
    expect(broker.letters.map(({ topic, value }) => [topic, textOf(value)])).toEqual([["orders-dlt", "1"]]);
    expect(consumer.metrics()).toMatchObject({
      records: { total: 3 },
      failures: { total: 3, retried: 2, skipped: 0, deadLettered: 1 },
    });
    expect(consumer.warnings).toEqual([
      expect.stringContaining("The handler threw RangeError on offset 1 of orders-0 (attempt 1). Retrying in 200 ms."),
      expect.stringContaining("(attempt 3). Its dead letter is at offset 0 of orders-dlt-0."),
    ]);
  });

  const overwrite = (bytes, { headers }) => {
    for (const header of headers) header.value?.fill(1);
    return bytes.fill(2);
  };
  test.each([
    ["bytes", "bytes"],
    ["string", "string"],
    ["a function that writes to its input", overwrite],
  ])("the bytes are the original ones with %s, whatever the handler and the serializers do", async (_, read) => {
    const [key, value] = [Uint8Array.of(0xff, 0), Uint8Array.of(0xc3, 0x28, 0x80)];
    const headers = [
      ["h", Uint8Array.of(0xfe)],
      ["h", null],
      ["empty", ""],
    ];
    const { broker, consumer, deadLetter } = setUp(
      [{ key, value, headers }],
      { "key.deserializer": read, "value.deserializer": read },
      { "key.serializer": fail, "value.serializer": "json", interceptors: [{ onSend: fail }] },
    );
    const vandal = (unit) => {
      for (const record of [unit].flat()) {
        for (const bytes of [record.key, record.value, record.headers[0]?.value]) bytes?.fill?.(3);
        record.headers.length = 0;
        Object.assign(record, { topic: "other", partition: 3, key: "k", value: { v: 1 }, timestamp: 0 });
      }
      fail();
    };
    const topic = (record) => {
      record.value.fill(4);
      return `${record.topic}-dlt`;
    };
    void run(consumer, vandal, { retry: { attempts: 2 }, deadLetter: { ...deadLetter, topic } });
    await broker.until(() => broker.committed.get(0) === 1n);

    const [letter] = broker.letters;
    expect([letter.partition, hex(letter.key), hex(letter.value)]).toEqual([0, "ff00", "c32880"]);
    expect(letter.headers.slice(0, 3).map(({ key, value }) => [key, hex(value)])).toEqual([
      ["h", "fe"],
      ["h", null],
      ["empty", ""],
    ]);
  });

  test("a record stays unfinished until its dead letter is acknowledged, and a graceful stop waits for that", async () => {
    const { broker, consumer, deadLetter } = setUp(threeOfOneKey, { "max.poll.records": 1 });
    const stop = new AbortController();
    broker.onProduce = () => {
      stop.abort();
      return broker.sleep(3000);
    };
    let hasEnded = false;
    void run(consumer, failingOn("1"), { deadLetter, signal: stop.signal }).then(() => (hasEnded = true));
    await broker.clock.advance(2000);
    expect([broker.committed.get(0), hasEnded]).toEqual([1n, false]);
    await broker.clock.advance(2000);
    expect([broker.committed.get(0), hasEnded, broker.letterValues]).toEqual([2n, true, ["1"]]);
  });

  test.each([
    ["TOPIC_AUTHORIZATION_FAILED", (broker) => (broker.onProduce = () => "TOPIC_AUTHORIZATION_FAILED")],
    ["MESSAGE_TOO_LARGE", (broker) => (broker.onProduce = () => "MESSAGE_TOO_LARGE")],
    ["TIMEOUT", (broker) => broker.replaceDeadLetterTopic()],
    ["CLOSED", (_, producer) => producer.close()],
  ])("a dead letter that meets %s fails the run, and its record stays uncommitted", async (code, spoil) => {
    const { broker, consumer, deadLetter } = setUp(threeOfOneKey, {}, { "max.block.ms": 2000 });
    spoil(broker, deadLetter.producer);
    const running = run(consumer, failingOn("1"), { deadLetter });
    const error = await broker.clock.until(running.catch((thrown) => thrown));
    expect(error).toMatchObject({ code: "DEAD_LETTER_FAILED", ...partitionOf(0), offset: 1n, cause: { code } });
    expect(error.message).toContain('"orders-dlt"');
    expect(textOf(error.record.value)).toBe("1");
    await broker.clock.until(consumer.commitSync());
    expect([broker.committed.get(0), consumer.metrics().failures.deadLettered]).toEqual([1n, 0]);
    expect((await consumer.next())[0].value).toBe("1");
  });
});

test("close does not wait for a dead letter, and does not commit its record", async () => {
  const { broker, consumer, deadLetter } = setUp(numbered(3));
  broker.onProduce = () => broker.sleep(3000).then(() => "TOPIC_AUTHORIZATION_FAILED");
  const run = consumer.run(failingOn("1"), { deadLetter });
  await broker.clock.advance(1000);
  await broker.clock.until(Promise.all([consumer.close(), run]), 1000);
  await broker.clock.advance(5000);
  expect(broker.committed.get(0)).toBe(1n);
});

test("no dead letter is written for a handler that fails after close", async () => {
  const { broker, consumer, deadLetter } = setUp(numbered(1));
  void consumer.run(() => broker.sleep(2000).then(fail), { deadLetter });
  await broker.clock.advance(1000);
  await broker.clock.until(consumer.close());
  await broker.clock.advance(5000);
  expect(broker.letters).toEqual([]);
});

test("records that an earlier read left decoded have their original bytes too", async () => {
  const { broker, consumer, deadLetter } = setUp(["[0]", "[ 1 ]"], { "value.deserializer": "json" });
  const stop = new AbortController();
  await broker.clock.until(consumer.run(() => stop.abort(), { signal: stop.signal }));
  void consumer.run(fail, { deadLetter });
  await broker.until(() => broker.committed.get(0) === 2n);
  expect(broker.letterValues).toEqual(["[ 1 ]"]);
});

test("a tombstone stays one, and an empty value stays empty", async () => {
  const { broker, consumer, deadLetter } = setUp([{ key: "k" }, { value: "" }]);
  void consumer.run(fail, { deadLetter });
  await broker.until(() => broker.letters.length === 2);
  expect(broker.letters.map(({ key, value }) => [hex(key), hex(value)])).toEqual([
    ["6b", null],
    [null, ""],
  ]);
});

test("a dead letter keeps its partition number if its topic has one, after a single lookup", async () => {
  const broker = new DeadLetterCluster(...["a", "b", "c"].map((prefix) => [batch(numbered(20, prefix))]));
  broker.replaceDeadLetterTopic(2);
  const producer = broker.producer();
  void broker.consumer().run(fail, { deadLetter: { producer } });
  await broker.until(() => broker.letters.length === 60);
  const partitionsOf = (prefix) => [
    ...new Set(broker.letters.filter(({ value }) => textOf(value)[0] === prefix).map(({ partition }) => partition)),
  ];
  expect([partitionsOf("a"), partitionsOf("b")]).toEqual([[0], [1]]);
  expect(producer.metrics().requests.Metadata.count).toBeLessThanOrEqual(2);
});

test("a dead letter waits for a topic that is being created", async () => {
  const { broker, consumer, deadLetter } = setUp(numbered(1));
  broker.replaceDeadLetterTopic();
  broker.clock.after(3000, () => broker.replaceDeadLetterTopic(1));
  void consumer.run(fail, { deadLetter });
  await broker.until(() => broker.committed.get(0) === 1n);
  expect(broker.letterValues).toEqual(["0"]);
});

describe("headers", () => {
  async function letterFor(record, thrown: unknown = new TypeError("no good"), ...configs) {
    const { broker, consumer, deadLetter } = setUp([record], ...configs);
    void consumer.run(() => Promise.reject(thrown), { deadLetter });
    await broker.until(() => broker.committed.get(0) === 1n);
    const [letter] = broker.letters;
    return { letter, consumer, texts: (name) => dltHeaders(letter, name).map(String) };
  }

  test("are Spring Kafka's, in its order", async () => {
    class OutOfStock extends Error {}
    const error = new OutOfStock("none left", { cause: new RangeError("below zero") });
    const { letter, texts } = await letterFor({ value: "v", timestamp: 0x0102030405 }, error);
    expect(letter.headers.map(({ key, value }) => [key, key.endsWith("trace") ? "" : textOf(value)])).toEqual([
      ["kafka_dlt-exception-fqcn", "OutOfStock"],
      ["kafka_dlt-exception-cause-fqcn", "OutOfStock"],
      ["kafka_dlt-exception-message", "none left"],
      ["kafka_dlt-exception-stacktrace", ""],
      ["kafka_dlt-original-topic", "orders"],
      ["kafka_dlt-original-partition", "\0\0\0\0"],
      ["kafka_dlt-original-offset", "\0\0\0\0\0\0\0\0"],
      ["kafka_dlt-original-timestamp", "\0\0\0\x01\x02\x03\x04\x05"],
      ["kafka_dlt-original-timestamp-type", "CreateTime"],
      ["kafka_dlt-original-consumer-group", "g"],
    ]);
    expect(texts("exception-stacktrace")[0]).toMatch(/none left\n +at .*\nCaused by: RangeError: below zero\n +at /s);
  });

  test("a dead letter of a dead letter has both origins, and only the last error", async () => {
    const headers = ["original-topic", "exception-message", "key-exception-message"].map((name) => [
      `kafka_dlt-${name}`,
      "earlier",
    ]);
    const { texts } = await letterFor({ value: "v", headers });
    expect(["original-topic", "exception-message", "key-exception-message"].map(texts)).toEqual([
      ["earlier", "orders"],
      ["no good"],
      [],
    ]);
  });

  const circle = new Error("round");
  circle.cause = circle;
  test.each([
    ["text", "string", "text"],
    [null, "null", "null"],
    [Object.create(null), "Error", "an object that is not an Error"],
    [circle, "Error", "round"],
  ])("anything can be thrown: %#", async (thrown, name, message) => {
    const { texts } = await letterFor("v", thrown);
    expect([...texts("exception-fqcn"), ...texts("exception-message")]).toEqual([name, message]);
  });

  test("a long message is cut between characters, and leaves room for the stack's frames", async () => {
    const { texts } = await letterFor("v", new Error("€".repeat(100_000)));
    expect(texts("exception-message")).toEqual(["€".repeat(682)]);
    expect(texts("exception-stacktrace")[0]).toContain("dead-letters.test.ts");
  });

  test.each([
    [1000, 9],
    [350, 6],
    [100, 0],
  ])("with %i bytes to spare, %i are added", async (spare, count) => {
    const error = Object.assign(new Error("no good"), { stack: "at x\n".repeat(400) });
    const record = { value: "v".repeat(5000), headers: [["own", "1"]] };
    const { letter, consumer } = await letterFor(record, error, {}, { "max.request.size": 5000 + spare });
    expect([letter.value.length, letter.headers[0].key]).toEqual([5000, "own"]);
    expect(letter.headers.filter(isSprings)).toHaveLength(count);
    expect(consumer.warnings[0]).toContain("max.request.size");
  });

  test("give way to the topic's size limit too", async () => {
    const { broker, consumer, deadLetter } = setUp(["v".repeat(5000)]);
    broker.replaceDeadLetterTopic({ configs: { "max.message.bytes": 5350 } });
    void consumer.run(fail, { deadLetter });
    await broker.until(() => broker.committed.get(0) === 1n);
    expect(broker.letters.map(({ headers }) => headers.length)).toEqual([6]);
  });
});

describe.each(["partition", "key"])("in the order of the %s, a record that will not deserialize", (order) => {
  test.each([
    ["value", "json", 1, "exception"],
    ["key", "json", 1, "key-exception"],
    ["value", (bytes) => JSON.parse(String(bytes)), 3, "exception"],
    ["key", async (bytes) => JSON.parse(String(bytes)), 3, "key-exception"],
  ])("in its %s, by %s, has %i attempts", async (part, deserializer, attempts, header) => {
    const records = ["0", "{secret", "2"].map((text) => ({ key: text, value: text }));
    const { broker, consumer, deadLetter } = setUp(records, { [`${part}.deserializer`]: deserializer });
    const seen = [];
    void consumer.run(({ offset }) => seen.push(offset), { order, retry: { attempts: 3 }, deadLetter });
    await broker.until(() => broker.committed.get(0) === 3n);

    expect([seen, broker.letterValues, consumer.metrics().failures.total]).toEqual([[0n, 2n], ["{secret"], attempts]);
    expect(String(dltHeaders(broker.letters[0], `${header}-message`))).toContain(`Cannot deserialize the ${part}`);
    expect(String(dltHeaders(broker.letters[0], "exception-cause-fqcn"))).toBe("SyntaxError");
    expect(consumer.warnings.join()).not.toContain("secret");
  });
});

describe("narrowing a batch down", () => {
  test("the batch has its retries, each half one try, and the single record its own retries", async () => {
    const { broker, consumer, deadLetter } = setUp(numbered(8));
    const handler = failingOn("2");
    void consumer.runBatches(handler, { retry: { attempts: 2 }, deadLetter });
    await broker.until(() => broker.committed.get(0) === 8n);
    const all = numbered(8).join();
    expect(handler.calls).toEqual([all, all, "0,1,2,3", "0,1", "2,3", "2", "2", "3", "4,5,6,7"]);
    expect([broker.letterValues, consumer.metrics().records.total]).toEqual([["2"], 8]);
  });

  test("a batch that fails only for its size leaves no dead letter", async () => {
    const { broker, consumer, deadLetter } = setUp(numbered(8));
    void consumer.runBatches((records) => records.length > 2 && fail(), { deadLetter, onError: () => "dead-letter" });
    await broker.until(() => broker.committed.get(0) === 8n);
    expect(broker.letters).toEqual([]);
  });

  test("each record is handled or written, once and in order, through gaps, finish, pauses and little memory", async () => {
    const record = fc.record({ isBad: fc.nat(3).map((n) => n === 0), gap: fc.nat(2) });
    const scenario = fc.record({
      logs: fc.array(fc.array(record, { minLength: 1, maxLength: 12 }), { minLength: 1, maxLength: 3 }),
      limit: fc.integer({ min: 1, max: 12 }),
      attempts: fc.integer({ min: 1, max: 2 }),
      finishes: fc.boolean(),
      pauses: fc.boolean(),
      budget: fc.constantFrom(2000, 1_000_000),
    });
    const check = async ({ logs, limit, attempts, finishes, pauses, budget }) => {
      const written = logs.map((log) => {
        let offset = -1;
        return log.map(({ isBad, gap }) => {
          offset += 1 + gap;
          return { value: `${isBad ? "bad" : "good"} ${offset}`, offsetDelta: offset };
        });
      });
      const broker = new DeadLetterCluster(...written.map((records) => [batch(records)]));
      const consumer = broker.consumer({ ...GROUP, "max.poll.records": limit, "fetch.buffer.max.bytes": budget });
      const handled = logs.map(() => []);
      const handler = async (records, { finish }) => {
        const place = [partitionOf(records[0].partition)];
        if (pauses) consumer.pause(place);
        if (pauses) broker.clock.after(5, () => consumer.resume(place));
        if (!finishes && records.some(({ value }) => value.startsWith("bad"))) fail();
        for (const each of records) {
          if (each.value.startsWith("bad")) fail();
          handled[each.partition].push(each.value);
          if (finishes) finish(each);
        }
      };
      const deadLetter = { producer: broker.producer() };
      void consumer.runBatches(handler, { concurrency: 1, retry: { attempts, backoffMs: 10 }, deadLetter });
      await broker.until(() => logs.every((_, at) => broker.committed.get(at) === broker.endOf(at)));
      for (const [at, records] of written.entries()) {
        const those = (kind) => records.map(({ value }) => value).filter((value) => value.startsWith(kind));
        expect(handled[at]).toEqual(those("good"));
        const letters = broker.letters.filter(({ partition }) => partition === at);
        expect(letters.map(({ value }) => textOf(value))).toEqual(those("bad"));
      }
    };
    await fc.assert(fc.asyncProperty(scenario, check), { ...SEEDED, numRuns: 60 });
  });
});

describe("a dead-letter topic that this consumer reads", () => {
  const loop = { code: "INVALID_ARGUMENT", message: expect.stringContaining("would come back without end") };

  test.each([[["orders", "dead"]], [/^(orders|dead)/]])("is refused at once, subscribed as %s", async (topics) => {
    const broker = new DeadLetterCluster([]);
    const consumer = broker.unassignedConsumer(GROUP);
    consumer.subscribe(topics);
    const deadLetter = { producer: broker.producer(), topic: "dead" };
    await expect(consumer.run(fail, { deadLetter })).rejects.toMatchObject(loop);
  });

  test("fails the run if a function gives the record's own topic", async () => {
    const { broker, consumer, deadLetter } = setUp(numbered(1));
    const run = consumer.run(fail, { deadLetter: { ...deadLetter, topic: ({ topic }) => topic } });
    await expect(broker.clock.until(run)).rejects.toMatchObject({ code: "DEAD_LETTER_FAILED", cause: loop });
  });

  test("may be a step of a chain, until a record has failed there ten times", async () => {
    const visits = (length) => ({
      value: "v",
      headers: Array(length).fill(["kafka_dlt-original-topic", "orders-dlt"]),
    });
    const { broker, consumer, deadLetter } = setUp([visits(0), visits(9), visits(10)]);
    const other = { topic: "orders-dlt", partition: 0 };
    consumer.assign([partitionOf(0), other]);
    consumer.seek(other, 0);
    consumer.pause([other]);
    await expect(broker.clock.until(consumer.run(fail, { deadLetter }))).rejects.toMatchObject({
      offset: 2n,
      cause: loop,
    });
    expect(broker.letters).toHaveLength(2);
  });
});

test.each([
  [() => undefined, "What deadLetter.topic returns must be a topic's name"],
  [async () => "dead", "What deadLetter.topic returns must be a topic's name"],
  [fail, "no good"],
])("a topic function that gives no name fails the run: %#", async (topic, message) => {
  const { broker, consumer, deadLetter } = setUp(numbered(1));
  await expect(broker.clock.until(consumer.run(fail, { deadLetter: { ...deadLetter, topic } }))).rejects.toMatchObject({
    code: "DEAD_LETTER_FAILED",
    message: expect.stringContaining(message),
  });
});

test.each([
  [({ producer }) => producer, "deadLetter: { producer }"],
  [() => "orders-dlt", "deadLetter must be an object"],
  [() => null, "deadLetter must be an object"],
  [() => ({ topic: "dead" }), "must be a KafkaProducer"],
  [() => ({ producer: { send() {} } }), "must be a KafkaProducer"],
  [({ producer }) => ({ producer, topics: "dead" }), 'Did you mean "topic"'],
  [({ producer }) => ({ producer, topic: "dead letters" }), "must be a topic's name"],
  [({ producer }) => ({ producer, topic: null }), "must be a topic's name"],
  [(_, broker) => ({ producer: broker.producer({ acks: 0 }) }), '"acks" 0'],
  [(_, broker) => ({ producer: broker.producer({ "transactional.id": "t" }) }), '"transactional.id"'],
])("a senseless option is refused: %# %s", async (make, message) => {
  const { broker, consumer, deadLetter } = setUp(numbered(1));
  await expect(consumer.run(fail, { deadLetter: make(deadLetter, broker) })).rejects.toMatchObject({
    code: "INVALID_ARGUMENT",
    message: expect.stringContaining(message),
  });
});

test("a record that will not deserialize gets one letter, though its leader changes while that is written", async () => {
  const broker = new DeadLetterCluster([batch(["{", "2"])], { brokers: 2 });
  const [consumer, done] = [broker.consumer({ "value.deserializer": "json", "metadata.max.age.ms": 200 }), []];
  broker.onProduce = async () => {
    broker.elect(0);
    await broker.sleep(1000);
  };
  void consumer.run(({ value }) => done.push(value), { deadLetter: { producer: broker.producer() } });
  await broker.clock.advance(5000);
  expect([broker.letterValues, done]).toEqual([["{"], [2]]);
});

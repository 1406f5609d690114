import fc from "fast-check";
import { expect, test } from "vitest";
import { AdminClient, KafkaProducer } from "../../src/index.ts";
import { numbered, recordingLogger } from "../support/consumers.ts";
import { WRAPPERS, wrappers } from "../support/faulty-interceptors.ts";
import { ProducerCluster, TOPIC } from "./producer-cluster.ts";

function setUp(interceptorsOf, config = {}) {
  const brokers = new ProducerCluster();
  const { clock } = brokers;
  const sleep = (ms) => new Promise<void>((resolve) => clock.after(ms, resolve));
  return { brokers, clock, producer: brokers.producer({ interceptors: interceptorsOf(sleep), ...config }) };
}

const headersOf = ({ headers }) => headers.map(({ key, value }) => `${key}=${Buffer.from(value)}`);

test.each(WRAPPERS)(
  "with an onSend that %s, each record is sent once, in order, and has its own outcome",
  async (name) => {
    let wait = 50;
    const { brokers, clock, producer } = setUp((sleep) => [{ onSend: wrappers(() => sleep(wait--))[name] }]);
    const outcomes = await clock.until(Promise.all(["a", "bad", "b", "c"].map((value) => producer.outcomeOf(value))));
    expect(outcomes.map(({ code, offset }) => code ?? offset)).toEqual([0n, "INVALID_RECORD", 1n, 2n]);
    await clock.advance(100);
    expect(brokers.values()).toEqual(["a", "b", "c"]);
    expect(producer.warnings).toEqual(
      /throws|rejects|never|twice|again|returned/.test(name) ? [expect.stringContaining("interceptors[0].onSend")] : [],
    );
  },
);

test("no chain of faults changes what is written, and flush waits for all of it", async () => {
  const faults = fc.array(fc.constantFrom(...WRAPPERS), { minLength: 8, maxLength: 30 });
  await fc.assert(
    fc.asyncProperty(faults, fc.infiniteStream(fc.nat(20)), async (names, waits) => {
      let calls = 0;
      const { brokers, clock, producer } = setUp((sleep) => {
        const all = wrappers(() => sleep(waits.next().value));
        const onSend = (record, next) => all[names[calls++ % names.length]](record, next);
        return [{ onSend }, { onSend }, { onSend }];
      });
      const values = numbered(12);
      const sent = producer.send(values.slice(0, 6).map((value) => ({ topic: TOPIC, value })));
      for (const value of values.slice(6)) void producer.outcomeOf(value);
      await clock.until(producer.flush());
      expect(brokers.values()).toEqual(values);
      expect((await clock.until(sent)).map(({ offset }) => Number(offset))).toEqual([0, 1, 2, 3, 4, 5]);
    }),
    { numRuns: 40, seed: 1 },
  );
});

test("the first interceptor is outermost, and each gets the record of the one before", async () => {
  const steps = [];
  const stamping = (key) => ({
    async onSend(record, next, client) {
      steps.push(`${key} ${client.clientId} ${record.headers.length}`);
      steps.push(`${key} ${(await next({ ...record, headers: [...record.headers, { key, value: "1" }] })).offset}`);
    },
  });
  const { brokers, clock, producer } = setUp(() => [stamping("a"), stamping("b")], { "client.id": "shop" });
  await clock.until(producer.outcomeOf("x"));
  expect(steps).toEqual(["a shop 0", "b shop 1", "b 0", "a 0"]);
  expect(headersOf(brokers.records()[0])).toEqual(["a=1", "b=1"]);
});

test("an interceptor cannot change the caller's record, nor the caller the bytes that wait for one", async () => {
  const { brokers, clock, producer } = setUp((sleep) => [
    {
      async onSend(record, next) {
        record.headers.push({ key: "added", value: "1" });
        await sleep(10);
        return next();
      },
    },
  ]);
  const record = { topic: TOPIC, value: Buffer.from("kept"), headers: [{ key: "own", value: Buffer.from("1") }] };
  const sent = producer.send(record);
  record.value.fill(0);
  record.headers[0].value.fill(0);
  await clock.until(sent);
  expect(record.headers).toHaveLength(1);
  expect([brokers.values(), headersOf(brokers.records()[0])]).toEqual([["kept"], ["own=1", "added=1"]]);
});

test("an interceptor that hangs before next fails its send after max.block.ms, and the record is never sent", async () => {
  const { brokers, clock, producer } = setUp(
    (sleep) => [{ onSend: (record, next) => (record.value === "slow" ? sleep(5000).then(() => next()) : next()) }],
    { "max.block.ms": 1000 },
  );
  const [slow] = await clock.until(Promise.all([producer.outcomeOf("slow"), producer.outcomeOf("after")]), 2000);
  expect(slow).toMatchObject({ code: "TIMEOUT", message: expect.stringContaining("interceptor has not called next") });
  await clock.advance(6000);
  expect(brokers.values()).toEqual(["after"]);
});

test("a record that waits for its interceptor belongs to the transaction in which it was sent", async () => {
  const { brokers, clock, producer } = setUp((sleep) => [{ onSend: (_, next) => sleep(200).then(() => next()) }], {
    "transactional.id": "t",
  });
  await clock.until(producer.initTransactions());
  producer.beginTransaction();
  producer.send({ topic: TOPIC, value: "committed" });
  await clock.until(producer.commitTransaction());
  expect(brokers.values()).toEqual(["committed"]);
  producer.beginTransaction();
  producer.send({ topic: TOPIC, value: "aborted" });
  await clock.until(producer.abortTransaction());
  producer.beginTransaction();
  await clock.advance(500);
  expect(brokers.values()).toEqual(["committed"]);
});

test("the topic may change at once, but not after an await", async () => {
  const { brokers, clock, producer } = setUp((sleep) => [
    {
      async onSend(record, next) {
        if (record.value === "late") await sleep(1);
        return next({ ...record, topic: TOPIC });
      },
    },
  ]);
  const sends = ["early", "late"].map((value) => producer.outcomeOf(value, { topic: "alias" }));
  expect((await clock.until(Promise.all(sends)))[1].message).toContain('must keep the record\'s topic, "alias"');
  expect(brokers.values()).toEqual(["early"]);
});

test("a mistake in a record is refused as it is without interceptors", async () => {
  const { clock, producer } = setUp(() => [{ onSend: (_, next) => next() }]);
  const plain = new ProducerCluster().producer();
  const base = { topic: TOPIC, value: "a" };
  for (const record of [
    null,
    {},
    { topic: TOPIC },
    { ...base, kye: "k" },
    { ...base, headers: 1 },
    { ...base, headers: [null] },
    { ...base, headers: [{ key: "k", vlaue: "v" }] },
  ]) {
    const { message } = await plain.send(record).catch((error) => error);
    await expect(clock.until(producer.send(record))).rejects.toThrow(message);
  }
});

test("onOpen and onClose are called once, with the same client, and their failures are only logged", async () => {
  const clients = [];
  const { clock, producer } = setUp(() => [
    { onOpen: () => Promise.reject(new Error("one")), onClose: () => JSON.parse("{") },
    { onOpen: (client) => clients.push(client), onClose: (client) => clients.push(client) },
  ]);
  await clock.until(Promise.all([producer.close(), producer.close()]));
  expect(clients).toHaveLength(2);
  expect(clients[1]).toBe(clients[0]);
  expect(clients[0]).toMatchObject({ type: "producer", groupId: null });
  expect(producer.warnings).toEqual([
    expect.stringContaining("onOpen failed"),
    expect.stringContaining("onClose failed"),
  ]);
});

test.each([
  [{ onSend() {} }, "must be an array of objects"],
  [[() => {}], "must be an array of objects"],
  [[undefined], "must be an array of objects"],
  [[{}], "some of the methods onSend"],
  [[{ onSend: true }], "some of the methods onSend"],
  ["com.example.Interceptor", "must be an array of objects"],
  [[{ onSend() {}, onComit() {} }], 'no method "onComit". Did you mean "onCommit"?'],
  [
    [
      new (class {
        onConsume() {}
      })(),
    ],
    'Did you mean "onPoll"?',
  ],
])("the setting %o is refused", (interceptors, message) => {
  expect(() => new KafkaProducer({ "bootstrap.servers": "broker1.test:9092", interceptors })).toThrow(message);
});

test("an admin client can share a configuration that has interceptors", async () => {
  const logger = recordingLogger();
  await new AdminClient({ "bootstrap.servers": "broker1.test:9092", interceptors: [{ onSend() {} }], logger }).close();
  expect(logger.warnings).toEqual([]);
});

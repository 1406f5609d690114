import { getEventListeners } from "node:events";
import { expect, test } from "vitest";
import { ProducerCluster, TOPIC, warmedUp } from "./producer-cluster.ts";

const record = (value, topic = TOPIC) => ({ topic, value });
const failureOf = (clock, send) => clock.until(send.then(() => undefined).catch((error) => error));

test("headers may be an object, in which an array repeats a name and undefined leaves it out", async () => {
  const { brokers, producer, clock } = await warmedUp();
  const headers = { text: "a", bytes: Uint8Array.of(98, 99), none: null, absent: undefined, twice: ["1", "2"] };
  await clock.until(producer.send({ ...record("v"), headers }));
  const written = brokers.records().at(-1).headers;
  expect(written.map(({ key, value }) => `${key}=${value && Buffer.from(value)}`)).toEqual([
    "text=a",
    "bytes=bc",
    "none=null",
    "twice=1",
    "twice=2",
  ]);
});

test("a serializer gets such headers as a list, and a value that is not text or bytes is refused", async () => {
  const seen = [];
  const { producer, clock } = await warmedUp({
    "value.serializer": (value, { headers }) => seen.push(headers) && value,
  });
  await clock.until(producer.send({ ...record("v"), headers: { a: "b" } }));
  expect(seen.at(-1)).toEqual([{ key: "a", value: "b" }]);
  const refused = producer.send({ ...record("v"), headers: { count: 5 } });
  expect(await failureOf(clock, refused)).toMatchObject({ code: "SERIALIZATION_FAILED" });
});

test("an interceptor gets them as a list too", async () => {
  const onSend = (given, next) => next({ ...given, headers: [...given.headers, { key: "added", value: "" }] });
  const { brokers, producer, clock } = await warmedUp({ interceptors: [{ onSend }] });
  await clock.until(producer.send({ ...record("v"), headers: { a: "b" } }));
  expect(brokers.records().at(-1).headers).toMatchObject([{ key: "a" }, { key: "added" }]);
});

test.each([null, "a=b", new Map(), new Headers({ a: "b" }), Promise.resolve({})])(
  "headers of %o are refused",
  async (headers) => {
    const { producer, clock } = await warmedUp();
    expect(await failureOf(clock, producer.send({ ...record("v"), headers }))).toMatchObject({
      code: "INVALID_ARGUMENT",
    });
  },
);

test("sends within their limits resolve as usual, and leave no timer and one listener", async () => {
  const { producer, clock } = await warmedUp();
  const options = { signal: new AbortController().signal, timeoutMs: 1e9 };
  const sends = [producer.send(record("a"), options), producer.send([record("b"), record("c")], options)];
  expect(await clock.until(Promise.all(sends))).toMatchObject([{ offset: 1n }, [{ offset: 2n }, { offset: 3n }]]);
  expect(getEventListeners(options.signal, "abort")).toHaveLength(1);
  await clock.until(producer.close());
  await clock.advance(1000);
  expect(clock.pendingTimers).toBe(0);
});

test("with a signal that is aborted already, nothing is sent", async () => {
  const { brokers, producer, clock } = await warmedUp();
  for (const given of [record("a"), [record("b")]]) {
    expect(await failureOf(clock, producer.send(given, { signal: AbortSignal.abort("why") }))).toMatchObject({
      code: "ABORTED",
      cause: "why",
      message: expect.stringContaining("was not sent"),
    });
  }
  await clock.until(producer.flush());
  expect(brokers.values()).toEqual(["first"]);
});

test("a record that has not joined a batch is withdrawn, and those around it are written", async () => {
  const brokers = new ProducerCluster();
  const producer = brokers.producer();
  const stop = new AbortController();
  const sends = [
    producer.send(record("a")),
    producer.send(record("b"), { signal: stop.signal }),
    producer.send(record("c")),
  ];
  stop.abort();
  const [, withdrawn] = await brokers.clock.until(Promise.allSettled(sends));
  expect(withdrawn.reason).toMatchObject({ code: "ABORTED", message: expect.stringContaining("was not sent") });
  expect(brokers.values()).toEqual(["a", "c"]);
});

test("a record in a batch goes on, once and in order, and its error says so", async () => {
  const { brokers, producer, clock } = await warmedUp();
  brokers.script("silent");
  const startedAt = clock.now();
  expect(await failureOf(clock, producer.send(record("a"), { timeoutMs: 50 }))).toMatchObject({
    code: "TIMEOUT",
    retriable: false,
    message: "The send timed out after 50 ms. The record may still be written.",
  });
  expect(clock.now() - startedAt).toBe(50);
  await clock.until(producer.send(record("b")));
  expect(brokers.values()).toEqual(["first", "a", "b"]);
});

test("an array's results tell the written, the withdrawn and those that may be written apart", async () => {
  const { brokers, producer, clock } = await warmedUp({}, 2, { leaders: [1, 2] });
  brokers.fateOf = ({ partition }) => (partition === 1 ? "silent" : undefined);
  const records = [{ ...record("a"), partition: 0 }, { ...record("b"), partition: 1 }, record("c", "missing")];
  const { results, retriable } = await failureOf(clock, producer.send(records, { timeoutMs: 500 }));
  expect(results).toMatchObject([
    { value: { offset: 1n } },
    { reason: { retriable: false, message: expect.stringContaining("may still be written") } },
    { reason: { retriable: true, message: expect.stringContaining("was not sent") } },
  ]);
  expect(retriable).toBe(false);
});

test("a send that is given up fails its transaction, so its record is never committed", async () => {
  const brokers = new ProducerCluster();
  const producer = brokers.producer({ "transactional.id": "t" });
  const transaction = producer.transaction(async () => {
    await producer.send(record("a"));
    await producer.send(record("b"), { timeoutMs: 1 }).catch(() => {});
  });
  expect(await failureOf(brokers.clock, transaction)).toMatchObject({ code: "TIMEOUT" });
  expect(brokers.requestsOf("EndTxn").map(({ body }) => body.committed)).toEqual([false]);
});

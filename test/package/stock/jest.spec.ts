import { once } from "node:events";
import { mkdtempSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { AdminClient, createConsumerRecord, KafkaError, KafkaProducer } from "kafka-wire";
import { createCapture, readCapture } from "kafka-wire/debug";
import { NetworkClient } from "kafka-wire/network";
import { apis } from "kafka-wire/protocol";
import { describeOrder, roundTrip, settings } from "./orders";
import { GOOD_REPORT } from "./report";

jest.setTimeout(60_000);

test("the service works", async () => {
  expect(await roundTrip()).toMatchObject(GOOD_REPORT);
});

test.each([{}, { legacyFakeTimers: true }] as const)("it works with the fake timers %j", async (options) => {
  jest.useFakeTimers(options);
  try {
    expect(await roundTrip()).toMatchObject(GOOD_REPORT);
  } finally {
    jest.useRealTimers();
  }
});

test("a handler can be tested by itself", () => {
  const record = createConsumerRecord({ topic: "orders", key: "a", value: { id: 7 } });
  expect(describeOrder(record)).toBe("a 7 ");
});

test("an error of Node's own is quoted", async () => {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  const admin = new AdminClient({ "bootstrap.servers": `127.0.0.1:${port}` });
  const error = await admin.listTopics({ timeoutMs: 500 }).catch((error) => error);
  await admin.close();
  expect(error).toBeInstanceOf(KafkaError);
  expect(error).toBeInstanceOf(Error);
  expect(error.message).toContain("ECONNREFUSED");
});

test("there is one KafkaError, after the modules are reset too", () => {
  jest.resetModules();
  const again = require("kafka-wire");
  expect(again.KafkaError).not.toBe(KafkaError);
  expect(() => new again.KafkaProducer({})).toThrow(KafkaError);
  expect(() => apis.Metadata.response.decode(Buffer.alloc(1), 0)).toThrow(KafkaError);
});

test("the entries work together", async () => {
  const file = join(mkdtempSync("capture-"), "a.pcapng");
  const capture = createCapture(file);
  const network = new NetworkClient({ ...settings, capture });
  const { brokers } = await network.send(network.leastLoadedNode(), apis.Metadata, { topics: [] });
  network.close();
  capture.close();
  expect(brokers).toHaveLength(1);
  const frames = [];
  for await (const frame of readCapture(file)) frames.push(frame);
  expect(frames.length).toBeGreaterThan(1);
  await expect(async () => {
    for await (const _ of readCapture(`${file}.missing`));
  }).rejects.toThrow(KafkaError);
});

test("the package can be mocked automatically", async () => {
  const mocked = jest.createMockFromModule<{ KafkaProducer: typeof KafkaProducer }>("kafka-wire");
  const producer = new mocked.KafkaProducer(settings);
  await producer.send({ topic: "orders", value: "a" });
  expect(producer.send).toHaveBeenCalledTimes(1);
  expect(producer).not.toBeInstanceOf(KafkaProducer);
});

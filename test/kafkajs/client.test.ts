import { connect } from "node:net";
import { inspect } from "node:util";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { Kafka, type KafkaConfig, logLevel } from "../../src/kafkajs/index.ts";
import { Retry } from "../../src/kafkajs/retry.ts";
import { mechanismOf } from "../../src/kafkajs/sasl.ts";
import { InMemoryKafka } from "../../src/testing/index.ts";

async function inMemory() {
  const cluster = new InMemoryKafka({ topics: { orders: 1 } });
  onTestFinished(() => cluster.close());
  return { cluster, brokers: (await cluster.listen()).split(",") };
}

function adminOf(config: KafkaConfig) {
  const admin = new Kafka({ logLevel: logLevel.NOTHING, ...config }).admin();
  onTestFinished(() => admin.disconnect());
  return admin;
}

describe("brokers", () => {
  test("a function is called again if it throws, and again when its brokers have gone", async () => {
    const [first, second] = [await inMemory(), await inMemory()];
    second.cluster.createTopic("moved");
    const brokers = vi.fn().mockRejectedValueOnce(new Error("no DNS")).mockResolvedValueOnce(first.brokers);
    const admin = adminOf({ brokers: brokers.mockResolvedValue(second.brokers), retry: { initialRetryTime: 1 } });
    expect(await admin.listTopics()).toEqual(["orders"]);
    await first.cluster.close();
    expect(await admin.listTopics()).toContain("moved");
  });

  test.each([
    [undefined, "brokers should not be null"],
    [[], "brokers array is empty"],
    ["localhost:1", "brokers should be an array"],
    [["localhost:1", undefined], 'broker at index 1 is invalid "undefined"'],
    [["localhost"], "broker at index 0 is not host:port"],
  ])("%j is refused at connect", async (brokers, message) => {
    await expect(adminOf({ brokers } as never).connect()).rejects.toThrow(`Failed to connect: ${message}`);
  });

  test("one that is down exceeds the retries", async () => {
    const { cluster, brokers } = await inMemory();
    await cluster.close();
    await expect(adminOf({ brokers, retry: { retries: 0 } }).connect()).rejects.toMatchObject({
      name: "KafkaJSNumberOfRetriesExceeded",
      cause: { name: "KafkaJSConnectionError" },
    });
  });
});

test.each([
  [{ ssl: true }, "a listener without TLS needs the protocol (the options ssl and sasl) PLAINTEXT"],
  [{ ssl: { key: "client.key", cert: "client.pem" } }, "Its key and cert take PEM text, not paths"],
  [{ sasl: { username: "u" } }, "sasl needs a mechanism"],
])("the error for %j names kafkajs's options", async (options, text) => {
  const { brokers } = await inMemory();
  await expect(adminOf({ brokers, retry: { retries: 0 }, ...options } as never).connect()).rejects.toThrow(text);
});

test("logging a Kafka or its clients shows no secret", () => {
  const sasl = { mechanism: "plain", username: "u", password: "secret" } as const;
  const kafka = new Kafka({ brokers: [], sasl, ssl: { key: "secret" } });
  const all = [kafka, kafka.admin(), kafka.producer(), kafka.consumer({ groupId: "g" })];
  expect(inspect(all, { depth: null, showHidden: true })).not.toContain("secret");
});

test("the console logger writes a field with a cycle or a bigint", () => {
  const written = vi.spyOn(console, "error").mockImplementation(() => {});
  onTestFinished(() => written.mockRestore());
  const error = new Error("boom");
  new Kafka({ brokers: [] }).logger().error("failed", { error: Object.assign(error, { error }), offset: 1n });
  expect(JSON.parse(written.mock.calls[0][0])).toMatchObject({ message: "failed", error: "boom", offset: "1" });
});

test("disconnect returns while the brokers are down, however many the retries", { timeout: 60_000 }, async () => {
  const { cluster, brokers } = await inMemory();
  const retry = { retries: Infinity };
  const kafka = new Kafka({ brokers, retry, logLevel: logLevel.NOTHING });
  const create = () =>
    [kafka.admin(), kafka.producer({ transactionalId: "t" }), kafka.consumer({ groupId: "g", retry })] as const;
  const [admin, producer, consumer] = create();
  await Promise.all([
    admin.connect(),
    producer.connect(),
    consumer.subscribe({ topic: "orders", fromBeginning: true }),
  ]);
  cluster.write("orders", [{ value: "a" }]);
  await (await producer.transaction()).send({ topic: "orders", messages: [{ value: "b" }] });
  await new Promise((resolve) => consumer.run({ eachMessage: () => cluster.close().then(resolve) }));
  const late = create();
  const calls = Promise.allSettled([admin.listTopics(), ...late.map((client) => client.connect())]);
  await Promise.all([admin, producer, consumer, ...late].map((client) => client.disconnect()));
  expect((await calls).map((outcome) => outcome.status === "rejected" && outcome.reason.name)).toEqual(
    Array(4).fill("KafkaJSNonRetriableError"),
  );
});

test("socketFactory opens every socket, and is given the TLS options", async () => {
  const { brokers } = await inMemory();
  const socketFactory = vi.fn(({ host, port, onConnect }) => connect({ host, port }, onConnect));
  expect(await adminOf({ brokers, socketFactory, ssl: { ca: "mine" } }).listTopics()).toEqual(["orders"]);
  expect(socketFactory.mock.calls[0][0]).toMatchObject({ ssl: { ca: "mine" } });
});

test("REQUEST describes each response, until its listener is removed, and a listener that throws is logged", async () => {
  const { brokers } = await inMemory();
  const logged = [];
  const logCreator = () => (entry) => logged.push(entry.log.message);
  const admin = adminOf({ brokers, clientId: "mine", logLevel: logLevel.ERROR, logCreator });
  const events = [];
  admin.on(admin.events.CONNECT, () => Promise.reject(new Error("boom")));
  const remove = admin.on(admin.events.REQUEST, (event) => events.push(event));
  await admin.connect();
  expect(events[1]).toMatchObject({
    type: "admin.network.request",
    payload: { apiName: "Metadata", apiKey: 3, broker: brokers[0], clientId: "mine", correlationId: 1 },
  });
  const { createdAt, sentAt, pendingDuration, size } = events[1].payload;
  expect([sentAt - createdAt, size > 8]).toEqual([pendingDuration, true]);
  remove();
  events.length = 0;
  await admin.listTopics();
  expect([events, logged]).toEqual([[], ["Failed to execute listener: boom"]]);
});

test("a namespace follows its Kafka's level unless it has its own, and KAFKAJS_LOG_LEVEL wins", () => {
  const entries = [];
  const create = () => new Kafka({ brokers: [], logCreator: () => (entry) => entries.push(entry) }).logger();
  const logger = create();
  const [following, own] = [logger.namespace("A"), logger.namespace("B", logLevel.ERROR)];
  following.debug("hidden");
  logger.setLogLevel(logLevel.DEBUG);
  following.debug("shown", { extra: 1 });
  own.warn("hidden");
  vi.stubEnv("KAFKAJS_LOG_LEVEL", "nothing");
  onTestFinished(() => void vi.unstubAllEnvs());
  create().error("hidden");
  const log = { timestamp: expect.any(String), logger: "kafkajs", message: "shown", extra: 1 };
  expect(entries).toEqual([{ namespace: "A", level: 5, label: "DEBUG", log }]);
});

test.each([
  [{}, 9300],
  [{ retries: 0 }, 0],
  [{ retries: 200, initialRetryTime: 10, maxRetryTime: 10 }, 2000],
  [{ retries: Infinity }, 2 ** 31 - 1],
])("the retries of %j take %i ms", (options, totalMs) => {
  expect(new Retry(options).totalWaitMs).toBe(totalMs);
});

describe("SASL", () => {
  async function said(sasl, answer = "") {
    const messages = [];
    const exchange = async (bytes) => messages.push(Buffer.from(bytes).toString()) && Buffer.from(answer);
    const mechanism = mechanismOf(sasl, new Kafka({ brokers: [] }).logger());
    await mechanism.authenticate({ host: "a.test", port: 1, exchange, signal: new AbortController().signal });
    return [mechanism.name, ...messages];
  }

  test("a password is sent as it is, with its spaces and what looks like a placeholder", async () => {
    const password = " $\x7ba} ";
    expect(await said({ mechanism: "plain", username: "u", password })).toEqual(["PLAIN", `\0u\0${password}`]);
  });

  test("aws sends its four fields", async () => {
    const sasl = { mechanism: "aws", authorizationIdentity: "i", accessKeyId: "k", secretAccessKey: "s" };
    expect(await said(sasl)).toEqual(["AWS", "i\0k\0s\0"]);
    await expect(said({ ...sasl, accessKeyId: undefined })).rejects.toThrow("SASL AWS: Missing accessKeyId");
  });

  test("a provider writes and reads messages that begin with their length", async () => {
    let result: unknown;
    const authenticationProvider = ({ host, saslAuthenticate }) => ({
      async authenticate() {
        const request = { encode: () => Buffer.from(`\0\0\0\x06${host}`) };
        result = await saslAuthenticate({ request, response: { decode: async (raw) => raw, parse: String } });
      },
    });
    expect(await said({ mechanism: "mine", authenticationProvider }, "ok")).toEqual(["MINE", "a.test"]);
    expect(result).toBe("\0\0\0\x02ok");
    await expect(said({ mechanism: "mine" })).rejects.toThrow("needs an authenticationProvider");
  });
});

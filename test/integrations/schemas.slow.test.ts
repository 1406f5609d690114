import { execFile } from "node:child_process";
import { once } from "node:events";
import { connect, createServer, type Socket } from "node:net";
import { delimiter, join } from "node:path";
import { pipeline } from "node:stream";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { type Cluster, startCluster } from "../../tools/kafka/index.ts";
import { kafkaClasspath } from "../../tools/kafka/jars.ts";
import { JAVA_FLAGS } from "../../tools/kafka/java-process.ts";
import { HOST, LATEST } from "../../tools/kafka/plan.ts";
import { freePort } from "../../tools/kafka/ports.ts";
import { FaultyProxy } from "../../tools/kafka/proxy.ts";
import { Admin, uniqueName } from "../support/admin.ts";
import { take, testConsumer, valuesOf } from "../support/consumers.ts";
import { testProducer } from "../support/producers.ts";
import { formatJars, registryUrl, startApicurio } from "./apicurio.ts";
import { blockOf, typeErrorsOf, writeModule } from "./docs.ts";
import { HERE, installPackages, load, npm } from "./packages.ts";

const run = promisify(execFile);
const FIELDS = [
  { name: "id", type: "int" },
  { name: "item", type: "string" },
];
const avroRecord = (fields: object[]) => ({ schema: JSON.stringify({ type: "record", name: "Order", fields }) });
const TEA = { id: 7, item: "tea" };

let cluster: Cluster;
let admin: Admin;
let apicurio: Awaited<ReturnType<typeof startApicurio>>;
let library: ReturnType<typeof load>;

beforeAll(async () => {
  installPackages();
  npm("run", "build:protobuf");
  library = load("@confluentinc/schemaregistry");
  [cluster, apicurio] = await Promise.all([startCluster(), startApicurio()]);
  admin = new Admin(cluster.bootstrapServers);
});

afterAll(async () => {
  admin?.close();
  await Promise.all([cluster?.stop(), apicurio?.stop()]);
});

async function java(topic: string, ...args: string[]): Promise<string> {
  const classpath = [await kafkaClasspath(LATEST), ...(await formatJars())].join(delimiter);
  const flags = [...JAVA_FLAGS, "-XX:TieredStopAtLevel=1", "-cp", classpath];
  const peer = [join(HERE, "SchemaPeer.java"), cluster.bootstrapServers, apicurio.url, topic];
  return (await run("java", [...flags, ...peer, ...args])).stdout.trim();
}

/** A new client has no schema cached. */
const registryAt = (url = apicurio.url, more = {}) =>
  library.SchemaRegistryClient.newClient({ baseURLs: [url], maxRetries: 0, ...more });

function avro(registry, part: "KEY" | "VALUE" = "VALUE", more = {}) {
  const byTopic = { subjectNameStrategyType: "TOPIC" };
  return {
    serializer: new library.AvroSerializer(registry, part, { ...byTopic, useLatestVersion: true, ...more }),
    deserializer: new library.AvroDeserializer(registry, part, byTopic),
  };
}

async function orderTopic() {
  const topic = await admin.createTopic();
  return { topic, id: await registryAt().register(`${topic}-value`, avroRecord(FIELDS)) };
}

const producerWith = (serializer, more = {}) =>
  testProducer(cluster.bootstrapServers, { "value.serializer": serializer, ...more });

function consumerWith(topic: string, deserializer, more = {}) {
  const consumer = testConsumer(cluster.bootstrapServers, { "value.deserializer": deserializer, ...more });
  consumer.subscribe([topic]);
  return consumer;
}

describe.each([
  ["Avro", '{"id": 7, "item": "tea"}'],
  ["Protobuf", 'shop.Order id: 7 item: "tea"'],
  ["JSON Schema", '{"id":7,"item":"tea"}'],
])("the docs' program for %s", (format, inJava) => {
  const name = format.replace(" ", "-");
  const program = ["The registry", format, "The clients"].map((heading) => blockOf("schemas.md", heading)).join("\n");

  test("prints what the page shows, and writes what Java can read", async () => {
    const topic = await admin.createTopic();
    const local = program
      .replace('"kafka-wire"', JSON.stringify(new URL("../../dist/index.js", import.meta.url)))
      .replace("http://localhost:8081", apicurio.url)
      .replace("localhost:9092", cluster.bootstrapServers)
      .replaceAll('"orders', `"${topic}`)
      .replace("billing", uniqueName("group"));
    const { stdout } = await run(process.execPath, [writeModule(`${name}.mjs`, local)]);
    expect(stdout).toBe(blockOf("schemas.md", "The clients", "text"));
    expect(await java(topic, "read")).toBe(inJava);
  });

  test("compiles, also with the types stated", () => {
    const typed = `
      new KafkaConsumer<Uint8Array, typeof order>({ ...servers, "value.deserializer": deserializer });
      const typed = new KafkaProducer<string, typeof order>({ ...servers, "value.serializer": serializer });
      // @ts-expect-error not an order
      typed.send({ topic: "orders", value: 1 });
      // @ts-expect-error the wrong one of the pair
      new KafkaProducer({ ...servers, "value.serializer": deserializer });`;
    expect(typeErrorsOf(name, program + typed)).toBe("");
  });
});

test("what Java writes is read, with the schema id before the payload or in a header", async () => {
  const { topic, id } = await orderTopic();
  await java(topic, "write", String(id), JSON.stringify(TEA));
  const records = await take(consumerWith(topic, avro(registryAt()).deserializer), 2);
  expect(valuesOf(records)).toEqual([TEA, TEA]);
  expect(records.map(({ headers }) => headers.length)).toEqual([0, 1]);
});

test("keys have a schema of their own, and nulls stay null", async () => {
  const { topic } = await orderTopic();
  const keyId = await registryAt().register(`${topic}-key`, { schema: '"string"' });
  const [key, value] = [avro(registryAt(), "KEY"), avro(registryAt())];
  const sent = [
    { key: "a", value: TEA },
    { key: "a", value: null },
    { key: null, value: TEA },
  ];
  await producerWith(value.serializer, { "key.serializer": key.serializer }).send(
    sent.map((each) => ({ topic, ...each })),
  );

  expect(
    await take(consumerWith(topic, value.deserializer, { "key.deserializer": key.deserializer }), 3),
  ).toMatchObject(sent);
  const [, tombstone] = await take(consumerWith(topic, "bytes"), 3);
  expect([[...tombstone.key], tombstone.value]).toEqual([[0, 0, 0, 0, keyId, 2, 0x61], null]);
});

test("thousands of records keep their order, through a change of schema", async () => {
  const { topic } = await orderTopic();
  const orders = Array.from({ length: 5000 }, (_, id) => ({ id, item: "tea", ...(id >= 2500 && { note: "hot" }) }));
  const send = (values) => producerWith(avro(registryAt()).serializer).send(values.map((value) => ({ topic, value })));
  await send(orders.slice(0, 2500));
  await registryAt().register(`${topic}-value`, avroRecord([...FIELDS, { name: "note", type: "string", default: "" }]));
  await send(orders.slice(2500));
  expect(valuesOf(await take(consumerWith(topic, avro(registryAt()).deserializer), 5000))).toEqual(orders);
});

test("GUIDs go in headers, and replace those of a record that is sent on", async () => {
  const registry = registryAt(`mock://${uniqueName("registry")}`);
  const [first, second] = [await admin.createTopic(), await admin.createTopic()];
  const { guid } = await registry.registerFullResponse(`${first}-value`, avroRecord(FIELDS));
  await registry.register(`${second}-value`, avroRecord([...FIELDS].reverse()));
  const { serializer, deserializer } = avro(registry, "VALUE", {
    schemaIdSerializer: library.HeaderSchemaIdSerializer,
  });
  const producer = producerWith(serializer);
  await producer.send({ topic: first, value: TEA, headers: [{ key: "trace", value: "1" }] });

  const [raw] = await take(consumerWith(first, "buffer"), 1);
  expect(raw.value.toString("latin1")).toBe("\x0e\x06tea");
  expect(Buffer.from(raw.headers[1].value).toString("hex")).toBe(`01${guid.replaceAll("-", "")}`);

  const [record] = await take(consumerWith(first, deserializer), 1);
  await producer.send({ ...record, topic: second });
  const [again] = await take(consumerWith(second, deserializer), 1);
  expect(again).toMatchObject({ value: TEA, headers: [{ key: "trace" }, { key: "__value_schema_id" }] });
});

test("a value that does not fit fails alone, and a record in another format is not skipped", async () => {
  const { topic } = await orderTopic();
  const { serializer, deserializer } = avro(registryAt());
  const producer = producerWith(serializer);
  const sends = await Promise.allSettled([{ id: "x" }, TEA].map((value) => producer.send({ topic, value })));
  expect(sends).toMatchObject([
    { reason: { message: expect.stringContaining("Invalid message at id") } },
    { value: { offset: 0n } },
  ]);

  await admin.produce(topic, 0, ["plain text"]);
  await expect(take(consumerWith(topic, deserializer), 2)).rejects.toMatchObject({
    code: "DESERIALIZATION_FAILED",
    offset: 1n,
    cause: { message: expect.stringContaining("Unknown magic byte") },
  });
});

test("with Apicurio, a Protobuf schema that was registered as text cannot be read", async () => {
  const topic = await admin.createTopic();
  const schema = 'syntax = "proto3"; message Order { int32 id = 1; }';
  const id = await registryAt().register(`${topic}-value`, { schemaType: "PROTOBUF", schema });
  await producerWith("bytes").send({ topic, value: Uint8Array.of(0, 0, 0, 0, id, 0, 8, 7) });
  const consumer = consumerWith(topic, new library.ProtobufDeserializer(registryAt(), "VALUE", {}));
  await expect(take(consumer, 1)).rejects.toMatchObject({ code: "DESERIALIZATION_FAILED" });
});

describe("a registry that is down for a while", () => {
  /** A port that leads to the registry while it is open, and otherwise refuses connections. */
  async function closedDoor() {
    const port = await freePort();
    const sockets: Socket[] = [];
    const server = createServer((socket) => {
      sockets.push(socket);
      pipeline(socket, connect(apicurio.port, HOST), socket, () => {});
    });
    const close = () => {
      server.close();
      for (const socket of sockets) socket.destroy();
    };
    onTestFinished(close);
    return { url: registryUrl(port), open: () => once(server.listen(port, HOST), "listening"), close };
  }

  test("fails a send, unless the schema is known or the record is a tombstone", async () => {
    const { topic } = await orderTopic();
    const door = await closedDoor();
    const producer = producerWith(avro(registryAt(door.url)).serializer);
    await expect(producer.send({ topic, value: TEA })).rejects.toThrow("ECONNREFUSED");
    expect(await producer.send({ topic, value: null })).toMatchObject({ offset: 0n });
    await door.open();
    expect(await producer.send({ topic, value: TEA })).toMatchObject({ offset: 1n });
    door.close();
    expect(await producer.send({ topic, value: TEA })).toMatchObject({ offset: 2n });
  });

  async function filledTopic() {
    const { topic } = await orderTopic();
    const orders = Array.from({ length: 300 }, (_, id) => ({ id, item: "tea" }));
    await producerWith(avro(registryAt()).serializer).send(orders.map((value) => ({ topic, value })));
    return { topic, orders };
  }

  test("fails reads, which then go on from the same record", async () => {
    const { topic, orders } = await filledTopic();
    const door = await closedDoor();
    const consumer = consumerWith(topic, avro(registryAt(door.url)).deserializer);
    for (let attempt = 0; attempt < 3; attempt++) {
      const failure = { code: "DESERIALIZATION_FAILED", offset: 0n, cause: { code: "ECONNREFUSED" } };
      await expect(take(consumer, 1)).rejects.toMatchObject(failure);
    }
    expect(await consumer.position({ topic, partition: 0 })).toBe(0n);
    await door.open();
    expect(valuesOf(await take(consumer, orders.length))).toEqual(orders);
  });

  test("is waited for by run, with retry", async () => {
    const { topic, orders } = await filledTopic();
    const door = await closedDoor();
    const consumer = consumerWith(topic, avro(registryAt(door.url)).deserializer);
    const stop = new AbortController();
    const handled = [];
    const failedAt = [];
    await consumer.run(({ value }) => void (handled.push(value) === orders.length && stop.abort()), {
      retry: { attempts: 4, backoffMs: 10 },
      onError: async (error) => void (failedAt.push(error.offset) === 3 && (await door.open())),
      signal: stop.signal,
    });
    expect([handled, failedAt]).toEqual([orders, [0n, 0n, 0n]]);
  });

  test("and is silent, does the same within the library's timeout", async () => {
    const { topic, orders } = await filledTopic();
    const proxy = await FaultyProxy.open(apicurio.port);
    onTestFinished(() => proxy.close());
    const endSilence = proxy.silence();
    const registry = registryAt(registryUrl(proxy.port), { createAxiosDefaults: { timeout: 5000 } });
    const consumer = consumerWith(topic, avro(registry).deserializer);
    await expect(take(consumer, 1)).rejects.toMatchObject({ offset: 0n, cause: { code: "ECONNABORTED" } });
    endSilence();
    expect(valuesOf(await take(consumer, orders.length))).toEqual(orders);
  });
});

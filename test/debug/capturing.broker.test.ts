import { once } from "node:events";
import { readFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { buffer } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { parseAddress } from "../../src/common/transport.ts";
import { createCapture, startProxy, startReplay } from "../../src/debug/index.ts";
import { readResponse, sized } from "../../src/debug/wire/message.ts";
import { KafkaProducer } from "../../src/index.ts";
import { freePort } from "../../tools/kafka/ports.ts";
import { runCli, startCli } from "../cli/process.ts";
import { uniqueName } from "../support/admin.ts";
import {
  numbered,
  PROTOCOLS,
  recordingLogger,
  sharedBroker,
  take,
  testConsumer,
  valuesOf,
} from "../support/consumers.ts";
import { answerFrame, requestFrame } from "../support/frames.ts";
import { hexOf, readAll, scratch } from "./support.ts";

const { cluster, admin, consumer } = sharedBroker();
const apisIn = async (path: string) => new Set((await readAll(path)).frames.map(({ api }) => api));

async function proxyTo(servers: string, options = {}) {
  const [logger, output] = [recordingLogger(), scratch()];
  const proxy = await startProxy({ "bootstrap.servers": servers, logger }, { output, ...options });
  onTestFinished(() => proxy.close());
  return { ...proxy, output, warnings: logger.warnings };
}

/** Sends bytes, ends its own side, and gives all that comes back. */
function say(servers: string, bytes: Uint8Array) {
  return buffer(connect(parseAddress(servers)).end(bytes));
}

test.each(PROTOCOLS)("a %s consumer records itself, and is tested by its replay", async (protocol) => {
  const topic = await admin.createTopic({ partitions: 2 });
  for (const partition of [0, 1]) await admin.produce(topic, partition, numbered(3, `p${partition}-`));
  const [path, settings] = [scratch(), { "group.protocol": protocol, "group.id": uniqueName("group") }];
  const capture = createCapture(path);
  const read = async (reader) => {
    reader.subscribe([topic]);
    const values = valuesOf(await take(reader, 6)).sort();
    await reader.commitSync();
    await reader.close();
    return [values, reader.warnings];
  };
  const live = await read(consumer({ ...settings, capture, "client.id": "app" }));
  capture.close();
  const replay = await startReplay(path);
  onTestFinished(() => replay.close());
  expect(await read(testConsumer(replay.bootstrapServers, { ...settings, "client.id": "app" }))).toEqual(live);
  expect(replay.differences).toEqual([]);
});

test("the command keeps a client in view, prints each exchange, and leaves a readable file when it is killed", async () => {
  const [topic, output] = [await admin.createTopic(), scratch()];
  // By another name than it advertises, so that the broker gets a port of its own.
  const servers = cluster.bootstrapServers.replace("127.0.0.1", "localhost");
  const cli = startCli(["capture", "--bootstrap-server", servers, "--listen", "0", "--output", output]);
  const address = await cli.listening();
  expect(address).toMatch(/^127\.0\.0\.1:/);
  const value = "v".repeat(300_000);
  const producer = new KafkaProducer({ "bootstrap.servers": address, logger: recordingLogger() });
  onTestFinished(() => producer.close(0));
  await producer.send({ topic, value });
  const reader = testConsumer(address);
  reader.subscribe([topic]);
  expect(valuesOf(await take(reader, 1))).toEqual([value]);
  await reader.commitSync();
  await cli.printed("OffsetCommit");
  cli.child.kill("SIGKILL");
  expect((await cli.exited).stdout.toString()).toMatch(
    new RegExp(`Produce v\\d+ +[\\d.]+ m?s +topic ${topic}, 1 record\n`),
  );
  await reader.close(0);
  const { frames } = await readAll(output);
  expect(
    frames.filter(({ bytes }) => bytes.includes(118) && bytes.length > value.length).map(({ api }) => api),
  ).toEqual(["Produce", "Fetch"]);
  const { brokers } = frames.find(({ api, direction }) => api === "Metadata" && direction === "response").body;
  expect(brokers[0].port).toBe(cluster.brokers[0].port);
});

test("redacting keeps data out of the file and not from the client, and the replay has valid batches", async () => {
  const topic = await admin.createTopic();
  const proxy = await proxyTo(cluster.bootstrapServers, { redact: true });
  for (const codec of ["none", "lz4"]) {
    const producer = new KafkaProducer({ "bootstrap.servers": proxy.bootstrapServers, "compression.type": codec });
    await producer.send({ topic, key: "secret-k", value: "secret-v", headers: [{ key: "name", value: "secret-h" }] });
    await producer.close();
  }
  const read = async (servers) => {
    const reader = testConsumer(servers, { "client.id": "app", "group.id": topic, "enable.auto.commit": false });
    reader.assign([{ topic, partition: 0 }]);
    return valuesOf(await take(reader, 2).finally(() => reader.close()));
  };
  expect(await read(proxy.bootstrapServers)).toEqual(["secret-v", "secret-v"]);
  expect(readFileSync(proxy.output).includes("secret")).toBe(false);
  const replay = await startReplay(proxy.output);
  onTestFinished(() => replay.close());
  expect(await read(replay.bootstrapServers)).toEqual(Array(2).fill("\0".repeat(8)));
});

test("an API that carries no address passes unchanged", async () => {
  const [server] = cluster.bootstrapServers.split(",");
  const proxy = await proxyTo(server);
  // DescribeUserScramCredentials v0, for all users.
  const request = sized(Buffer.from("0032 0000 00000007 0001 61 00 00 00".replaceAll(" ", ""), "hex"));
  const ask = async (servers) => {
    const socket = connect(parseAddress(servers));
    socket.write(request);
    const [answer] = await once(socket, "data");
    socket.destroy();
    return hexOf(answer);
  };
  const answer = await ask(server);
  expect(await ask(proxy.bootstrapServers)).toBe(answer);
  const { frames } = await readAll(proxy.output);
  expect(frames.map(({ api, bytes }) => [api, hexOf(bytes)])).toEqual(
    [hexOf(request), answer].map((hex) => ["DescribeUserScramCredentials", hex]),
  );
});

test("a future broker is held to the versions in which addresses can be rewritten", async () => {
  const apiKeys = [3, 12, 200].map((apiKey) => ({ apiKey, minVersion: 0, maxVersion: 50 }));
  const broker = createServer({ allowHalfOpen: true }, (socket) =>
    socket.once("data", () => socket.end(answerFrame("ApiVersions", 0, { apiKeys }))),
  );
  await once(broker.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void broker.close());
  const proxy = await proxyTo(`127.0.0.1:${broker.address().port}`);
  const answer = await say(proxy.bootstrapServers, requestFrame("ApiVersions", 0, {}));
  expect(
    readResponse(answer, { api: "ApiVersions", version: 0 }).body.apiKeys.map(({ maxVersion }) => maxVersion),
  ).toEqual([13, 50, 50]);
});

test("a server that is down is skipped, and a client that speaks TLS is told of", async () => {
  const proxy = await proxyTo(`127.0.0.1:${await freePort()},${cluster.bootstrapServers}`);
  expect(await say(proxy.bootstrapServers, Buffer.from("160301020001", "hex"))).toHaveLength(0);
  expect(proxy.warnings).toEqual([
    expect.stringMatching(/^Cannot reach .*ECONNREFUSED/),
    expect.stringMatching(/^A client speaks TLS/),
  ]);
});

test("a port that is taken is named, and costs no earlier capture", async () => {
  const output = scratch("old.pcapng", "earlier");
  const taken = startProxy({ "bootstrap.servers": "a:1" }, { output, port: cluster.brokers[0].port });
  await expect(taken).rejects.toThrow(/^Cannot listen on 127.0.0.1:\d+: .*EADDRINUSE/);
  expect(readFileSync(output, "utf8")).toBe("earlier");
});

test("every command that talks to a cluster takes --capture", async () => {
  const topic = await admin.createTopic();
  for (const [command, api] of [
    [["produce", "--topic", topic, "--redact"], "Produce"],
    [["consume", "--topic", topic, "--until-end"], "Fetch"],
    [["topics", "--list"], "Metadata"],
    [["groups", "--list"], "ListGroups"],
    [["offsets", "--topic", topic], "ListOffsets"],
    [["doctor"], "Metadata"],
  ]) {
    const path = scratch();
    await runCli([...command, "--bootstrap-server", cluster.bootstrapServers, "--capture", path], "a line\n");
    expect(await apisIn(path), command[0]).toContain(api);
    expect(readFileSync(path).includes("a line"), command[0]).toBe(api === "Fetch");
  }
});

test("a client that gives up on a silent broker is recorded as hanging up, and one that is still waiting is not", async () => {
  const sockets = [];
  const broker = createServer({ allowHalfOpen: true }, (socket) => sockets.push(socket.on("error", () => {}).resume()));
  await once(broker.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    broker.close();
    for (const socket of sockets) socket.destroy();
  });
  const proxy = await proxyTo(`127.0.0.1:${broker.address().port}`);
  const endings = async () => (await readAll(proxy.output)).exchanges.map(({ unanswered }) => unanswered);
  // It ends only because the proxy lets go of it.
  await say(proxy.bootstrapServers, requestFrame("Metadata", 9, {}));
  connect(parseAddress(proxy.bootstrapServers))
    .on("error", () => {})
    .write(requestFrame("Metadata", 9, {}));
  await expect.poll(endings, { timeout: 20_000 }).toHaveLength(2);
  await proxy.close();
  expect(await endings()).toEqual(["the client hung up", "the capture ended"]);
});

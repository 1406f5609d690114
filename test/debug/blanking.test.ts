import { readdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { dirname } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { CaptureFile } from "../../src/debug/capture.ts";
import { createCapture, startProxy } from "../../src/debug/index.ts";
import { describeBatch, splitBatches } from "../../src/debug/wire/batches.ts";
import { readResponse, sized } from "../../src/debug/wire/message.ts";
import { redact } from "../../src/debug/wire/redact.ts";
import { KafkaConsumer } from "../../src/index.ts";
import { decodeRecords } from "../../src/protocol/index.ts";
import { freePort } from "../../tools/kafka/ports.ts";
import { runCli } from "../cli/process.ts";
import { readVectorFile, toBytes } from "../protocol/vector-files.ts";
import { STORE_PASSWORD, fixture as tlsFixture } from "../security/credentials.ts";
import { batch } from "../support/batches.ts";
import { answerFrame, requestFrame } from "../support/frames.ts";
import { mutationsOf, SEEDED } from "../support/properties.ts";
import { connectionOf, fileOf } from "./packets.ts";
import { fixture, hexOf, readAll, scratch } from "./support.ts";

const SECRET = Buffer.from("\0alice\0hunter2-hunter2");
const unknownApi = (key: number) => sized(Buffer.from([0, key, 0, 0, 0, 0, 0, 9, 0xff, 0xff]), SECRET);
const fetchOf = (records: Uint8Array) =>
  answerFrame("Fetch", 12, { responses: [{ topic: "t", partitions: [{ records }] }] });
const redacted = (bytes: Uint8Array) => redact(readResponse(bytes, { api: "Fetch", version: 12, clientId: null }));
const recordsIn = (bytes: Uint8Array) =>
  readResponse(bytes, { api: "Fetch", version: 12, clientId: null }).body.responses[0].partitions[0].records;

const handshake = (version: number) => [
  requestFrame("SaslHandshake", version, { mechanism: "PLAIN" }),
  answerFrame("SaslHandshake", version, {}),
];
const authenticate = requestFrame("SaslAuthenticate", 1, { authBytes: SECRET }, 2);
const configs = [
  { name: "listener.name.x.ssl.key.password", value: "hunter2" },
  { name: "ssl.private.key.passphrase", value: "hunter2" },
  { name: "plugin.anything", value: "hunter2" },
  { name: "plugin.timeout.ms", value: "hunter2" },
  { name: "retention.ms", value: "1234" },
];

describe.each([
  ["SaslAuthenticate", [...handshake(1), authenticate, answerFrame("SaslAuthenticate", 1, { authBytes: SECRET }, 2)]],
  ["bare tokens after SaslHandshake v0", [...handshake(0), sized(SECRET), sized(SECRET)]],
  [
    "a bare token with no handshake",
    [requestFrame("ApiVersions", 0, {}), answerFrame("ApiVersions", 0, {}), sized(SECRET), sized(SECRET)],
  ],
  ["a bare token sent by mistake after v1", [...handshake(1), sized(SECRET), sized()]],
  ["a token with no length", [...handshake(1), sized(authenticate.subarray(4, 17), SECRET), sized()]],
  [
    "a version that we do not know",
    [...handshake(1), Buffer.from(authenticate).fill(9, 7, 8), sized(Buffer.from([0, 0, 0, 2]), SECRET)],
  ],
  [
    "a password in a config",
    [
      requestFrame("IncrementalAlterConfigs", 1, { resources: [{ configs }] }),
      answerFrame("IncrementalAlterConfigs", 1, { responses: [{ errorCode: 40, errorMessage: "Bad value hunter2" }] }),
    ],
  ],
  [
    "the configs of a new topic",
    [
      requestFrame("CreateTopics", 7, { topics: [{ configs }] }),
      answerFrame("CreateTopics", 7, { topics: [{ configs }] }),
    ],
  ],
  [
    "described configs and their synonyms",
    [
      requestFrame("DescribeConfigs", 4, {}),
      answerFrame("DescribeConfigs", 4, {
        results: [{ configs: configs.map((each) => ({ ...each, synonyms: [each] })) }],
      }),
    ],
  ],
  ["SCRAM credentials", [unknownApi(51), sized(Buffer.from([0, 0, 0, 9]))]],
  ["a delegation token", [unknownApi(38), sized(Buffer.from([0, 0, 0, 9]), SECRET)]],
])("%s", (_, secretFrames) => {
  const after = [requestFrame("Heartbeat", 4, { groupId: "after" }, 77), answerFrame("Heartbeat", 4, {}, 77)];
  const frames = [...secretFrames, ...after].map((bytes, at) => ({
    fromClient: at % 2 === 0,
    bytes: Buffer.from(bytes),
  }));

  test("is blanked in what we write, with the frames after it intact", async () => {
    const path = scratch();
    const file = new CaptureFile(path, {});
    const recording = file.record({ host: "kafka", port: 1 });
    for (const { fromClient, bytes } of frames) {
      for (const byte of bytes) recording.push(fromClient ? "request" : "response", Uint8Array.of(byte));
    }
    file.close();
    expect(readFileSync(path).includes("hunter2")).toBe(false);
    const read = (await readAll(path)).frames;
    expect(read.map(({ bytes }) => bytes.length)).toEqual(frames.map(({ bytes }) => bytes.length));
    expect(read.at(-2).body.groupId).toBe("after");
  });

  test("is blanked in what we read from tcpdump", async () => {
    const read = (await readAll(scratch("a.pcap", fileOf(connectionOf(frames))))).frames;
    expect(read).toHaveLength(frames.length);
    expect(Buffer.concat(read.map(({ bytes }) => bytes)).includes("hunter2")).toBe(false);
  });
});

test("config values that are known to be harmless are kept", async () => {
  const harmless = Object.entries({ "retention.ms": "-1", "cleanup.policy": "compact", preallocate: "true" });
  const given = [...harmless, ["keystore.pin", "1234"]].map(([name, value]) => ({ name, value }));
  const bytes = Buffer.from(requestFrame("CreateTopics", 7, { topics: [{ configs: given }] }));
  const { frames } = await readAll(scratch("a.pcap", fileOf(connectionOf([{ fromClient: true, bytes }]))));
  expect(frames[0].body.topics[0].configs.map(({ value }) => value)).toEqual(["-1", "compact", "true", "****"]);
});

test("a token that is cut off by a hang-up is blanked too", () => {
  const path = scratch();
  const recording = new CaptureFile(path, {}).record({ host: "kafka", port: 1 });
  recording.push("request", authenticate.subarray(0, -1));
  recording.disconnect("request");
  expect([readFileSync(path).includes("app"), readFileSync(path).includes("hunter")]).toEqual([true, false]);
});

test.each(readVectorFile("records.json").vectors.map((each) => [each.case, toBytes(each.bytes)]))(
  "redacting Java's batches leaves them valid, with all but the data: %s",
  (_, records) => {
    const shape = (bytes: Uint8Array, show, showName) =>
      Array.from(decodeRecords(bytes), ({ key, value, headers, ...rest }) => ({
        ...rest,
        data: [key, value, ...headers.map((header) => header.value)].map((each) => each && show(each)),
        names: headers.map((header) => showName(header.key)),
      }));
    const after = recordsIn(redacted(fetchOf(records)));
    expect(shape(after, hexOf, String)).toEqual(
      shape(
        records,
        ({ length }) => "00".repeat(length),
        (name) => "*".repeat(Buffer.byteLength(name)),
      ),
    );
    const markers = (bytes) => Array.from(splitBatches(bytes), (each) => describeBatch(each).marker);
    expect(markers(after)).toEqual(markers(records));
  },
);

test("no damage to a frame lets a value through redaction", () => {
  const frame = fetchOf(Buffer.concat([batch(["hunter2"]), batch([{ key: "hunter2", value: "hunter2" }])]));
  fc.assert(
    fc.property(mutationsOf(frame), (damaged) => {
      const { body } = readResponse(damaged, { api: "Fetch", version: 12, clientId: null });
      // Damage may turn records into a topic's name or an unknown tag, which nothing can tell from the real thing.
      fc.pre(!body || body.responses[0]?.partitions[0]?.records?.length > 100);
      expect(Buffer.from(redacted(damaged)).includes("hunter2")).toBe(false);
    }),
    { ...SEEDED, numRuns: 1000 },
  );
});

test("a capture is for its owner alone, and one that cannot be written says so", () => {
  const path = scratch("old.pcapng", "readable by all");
  createCapture(path).close();
  expect(statSync(path).mode & 0o077).toBe(0);
  expect(() => createCapture(`${path}/below`)).toThrow(/^Cannot write the capture .*below: ENOTDIR/);
  expect(() => new KafkaConsumer({ "bootstrap.servers": "a:1", capture: path })).toThrow(/"capture".*createCapture/);
});

test("an earlier capture is renamed, and never emptied", () => {
  const path = scratch("a.pcapng", "first");
  createCapture(path).close();
  createCapture(path).close();
  expect(readdirSync(dirname(path)).sort()).toEqual(["a.1.pcapng", "a.2.pcapng", "a.pcapng"]);
  const first = path.replace("a.pcapng", "a.1.pcapng");
  symlinkSync(first, `${path}.link`);
  expect(() => createCapture(`${path}.link`)).toThrow("a link to a file that is not empty");
  expect(readFileSync(first, "utf8")).toBe("first");
});

test.each([
  "topics --list --command-property request.timeout.ms=soon --capture",
  "consume --topic a --command-property request.timeout.ms=soon --capture",
  "produce --topic a --command-property transactional.id=a --capture",
  "capture --listen 0 --command-property request.timeout.ms=soon --output",
])("a refused command touches no file: %s", async (line) => {
  const path = scratch("a.pcapng", "earlier");
  const { exitCode } = await runCli([...line.split(" "), path, "--bootstrap-server", `127.0.0.1:${await freePort()}`]);
  expect([exitCode, readdirSync(dirname(path)), readFileSync(path, "utf8")]).toEqual([1, ["a.pcapng"], "earlier"]);
});

test.each([
  ["a.html", ["a.html"]],
  ["a.pcapng", ["a.1.pcapng", "a.pcapng"]],
])("report replaces a page, and keeps any other file: %s", async (name, files) => {
  const path = scratch(name, "earlier");
  await runCli(["report", fixture("mixed-4.4-eviction"), "--output", path]);
  expect([readdirSync(dirname(path)).sort(), statSync(path).mode & 0o777]).toEqual([files, 0o600]);
});

test.each([
  { "ssl.keystore.location": tlsFixture("client-openssl.p12"), "ssl.keystore.password": STORE_PASSWORD },
  { "ssl.certificate.location": tlsFixture("client.pem"), "ssl.key.location": tlsFixture("client.key") },
])("the proxy presents a client certificate only when asked to: %#", async (identity) => {
  const config = { "bootstrap.servers": `127.0.0.1:${await freePort()}`, "security.protocol": "SSL", ...identity };
  await expect(startProxy(config, { output: scratch() })).rejects.toThrow("--lend-client-certificate");
  await (await startProxy(config, { output: scratch(), lendClientCertificate: true })).close();
});

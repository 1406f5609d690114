import { readFileSync, statSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { CaptureFile } from "../../src/debug/capture.ts";
import { createCapture } from "../../src/debug/index.ts";
import { describeBatch, splitBatches } from "../../src/debug/wire/batches.ts";
import { readResponse, sized } from "../../src/debug/wire/message.ts";
import { redact } from "../../src/debug/wire/redact.ts";
import { KafkaConsumer } from "../../src/index.ts";
import { decodeRecords } from "../../src/protocol/index.ts";
import { readVectorFile, toBytes } from "../protocol/vector-files.ts";
import { batch } from "../support/batches.ts";
import { answerFrame, requestFrame } from "../support/frames.ts";
import { mutationsOf, SEEDED } from "../support/properties.ts";
import { connectionOf, fileOf } from "./packets.ts";
import { hexOf, readAll, scratch } from "./support.ts";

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
      answerFrame("IncrementalAlterConfigs", 1, {}),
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
    const shape = (bytes: Uint8Array, show) =>
      Array.from(decodeRecords(bytes), ({ key, value, headers, ...rest }) => ({
        ...rest,
        data: [key, value, ...headers.map((header) => header.value)].map((each) => each && show(each)),
        names: headers.map((header) => header.key),
      }));
    const after = recordsIn(redacted(fetchOf(records)));
    expect(shape(after, hexOf)).toEqual(shape(records, ({ length }) => "00".repeat(length)));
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

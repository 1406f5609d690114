import { existsSync, readFileSync, statSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { PcapngWriter } from "../../src/debug/file/pcapng-writer.ts";
import { readEvents } from "../../src/debug/read-capture.ts";
import { RedactedCopy } from "../../src/debug/redacted-copy.ts";
import { analyse } from "../../src/debug/report/analysis.ts";
import { describeBatch, recordHoldersOf, splitBatches } from "../../src/debug/wire/batches.ts";
import { sized } from "../../src/debug/wire/message.ts";
import { consumerProtocol } from "../../src/protocol/index.ts";
import { runCli } from "../cli/process.ts";
import { batch } from "../support/batches.ts";
import { answerFrame, requestFrame } from "../support/frames.ts";
import { SEEDED } from "../support/properties.ts";
import { connectionOf, fileOf, PLAIN } from "./packets.ts";
import { fixture, readAll, scratch, Tale } from "./support.ts";

const WORD = "hunter2";
const SECRET = Buffer.from(`${WORD} ${WORD}`);
const RECORD = { key: WORD, value: WORD.repeat(20), headers: [[WORD, WORD]] };
const records = batch([RECORD, RECORD]);
const configs = [{ name: "sasl.jaas.config", value: WORD }];
const unknownTaggedFields = [{ tag: 90, data: SECRET }];
const subscription = consumerProtocol.subscription.encode({ topics: ["orders"], userData: SECRET });

const EXCHANGES: [string, number, object, object][] = [
  ["SaslHandshake", 1, { mechanism: "PLAIN" }, {}],
  ["SaslAuthenticate", 2, { authBytes: SECRET }, { authBytes: SECRET }],
  ["AlterUserScramCredentials", 0, { upsertions: [{ salt: SECRET, saltedPassword: SECRET }] }, {}],
  ["CreateDelegationToken", 3, {}, { hmac: SECRET }],
  ["RenewDelegationToken", 2, { hmac: SECRET }, {}],
  ["ExpireDelegationToken", 2, { hmac: SECRET }, {}],
  ["DescribeDelegationToken", 3, {}, { tokens: [{ hmac: SECRET }] }],
  ["AlterConfigs", 2, { resources: [{ configs }] }, { responses: [{ errorCode: 40, errorMessage: WORD }] }],
  ["DescribeConfigs", 4, {}, { results: [{ configs }] }],
  ["Produce", 9, { acks: 1, topicData: [{ name: "orders", partitionData: [{ records }] }] }, {}],
  ["Fetch", 12, {}, { responses: [{ partitions: [{ records: Buffer.concat([records, records.subarray(0, -3)]) }] }] }],
  ["ShareFetch", 2, {}, { responses: [{ partitions: [{ records }] }] }],
  ["JoinGroup", 9, { protocolType: "consumer", protocols: [{ metadata: Buffer.concat([subscription, SECRET]) }] }, {}],
  ["SyncGroup", 5, { protocolType: "connect", assignments: [{ assignment: SECRET }] }, { assignment: SECRET }],
  ["PushTelemetry", 0, { metrics: SECRET }, {}],
  ["Heartbeat", 4, { unknownTaggedFields }, { unknownTaggedFields }],
  ["OffsetCommit", 8, { topics: [{ partitions: [{ committedMetadata: WORD }] }] }, {}],
  ["TxnOffsetCommit", 3, { topics: [{ partitions: [{ committedMetadata: WORD }] }] }, {}],
  ["OffsetFetch", 7, {}, { topics: [{ partitions: [{ metadata: WORD }] }] }],
  // A faulty client sends its values where batches belong.
  ...[SECRET, Buffer.from(WORD), Buffer.from(`${WORD} ${WORD} \x02${WORD.repeat(9)}`)].map(
    (records): [string, number, object, object] => [
      "Produce",
      9,
      { acks: 1, topicData: [{ partitionData: [{ records }] }] },
      {},
    ],
  ),
];
const FRAMES = [
  ...EXCHANGES.flatMap(([api, version, request, response], id) => [
    requestFrame(api, version, request, id),
    answerFrame(api, version, response, id),
  ]),
  // Bytes after the last field, and a response with no request.
  sized(requestFrame("Heartbeat", 3, {}, 50).subarray(4), SECRET),
  sized(Buffer.from([0, 0, 0, 99]), SECRET),
  // A version with no codec, and a malformed response.
  requestFrame("Produce", 9, { topicData: [{ partitionData: [{ records }] }] }, 51).fill(60, 7, 8),
  sized(Buffer.from([0, 0, 0, 50]), SECRET),
  // What only looks like a header, and a response with none.
  sized(Buffer.from([0, 3, 0, 0, 0, 0, 0, 1, 0, SECRET.length + 1, 0]), SECRET),
  sized(SECRET),
  // No header, and no size.
  sized(SECRET),
  SECRET,
].map((bytes, at) => ({ fromClient: at % 2 === 0, bytes: Buffer.from(bytes) }));

async function redacted(path: string): Promise<string> {
  const blocks: Uint8Array[] = [];
  const writer = new PcapngWriter((some) => blocks.push(some));
  for await (const _ of readEvents(path, new RedactedCopy(() => writer)));
  return scratch("redacted.pcapng", Buffer.concat(blocks));
}

/** Even half of the word is a leak. */
const leaks = (path: string) => /hunt|ter2/.test(readFileSync(path, "latin1"));
const outline = async (path: string) =>
  (await readAll(path)).exchanges.map(({ request, response, unanswered }) =>
    [request?.api, request?.clientId, request?.broker, !request?.body, !response?.body, unanswered].join(" "),
  );

test("no secret, record or undecodable byte of a tcpdump file is in the redacted one, which still opens", async () => {
  const http = connectionOf([{ fromClient: true, bytes: Buffer.from(`GET /${WORD} HTTP/1.1\r\n\r\n`) }]);
  const input = scratch(
    "a.pcap",
    fileOf([...connectionOf(FRAMES), ...http.map((each) => ({ ...each, clientPort: 1 }))]),
  );
  const output = scratch();
  const { exitCode, stderr } = await runCli(["redact", input, "--output", output]);
  expect([exitCode, leaks(input), leaks(output), statSync(output).mode & 0o777]).toEqual([0, true, false, 0o600]);
  expect(stderr).toContain("1 connection held no Kafka request");
  const { frames } = await readAll(output);
  expect(frames.slice(0, 2 * EXCHANGES.length).map(({ api, body }) => body && api)).toEqual(
    EXCHANGES.flatMap(([api]) => [api, api]),
  );
  const joined = frames.find(({ api }) => api === "JoinGroup").body.protocols[0].metadata;
  expect(consumerProtocol.subscription.decode(joined).topics).toEqual(["orders"]);
});

test("nothing leaks, wherever the capture begins and whichever packets it loses or cuts short", async () => {
  await fc.assert(
    fc.asyncProperty(
      fc.integer({ min: 20, max: 300 }),
      fc.array(fc.nat(), { maxLength: 4 }),
      fc.nat(30),
      fc.boolean(),
      async (size, lost, start, isCut) => {
        const segments = connectionOf(FRAMES, [size]).slice(start % 2 ? 0 : start);
        for (const at of lost) segments.splice(at % segments.length, 1);
        expect(
          leaks(await redacted(scratch("a.pcap", fileOf(segments, { ...PLAIN, snapLength: isCut ? 200 : undefined })))),
        ).toBe(false);
      },
    ),
    SEEDED,
  );
});

test("nothing leaks from packets that come twice or out of order, or from comments", async () => {
  await fc.assert(
    fc.asyncProperty(
      fc.integer({ min: 20, max: 300 }),
      fc.array(fc.tuple(fc.nat(), fc.nat(), fc.nat(1)), { maxLength: 6 }),
      async (size, moves) => {
        const segments = connectionOf(FRAMES, [size]).map((segment) => ({ ...segment, comment: WORD }));
        for (const [from, to, isMoved] of moves) {
          const segment = segments[from % segments.length];
          segments.splice(from % segments.length, isMoved);
          segments.splice(to % segments.length, 0, segment);
        }
        const input = scratch("a.pcapng", fileOf(segments, { ...PLAIN, container: "pcapng" }));
        expect(leaks(await redacted(input))).toBe(false);
      },
    ),
    { ...SEEDED, numRuns: 30 },
  );
});

test("a malformed request is still malformed, and its header's tagged fields are blanked", async () => {
  const tale = new Tale();
  const client = tale.client("app");
  const produce = requestFrame(
    "Produce",
    7,
    { acks: 1, topicData: [{ name: "t", partitionData: [{ records }] }] },
    1,
    "app",
  );
  client.raw(0, "request", sized(produce.subarray(4, -1)));
  client.raw(1, "response", answerFrame("Produce", 7, {}, 1));
  const heartbeat = requestFrame("Heartbeat", 4, {}, 2, "app");
  client.raw(
    2,
    "request",
    sized(heartbeat.subarray(4, 17), Uint8Array.of(1, 5, SECRET.length), SECRET, heartbeat.subarray(18)),
  );
  client.raw(3, "response", answerFrame("Heartbeat", 4, {}, 2));
  const output = await redacted(tale.save());
  expect(leaks(output)).toBe(false);
  expect((await analyse(output)).findings.map(({ title }) => title)).toEqual([
    "1 Produce request of app could not be decoded",
  ]);
});

test("the metadata of our own commits, which holds only offsets, is kept", async () => {
  const tale = new Tale();
  const topics = [{ partitions: [{ committedMetadata: "kafka-wire:1:AQ" }] }];
  tale.client("app").ask(0, "OffsetCommit", 8, { topics }, {});
  expect((await readAll(await redacted(tale.save()))).frames[0].body).toMatchObject({ topics });
});

test.each([
  ["ZooKeeper", [Buffer.alloc(45).fill(16, 27, 28), Buffer.from(`\0\0\0\x14\0\0\0\x04\0\0\0\x08/${WORD}\0`)]],
  ["PostgreSQL", [Buffer.from(`\0\x03\0\0user\0postgres\0options\0${WORD.repeat(20)}`)]],
])("%s, whose messages begin as Kafka's do, is left out", async (_, messages) => {
  const segments = connectionOf(messages.map((bytes) => ({ fromClient: true, bytes: Buffer.from(sized(bytes)) })));
  expect(await readAll(scratch("a.pcap", fileOf(segments)))).toMatchObject({
    frames: [],
    notices: [expect.stringContaining("1 connection held no Kafka request")],
  });
});

test("a lost packet costs the redacted file what it cost the original, and no more", async () => {
  await fc.assert(
    fc.asyncProperty(fc.integer({ min: 20, max: 300 }), fc.nat(), async (size, lost) => {
      const segments = connectionOf(FRAMES.slice(18, 32), [size]);
      const start = segments.findIndex(({ fromClient, payload }) => !fromClient && payload.length > 0);
      const input = scratch("a.pcap", fileOf(segments.toSpliced(start + (lost % (segments.length - start - 2)), 1)));
      expect((await outline(await redacted(input))).sort()).toEqual((await outline(input)).sort());
    }),
    SEEDED,
  );
});

test.each([
  "tcpdump-ethernet-ipv4.pcap",
  "tcpdump-cooked-ipv6.pcap",
  "format-1",
  "java-4.4-locks",
  "java-4.4-no-sasl",
  "kafkajs-4.4-slow-handler",
  "java-2.1-eager",
])("%s keeps its exchanges and findings, and loses its records, compressed or not", async (name) => {
  const output = await redacted(fixture(name));
  const titlesIn = async (path: string) => (await analyse(path)).findings.map(({ title }) => title);
  expect(await outline(output)).toEqual(await outline(fixture(name)));
  expect(await titlesIn(output)).toEqual(await titlesIn(fixture(name)));
  const batches = (await readAll(output)).frames
    .flatMap(recordHoldersOf)
    .flatMap((holder) => [...splitBatches(holder.records)]);
  const data = batches
    .flatMap((each) => describeBatch(each).records ?? [])
    .flatMap(({ key, value }) => [...(key ?? []), ...(value ?? [])]);
  expect(data.filter(Boolean)).toEqual([]);
});

test("a file is not redacted over itself, and one with no frames leaves no output", async () => {
  const [input, output] = [scratch("a.pcap", fileOf(connectionOf(FRAMES))), scratch()];
  const [same, empty] = await Promise.all([
    runCli(["redact", input, "--output", input]),
    runCli(["redact", scratch("b.pcap", fileOf([])), "--output", output]),
  ]);
  expect(same).toMatchObject({ exitCode: 1, stderr: expect.stringContaining("it is the capture itself") });
  expect(empty).toMatchObject({ exitCode: 1, stderr: expect.stringContaining("no Kafka frames") });
  expect([leaks(input), existsSync(output)]).toEqual([true, false]);
});

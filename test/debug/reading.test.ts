import { readFileSync, writeFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { PacketReader } from "../../src/debug/file/packet-reader.ts";
import { analyse } from "../../src/debug/report/analysis.ts";
import { pageOf } from "../../src/debug/report/page.ts";
import { hexOf as hexLines, treeOf } from "../../src/debug/text/tree.ts";
import { TopicNames } from "../../src/debug/wire/topic-names.ts";
import { batch } from "../support/batches.ts";
import { answerFrame, requestFrame } from "../support/frames.ts";
import { mutationsOf, SEEDED } from "../support/properties.ts";
import { BROKER_PORT, connectionOf, fileOf, LINKS, PLAIN } from "./packets.ts";
import { fixture, hexOf, readAll, scratch } from "./support.ts";

const records = batch(["x".repeat(300), "y".repeat(300)]);
const FRAMES = [1, 2, 3, 4, 5, 6].flatMap((id) => {
  const [api, version, request, response] = [
    ["Heartbeat", 4, { groupId: "g", memberId: "m" }, {}],
    [
      "Fetch",
      11,
      { topics: [{ topic: "t", partitions: [{}] }] },
      { responses: [{ topic: "t", partitions: [{ records }] }] },
    ],
    ["Metadata", 1, { topics: [{ name: "t" }] }, { brokers: [{ nodeId: 1, host: "broker", port: 9092 }] }],
  ][id % 3];
  return [
    { fromClient: true, bytes: requestFrame(api, version, request, 100 + id) },
    { fromClient: false, bytes: answerFrame(api, version, response, 100 + id) },
  ];
});
const HEX = FRAMES.map(({ bytes }) => hexOf(bytes));

const styles = fc.record({
  container: fc.constantFrom("pcap", "pcap-ns", "pcapng"),
  isBigEndian: fc.boolean(),
  link: fc.constantFrom(...Object.keys(LINKS)),
  ip: fc.constantFrom(4, 6),
});
const sizes = fc.array(fc.integer({ min: 1, max: 200 }), { minLength: 1, maxLength: 5 });
const initials = fc.oneof(fc.nat(2 ** 32 - 1), fc.integer({ min: 2 ** 32 - 300, max: 2 ** 32 - 1 }));

function reader() {
  const path = scratch();
  return (file: Uint8Array) => {
    writeFileSync(path, file);
    return readAll(path);
  };
}
const whole = (frames) => frames.filter(({ error }) => !error).map(({ bytes }) => hexOf(bytes));

test("every container, link and IP version gives the same frames, times and broker", async () => {
  const read = reader();
  await fc.assert(
    fc.asyncProperty(styles, sizes, initials, async (style, each, initial) => {
      const segments = connectionOf(FRAMES, each, initial);
      const { frames, notices } = await read(fileOf(segments, style));
      expect([whole(frames), notices]).toEqual([HEX, []]);
      expect(frames.at(-1).time).toBeCloseTo(segments.at(-3).time, 2);
      expect(frames[0].broker).toBe(`${style.ip === 4 ? "10.0.0.2" : "[fd00::2]"}:${BROKER_PORT}`);
    }),
    SEEDED,
  );
});

test("segments that are repeated, cut otherwise or out of order change nothing", async () => {
  const read = reader();
  const moves = fc.array(fc.tuple(fc.nat(), fc.nat(), fc.boolean()), { maxLength: 30 });
  await fc.assert(
    fc.asyncProperty(sizes, sizes, initials, moves, async (one, other, initial, each) => {
      const [syn, synAck, ...rest] = connectionOf(FRAMES, one, initial);
      const resent = connectionOf(FRAMES, other, initial);
      for (const [from, to, isRepeat] of each) {
        const [segment] = isRepeat ? [resent[from % resent.length]] : rest.splice(from % rest.length, 1);
        rest.splice(to % (rest.length + 1), 0, segment);
      }
      const { frames, exchanges, notices } = await read(fileOf([syn, synAck, ...rest]));
      expect([whole(frames), exchanges.length, notices]).toEqual([HEX, HEX.length / 2, []]);
    }),
    SEEDED,
  );
});

test("a capture that starts at any byte gives every exchange that it has whole", async () => {
  const read = reader();
  await fc.assert(
    fc.asyncProperty(sizes, fc.nat(HEX.length - 3), fc.nat(), async (each, first, cut) => {
      const { fromClient, bytes } = FRAMES[first];
      const rest = [{ fromClient, bytes: bytes.subarray(1 + (cut % (bytes.length - 1))) }, ...FRAMES.slice(first + 1)];
      const { frames, notices } = await read(fileOf(connectionOf(rest, each).slice(2)));
      expect(frames.map((frame) => hexOf(frame.bytes))).toEqual(HEX.slice(first + 2 - (first % 2)));
      expect(notices).toEqual([expect.stringContaining("belonged to no whole frame")]);
    }),
    SEEDED,
  );
});

test("a lost segment costs its own exchange, and is reported", async () => {
  const read = reader();
  await fc.assert(
    fc.asyncProperty(sizes, fc.nat(), async (each, lost) => {
      const segments = connectionOf(FRAMES, each);
      const start = segments.findIndex(({ fromClient, payload }) => !fromClient && payload.length > 0);
      segments.splice(start + (lost % (segments.length - start - 2)), 1);
      const { exchanges, notices } = await read(fileOf(segments));
      expect(exchanges.filter(({ request, response }) => request?.body && response?.body)).toHaveLength(5);
      expect(exchanges.filter(({ unanswered }) => unanswered?.endsWith("hung up"))).toEqual([]);
      expect(notices[0]).toMatch(/^The capture lacks \d+ byte/);
    }),
    SEEDED,
  );
});

test("a segment that was acknowledged and never captured holds the rest up for a second, not to the end", async () => {
  const segments = connectionOf(FRAMES).toSpliced(4, 1).slice(0, -2);
  const other = connectionOf(FRAMES.slice(0, 2)).map((each) => ({
    ...each,
    clientPort: 40_001,
    time: each.time + 5000,
  }));
  const { frames } = await reader()(fileOf([...segments, ...other]));
  expect(frames.map(({ connection }) => connection).join("")).toMatch(/^1{10,}22$/);
});

test("a file cut off at any byte gives the frames before that", async () => {
  const read = reader();
  await fc.assert(
    fc.asyncProperty(styles, fc.nat(), async (style, cut) => {
      const file = fileOf(connectionOf(FRAMES, [100]), style);
      const length = 28 + (cut % (file.length - 28));
      const found = whole((await read(file.subarray(0, length))).frames);
      expect(found).toEqual(HEX.slice(0, found.length));
      if (length > file.length - 100) expect(found).toEqual(HEX);
    }),
    SEEDED,
  );
});

test("packets cut short by a snap length give cut-off frames, and the others whole", async () => {
  const { frames, notices } = await reader()(fileOf(connectionOf(FRAMES), { ...PLAIN, snapLength: 200 }));
  expect(whole(frames)).toEqual(HEX.filter((hex) => hex.length < 260));
  expect(frames[1].error).toMatch(/^Cut off: \d+ of its \d+ bytes are missing.*responses\[0\].partitions\[0\].records/);
  expect(notices).toEqual([expect.stringContaining("tcpdump -s")]);
});

test("decoding goes on after a malformed frame, and after a size that is impossible", async () => {
  const bad = Buffer.from(FRAMES[4].bytes).fill(0x7f, 18, 19);
  const garbage = { fromClient: true, bytes: Buffer.from("ffffff00 and then some") };
  const { frames } = await reader()(
    fileOf(
      connectionOf([...FRAMES.slice(0, 4), { fromClient: true, bytes: bad }, FRAMES[5], garbage, ...FRAMES.slice(6)]),
    ),
  );
  expect(frames.flatMap(({ error }) => error ?? [])).toEqual([
    "Malformed Heartbeat request v4 at byte 19, in groupId: its length is 126, and only 9 bytes remain.",
    "Malformed request at byte 4, in size: it is 1717986918, and a frame holds from 0 to 268435456 bytes.",
  ]);
  expect(whole(frames)).toEqual(HEX.toSpliced(4, 1));
});

test("ports that are used again make a new connection", async () => {
  const again = connectionOf(FRAMES.slice(0, 2), [1460], 9_000_000);
  const { frames } = await reader()(fileOf([...connectionOf(FRAMES.slice(0, 2)).slice(0, -2), ...again]));
  expect(frames.map(({ connection }) => connection)).toEqual([1, 1, 2, 2]);
});

test("other protocols are counted, and not decoded", async () => {
  const other = (clientPort, text) =>
    connectionOf([{ fromClient: true, bytes: Buffer.from(text, "latin1") }]).map((each) => ({ ...each, clientPort }));
  const segments = [
    ...other(1, "GET / HTTP/1.1\r\n\r\n"),
    ...other(2, "\x16\x03\x01\x02\x00\x01"),
    ...connectionOf(FRAMES),
  ];
  const { frames, notices } = await reader()(fileOf(segments));
  expect(frames.map(({ bytes }) => hexOf(bytes))).toEqual(HEX);
  expect(notices).toEqual([
    expect.stringMatching(/^1 connection used TLS/),
    expect.stringMatching(/^1 connection held no Kafka/),
  ]);
});

test("requests whose responses were not captured do not pile up", async () => {
  const requests = Array.from({ length: 1100 }, (_, id) => ({
    fromClient: true,
    bytes: requestFrame("Heartbeat", 4, {}, id),
  }));
  const { exchanges } = await reader()(fileOf(connectionOf(requests)));
  expect(exchanges.filter(({ unanswered }) => unanswered === "later requests piled up")).toHaveLength(100);
  expect(exchanges).toHaveLength(1100);
});

test("a file gives the same packets in whatever pieces it is read", () => {
  fc.assert(
    fc.property(styles, fc.integer({ min: 1, max: 90 }), (style, size) => {
      const segments = connectionOf(FRAMES.slice(0, 2));
      const file = fileOf(segments, style);
      const packets = [];
      const reading = new PacketReader((packet) => packets.push(packet));
      for (let at = 0; at < file.length; at += size) reading.push(file.subarray(at, at + size));
      expect([packets.length, reading.end()]).toEqual([segments.length, 0]);
    }),
    SEEDED,
  );
});

describe("a file that is no capture", () => {
  const good = fileOf(connectionOf(FRAMES));
  test.each([
    ["", /is empty/],
    ["10:00:00 IP a > b: Flags [S], length 0\n", /neither a pcap nor a pcapng/],
    [gzipSync(good), /gunzip it first/],
    [Buffer.concat([good, Buffer.alloc(16, 0xff)]), new RegExp(`damaged at byte ${good.length}`)],
  ])("is refused with the reason: %#", async (content, message) => {
    await expect(readAll(scratch("a.pcap", content))).rejects.toMatchObject({ code: "MALFORMED_CAPTURE", message });
  });

  test("or is not there, is named", async () => {
    await expect(readAll(scratch("absent.pcap"))).rejects.toThrow(/Cannot read .*absent\.pcap: ENOENT/);
  });
});

test.each(["mixed-4.4-eviction", "java-4.4-kip848", "tcpdump-cooked-ipv6.pcap"])(
  "no damage to %s breaks a view of it",
  async (name) => {
    const path = scratch();
    const names = new TopicNames();
    await fc.assert(
      fc.asyncProperty(mutationsOf(readFileSync(fixture(name))), async (damaged) => {
        writeFileSync(path, damaged);
        try {
          pageOf(name, await analyse(path));
          for (const frame of (await readAll(path)).frames.filter(({ error }) => error)) {
            expect([...treeOf(frame, names), ...hexLines(frame, names)].join("")).toContain("!!");
          }
        } catch (error) {
          expect(error.code, error.stack).toBe("MALFORMED_CAPTURE");
        }
      }),
      { ...SEEDED, numRuns: 25 },
    );
  },
);

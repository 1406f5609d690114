import { existsSync, readFileSync } from "node:fs";
import { Readable } from "node:stream";
import { describe, expect, test } from "vitest";
import { filterOf } from "../../src/cli/debug/filter.ts";
import { frameFromHex, readHex } from "../../src/cli/debug/hex-frame.ts";
import { listenOptionsOf } from "../../src/cli/debug/serving.ts";
import { hexOf as hexLines, treeOf } from "../../src/debug/text/tree.ts";
import { API_NAMES } from "../../src/debug/wire/api-names.ts";
import { readResponse, sized } from "../../src/debug/wire/message.ts";
import { wireBodyOf } from "../../src/debug/wire/spans.ts";
import { summarize } from "../../src/debug/wire/summary.ts";
import { TopicNames } from "../../src/debug/wire/topic-names.ts";
import { apis } from "../../src/protocol/index.ts";
import { runCli } from "../cli/process.ts";
import { readApiFiles, revive } from "../protocol/vector-files.ts";
import { batch } from "../support/batches.ts";
import { answerFrame, requestFrame } from "../support/frames.ts";
import { fixture, hexOf, readAll, scratch, Tale } from "./support.ts";

const EVICTION = fixture("mixed-4.4-eviction");
const HOSTILE = "\u001b[2J\n\u009b\u202e</script><img src=x onerror=alert(1)>";
const names = new TopicNames();

test("our codecs' APIs are in the table of names, at their keys", () => {
  for (const { key, name } of Object.values(apis)) expect(API_NAMES[key]).toBe(name);
});

test("the fields that are shown are all that it takes to write each of Java's responses again", () => {
  for (const { name, vectors, types } of readApiFiles()) {
    for (const { version, direction, case: kind, body, bytes } of vectors) {
      if (direction !== "response" || !/full|nulls/.test(kind)) continue;
      const frame = answerFrame(name, version, revive(body, types.response));
      const shown = wireBodyOf(readResponse(frame, { api: name, version, clientId: null }));
      expect(hexOf(apis[name].response.encode(shown, version)), `${name} v${version} ${kind}`).toBe(bytes);
    }
  }
});

test("--json has one object a frame, in order, with records and assignments", async () => {
  const { stdout, stderr, exitCode } = await runCli(["decode", "-", "--json"], readFileSync(EVICTION));
  const frames = stdout
    .toString()
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect([frames.length, stderr, exitCode]).toEqual([(await readAll(EVICTION)).frames.length, "", 0]);
  for (const frame of frames) {
    expect(Object.keys(frame)).toEqual([
      "time",
      "connection",
      "direction",
      "api",
      "version",
      "correlationId",
      "clientId",
      "body",
    ]);
  }
  expect(frames.map(({ time }) => time)).toEqual(frames.map(({ time }) => time).sort());
  const answer = (api) => frames.find((frame) => frame.api === api && frame.direction === "response").body;
  expect(answer("SyncGroup").assignment.assignedPartitions).toEqual([{ topic: "orders", partitions: [0, 1, 2, 3] }]);
  expect(answer("Fetch").responses[0].partitions[0].records[0].records[0]).toMatchObject({
    offset: "0",
    value: expect.stringMatching(/^order 104/),
  });
});

test.each([
  [{ api: ["leave_group", "14"] }, ["LeaveGroup", "SyncGroup"]],
  [{ errors: true, client: ["billing-2"] }, ["JoinGroup", "LeaveGroup", "OffsetCommit"]],
  [
    { group: ["billing"] },
    ["FindCoordinator", "Heartbeat", "JoinGroup", "LeaveGroup", "OffsetCommit", "OffsetFetch", "SyncGroup"],
  ],
  [
    { topic: ["orders"] },
    [
      "Fetch",
      "JoinGroup",
      "ListOffsets",
      "Metadata",
      "OffsetCommit",
      "OffsetFetch",
      "OffsetForLeaderEpoch",
      "SyncGroup",
    ],
  ],
  [{ topic: ["billing"] }, []],
])("the filter %j", async (flags, expected) => {
  const { frames, exchanges } = await readAll(EVICTION);
  for (const frame of frames) names.learn(frame);
  const kept = exchanges.filter((each) => filterOf(flags)(each, () => summarize(each, names)));
  expect([...new Set(kept.map(({ request }) => request.api))].sort()).toEqual(expected);
});

test("a mistyped API or address is refused", () => {
  expect(() => filterOf({ api: ["Haertbeat"] })).toThrow('There is no API "Haertbeat". Did you mean Heartbeat?');
  expect(["9", ":9", "[::1]:9"].map((listen) => listenOptionsOf({ listen }).host)).toEqual([
    undefined,
    undefined,
    "::1",
  ]);
  for (const listen of ["70000", "host", "a b:1"]) expect(() => listenOptionsOf({ listen })).toThrow(/--listen takes/);
});

describe("one frame as hex", () => {
  test("may be piped in as UTF-16", async () => {
    expect(await readHex(Readable.from([Buffer.from("\ufeff00 12", "utf16le")]))).toBe("00 12");
  });

  test("endless input is refused", async () => {
    async function* endless() {
      for (;;) yield Buffer.alloc(65_536, "0");
    }
    await expect(readHex(endless())).rejects.toThrow("at most 16 MiB");
  });

  const hex = hexOf(requestFrame("Heartbeat", 3, { groupId: "g", generationId: 7, memberId: "m" }));

  test.each([
    hex,
    hex.slice(8),
    `0000   ${hex.slice(0, 32).replace(/../g, "$& ")}  ab..\r\n0010   ${hex.slice(32).replace(/../g, "$& ")}    ab..\r\n`,
    `00000000: ${hex.slice(0, 32).replace(/..../g, "$& ")} ab..\n00000010: ${hex.slice(32).replace(/..../g, "$& ")}        ab`,
    `\ufeff${hex.toUpperCase().replace(/../g, "$& ")}\r\n\r\n`,
    hex.replace(/../g, "0x$&, "),
    hex.replace(/../g, "\\x$&"),
    hex.replace(/..(?=.)/g, "$&:"),
  ])("may be written as %j", (text) => {
    expect(hexOf(frameFromHex(text, undefined).bytes)).toBe(hex);
  });

  test("that is not hex is refused", () => {
    expect(() => frameFromHex("00 0g", undefined)).toThrow("digit 4");
    expect(() => frameFromHex("000", undefined)).toThrow("3 hex digits");
    expect(() => frameFromHex(hex, "Fetch")).toThrow("Fetch:17");
  });

  test("that is malformed is shown up to the bad byte, with the field and the reason", async () => {
    const { stdout, exitCode } = await runCli(["decode", "--hex", hex.replace("00016d", "00096d")]);
    expect([stdout.toString().split("\n").slice(-5), exitCode]).toEqual([
      [
        expect.stringMatching(/^ +17 {2}00 01 67 +groupId: "g"$/),
        expect.stringMatching(/^ +20 {2}00 00 00 07 +generationId: 7$/),
        expect.stringMatching(/^ +24 {2}00 09 6d ff ff +5 bytes from the fault on$/),
        "    !! Malformed Heartbeat request v3 at byte 26, in memberId: its length is 9, and only 3 bytes remain.",
        "",
      ],
      1,
    ]);
  });

  test("shows the bytes of each record", () => {
    const topicData = [{ partitionData: [{ records: batch([{ key: "k", value: "hi" }]) }] }];
    const frame = frameFromHex(hexOf(requestFrame("Produce", 9, { topicData })), undefined);
    expect([...hexLines(frame, names)].join("")).toMatch(
      /04 68 69 +topicData\[0\].partitionData\[0\].records\[0\].records\[0\].value: "hi"/,
    );
  });

  test("of an API with no codec has its name and header", () => {
    const frame = frameFromHex(hexOf(sized(Buffer.from("0034000000000005000161ffff", "hex"))), undefined);
    expect(frame).toMatchObject({ api: "Vote", correlationId: 5, clientId: "a", body: null });
    expect([...treeOf(frame, names)].join("")).toContain("no codec");
  });
});

test("text from the wire cannot drive the terminal", async () => {
  const tale = new Tale();
  const client = tale.client(HOSTILE);
  client.ask(0, "Produce", 9, {
    acks: 1,
    topicData: [{ name: HOSTILE, partitionData: [{ records: batch([HOSTILE.slice(4)]) }] }],
  });
  client.ask(
    1,
    "OffsetCommit",
    8,
    { groupId: HOSTILE },
    { topics: [{ name: HOSTILE, partitions: [{ errorCode: 22 }] }] },
  );
  client.ask(5, "EndTxn", 4, { transactionalId: HOSTILE }, { errorCode: 90 });
  client.ask(7, "DeleteTopics", 6, {}, { responses: [{ errorCode: 29, errorMessage: HOSTILE }] });
  const path = tale.save();
  const commands = [
    ["decode"],
    ["decode", "--hex"],
    ["decode", "--json"],
    ["report", "--output", scratch("r.html")],
    ["report", "--json"],
  ];
  for (const { stdout } of await Promise.all(commands.map((command) => runCli([...command, path])))) {
    expect(stdout.toString()).toContain("</script>");
    expect(stdout.toString().replaceAll("\n", "")).not.toMatch(/[\p{Cc}\u202e]/u);
    expect(stdout.toString()).not.toMatch(/\[2J\n/);
  }
});

test("a report is never written over its capture, nor for a file with no frames", async () => {
  const path = scratch("a.pcapng", readFileSync(EVICTION));
  expect(await runCli(["report", path, "--output", path])).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining("it is the capture itself"),
  });
  expect(readFileSync(path).equals(readFileSync(EVICTION))).toBe(true);
  const output = scratch("r.html");
  expect(await runCli(["report", new Tale().save(), "--output", output])).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining("no Kafka frames"),
  });
  expect(existsSync(output)).toBe(false);
});

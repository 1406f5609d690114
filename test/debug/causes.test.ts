import { existsSync, readFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, onTestFinished, test } from "vitest";
import { filterOf } from "../../src/cli/debug/filter.ts";
import { frameFromHex } from "../../src/cli/debug/hex-frame.ts";
import { listenOptionsOf } from "../../src/cli/debug/serving.ts";
import { startProxy, startReplay } from "../../src/debug/index.ts";
import { analyse } from "../../src/debug/report/analysis.ts";
import { pageOf } from "../../src/debug/report/page.ts";
import { headlineOf } from "../../src/debug/text/headline.ts";
import { summarize } from "../../src/debug/wire/summary.ts";
import { TopicNames } from "../../src/debug/wire/topic-names.ts";
import { NetworkClient } from "../../src/network/index.ts";
import { errorCodes } from "../../src/protocol/error-codes.ts";
import { apis, decodeRecords } from "../../src/protocol/index.ts";
import { freePort } from "../../tools/kafka/ports.ts";
import { runCli } from "../cli/process.ts";
import { readVectorFile, toBytes } from "../protocol/vector-files.ts";
import { silentLogger } from "../support/admin.ts";
import { recordingLogger } from "../support/consumers.ts";
import { answerFrame, requestFrame } from "../support/frames.ts";
import { SEEDED } from "../support/properties.ts";
import { connectionOf, fileOf } from "./packets.ts";
import { fixture, readAll, scratch, Tale } from "./support.ts";
import { analysisOf, producing, sharing, told } from "./tales.ts";

const OLD_LIBRDKAFKA = "000000150012000000000081000772646b61666b6100000000";

async function lanesIn(source: Tale | string) {
  const { sections } = await analysisOf(source);
  return sections.flatMap(({ lanes }) => lanes.map(({ name, bars }) => [name, bars.map(({ kind }) => kind).join(" ")]));
}

async function headlinesIn(path: string, flags = {}) {
  const summaries = (await readAll(path)).exchanges.map((each) => [each, summarize(each, new TopicNames())] as const);
  return summaries
    .filter(([each, summary]) => filterOf(flags)?.(each, () => summary) ?? true)
    .map(([each, summary]) => headlineOf(each, summary));
}

describe("real clients that misbehave", () => {
  test.each([
    [
      "java-4.4-overrun",
      /^problem: Group \S+ is in a rebalance loop. billing left 5 times .* within max.poll.interval.ms, which is 3.0 s. Each time, .* \S+-0 from offset 1,/,
    ],
    [
      "kafkajs-4.4-slow-handler",
      /^problem: Group \S+ is in a rebalance loop. billing \(1\), billing \(2\) were evicted \d times .* handler is slower than the session.* Each time, .* \S+-1 from offset 1,/,
    ],
    ["java-4.4-fenced", /^problem: till-1 was fenced .* till-2 took that id .* PRODUCER_FENCED, .* 2 records/],
    [
      "java-4.4-timed-out",
      /^problem: A transaction of till timed out.* transaction.timeout.ms is 3.0 s. Its EndTxn got/,
    ],
    ["java-4.4-no-sasl", /^problem: billing does not authenticate, on a port that requires SASL/],
    [
      "java-4.4-reassignment",
      /^problem: AlterPartitionReassignments .* INVALID_REPLICA_ASSIGNMENT.* said "The manual partition assignment includes broker 99/,
    ],
  ])("%s is one finding, with its cause", async (name, expected) => {
    expect(await told(name)).toEqual([expect.stringMatching(expected)]);
  });

  test("a loop leaves no note for each of its rounds", async () => {
    expect(await told("java-4.4-overrun", { notes: true })).toHaveLength(2);
    expect(await told("kafkajs-4.4-slow-handler", { notes: true })).toHaveLength(3);
  });

  test("processes with one client id are told apart", async () => {
    expect((await analysisOf("kafkajs-4.4-slow-handler")).clients).toBe(2);
    expect(await lanesIn("kafkajs-4.4-slow-handler")).toEqual(
      ["billing (1)", "billing (2)"].map((name) => [name, expect.stringMatching(/(?:evicted.*){3}/)]),
    );
  });

  test("a share consumer's locks, releases and rejections are one finding each", async () => {
    expect(await told("java-4.4-locks", { notes: true })).toEqual([
      expect.stringMatching(
        /^problem: Record locks ran out 5 times .* worker held \S+-0 offset 1 for up to \d.\d s, and a lock lasts 2.0 s. A record was delivered 5 times.* said "The batch cannot/,
      ),
      expect.stringMatching(/^warning: Records .* released again and again. worker released \S+-0 offset 2, /),
      expect.stringMatching(/^warning: worker rejected 1 record .* \S+-0 offset 3 again/),
      expect.stringMatching(/^note: Share group \S+ rebalanced .* because worker joined/),
    ]);
    expect((await lanesIn("java-4.4-locks"))[1][1]).toMatch(/^(?:held ){2}(?:released ){6}(?:expired ?){5}$/);
  });

  test("a share consumer's headlines count what it acquired and acknowledged, not whole batches", async () => {
    const lines = (await headlinesIn(fixture("java-4.4-locks")))
      .filter((line) => /Share(?:Fetch|Ack)/.test(line))
      .join("\n");
    for (const words of ["1 acquired", "1 accepted", "1 released", "1 rejected"]) expect(lines).toContain(words);
    expect(lines).not.toMatch(/\d records?/);
  });

  test("each producer of a transactional id has a lane", async () => {
    expect(await lanesIn("java-4.4-fenced")).toEqual([
      ["till-1", "failed"],
      ["till-2", "committed"],
    ]);
    expect(await lanesIn("java-4.4-timed-out")).toEqual([["till", "committed failed"]]);
  });

  test.each(["java-2.8", "java-4.4", "kafka-wire-2.8", "kafka-wire-4.4"])("%s's abort is a note", async (name) => {
    expect(await told(`${name}-transaction`, { notes: true })).toContainEqual(
      expect.stringContaining("note: till aborted 1 of the 2 transactions that ended"),
    );
    expect(await lanesIn(`${name}-transaction`)).toContainEqual(["till", "committed aborted"]);
  });

  test("--errors shows a failed reassignment, with the broker's words", async () => {
    expect(await headlinesIn(fixture("java-4.4-reassignment"), { errors: true })).toEqual([
      expect.stringMatching(/INVALID_REPLICA_ASSIGNMENT "The manual partition assignment includes broker 99/),
    ]);
  });
});

describe("a share group", () => {
  test("that renews its locks, or closes its session in time, has no trouble", async () => {
    const { tale, acquire, acknowledge, close, wait } = sharing();
    acquire(10, 0, 9);
    for (const time of [800, 1600]) acknowledge(time, 0, 4, [4]);
    acknowledge(810, 5, 9, [1]);
    acknowledge(2400, 0, 4, [1]);
    acquire(2500, 10, 19);
    close(2600);
    wait(9000);
    expect(await told(tale)).toEqual([]);
  });

  test("loses the locks of just those offsets that it never acknowledges", async () => {
    const { tale, acquire, acknowledge, wait } = sharing();
    acquire(10, 0, 9);
    acknowledge(100, 0, 3, [1, 3, 3, 1]);
    wait(5000);
    expect(await told(tale)).toEqual([
      expect.stringMatching(/^problem: Record locks ran out once .* t-0 offsets 4 to 9 /),
      expect.stringMatching(/^warning: worker rejected 2 records .* t-0 offsets 1 to 2 again/),
    ]);
  });

  test("is said to reject each acquired offset once at most, however its acknowledgements overlap", async () => {
    await fc.assert(
      fc.asyncProperty(fc.array(fc.tuple(fc.nat(25), fc.nat(6), fc.boolean()), { maxLength: 8 }), async (steps) => {
        const { tale, acquire, acknowledge } = sharing();
        const verdicts = new Map<number, boolean>();
        acquire(10, 5, 20);
        for (const [at, [first, more, isRejected]] of steps.entries()) {
          acknowledge(
            20 + 2 * at,
            first,
            first + more,
            [isRejected ? 3 : 1],
            at % 2 ? "ShareFetch" : "ShareAcknowledge",
          );
          for (let offset = Math.max(5, first); offset <= Math.min(20, first + more); offset++)
            verdicts.set(offset, verdicts.get(offset) ?? isRejected);
        }
        const said = /rejected (\d+)/.exec(String(await told(tale)))?.[1] ?? 0;
        expect(Number(said)).toBe([...verdicts.values()].filter(Boolean).length);
      }),
      { ...SEEDED, numRuns: 40 },
    );
  });
});

describe("transactions", () => {
  test("two producers that keep fencing each other are one finding", async () => {
    const tale = new Tale();
    const both = [producing(tale, "app"), producing(tale, "app")];
    for (let round = 0; round < 5; round++) {
      const [taker, other] = round % 2 ? both : both.toReversed();
      taker.init(round * 100, round, errorCodes.CONCURRENT_TRANSACTIONS);
      if (round > 0) other.send(round * 100 + 10, errorCodes.INVALID_PRODUCER_EPOCH);
      taker.init(round * 100 + 20, round);
      taker.send(round * 100 + 30);
    }
    expect(await told(tale)).toEqual([
      expect.stringMatching(
        /^problem: app was fenced .* Another producer with the same client id took .* happened 4 times/,
      ),
    ]);
  });

  test("one that is left open is named, under however many ids", async () => {
    const tale = new Tale();
    for (const id of ["a", "b"]) {
      const producer = producing(tale, "app", id);
      producer.init(0, 0);
      producer.send(10);
    }
    producing(tale, "later", "c").init(9000, 0);
    expect(await told(tale)).toEqual([
      expect.stringMatching(/^problem: app never ended a transaction of a.* read_committed consumers .* 2 times/),
    ]);
  });

  test("thousands of them draw a bounded number of bars", async () => {
    const tale = new Tale();
    const producer = producing(tale, "app");
    for (let at = 0; at < 1000; at++) producer.end(at * 2, 0, at % 2 === 0);
    expect((await analysisOf(tale)).sections[0].lanes[0].bars).toHaveLength(402);
  });

  test("any order of their requests gives a page", async () => {
    const errors = fc.constantFrom(0, 0, errorCodes.PRODUCER_FENCED, errorCodes.INVALID_TXN_STATE);
    await fc.assert(
      fc.asyncProperty(
        fc.array(fc.tuple(fc.nat(1), fc.nat(2), errors), { minLength: 1, maxLength: 15 }),
        async (steps) => {
          const tale = new Tale();
          const both = [producing(tale, "a"), producing(tale, "b")];
          for (const [at, [who, step, errorCode]] of steps.entries()) {
            if (step === 0) both[who].init(at * 2000, at, errorCode);
            else both[who][step === 1 ? "send" : "end"](at * 2000, errorCode);
          }
          const analysis = await analysisOf(tale);
          expect(pageOf("any", analysis).split('<script id="data"')[0]).not.toMatch(/NaN|undefined|Infinity/);
          // No refusal goes unreported.
          if (steps.some(([, , errorCode]) => errorCode)) expect(analysis.findings[0].severity).toBe("problem");
        },
      ),
      { ...SEEDED, numRuns: 40 },
    );
  });
});

describe("a broker that hangs up", () => {
  const kafka = (maxProduce: number) => ({
    apiKeys: [
      { apiKey: 0, minVersion: 0, maxVersion: maxProduce },
      { apiKey: 3, minVersion: 0, maxVersion: 12 },
    ],
  });

  test.each([
    [
      "Produce",
      1,
      kafka(13),
      /sent Produce v1, which the broker does not support. Kafka 4.0 removed the versions before v3/,
    ],
    ["Produce", 1, undefined, /sent Produce v1, which the broker does not support. Kafka 4.0 removed/],
    ["Metadata", 13, kafka(13), /sent Metadata v13, .* offers v0 to v12/],
    ["ShareFetch", 1, kafka(13), /does not offer that API/],
    ["Produce", 1, kafka(11), /requires SASL/],
    ["ApiVersions", 3, undefined, /got no Kafka answer from kafka:9092.* TLS/],
  ])("on %s v%i is one finding with the cause: %#", async (api, version, offered, cause) => {
    const tale = new Tale();
    for (const time of [0, 100]) {
      const client = tale.client("old");
      if (offered) client.ask(time, "ApiVersions", 0, {}, offered);
      client.ask(time + 10, api, version, { acks: 1 });
      client.ask(time + 11, "Metadata", 1, {});
      client.disconnect(time + 20, "response");
    }
    expect(await told(tale)).toEqual([expect.stringMatching(cause)]);
  });

  test("is not said to want SASL if it has served a client without", async () => {
    const tale = new Tale();
    for (const [time, response] of [[0, {}], [100]] as const) {
      const client = tale.client("app");
      client.ask(time, "ApiVersions", 0, {}, kafka(13));
      client.ask(time + 10, "Metadata", 1, {}, response);
      client.disconnect(time + 20, "response");
    }
    expect(await told(tale)).toEqual([expect.stringContaining("was never answered")]);
  });
});

test("a Streams member that is told it is unknown is a finding, though no lane follows it", async () => {
  const tale = new Tale();
  tale.client("app").ask(0, "StreamsGroupHeartbeat", 0, { groupId: "g" }, { errorCode: errorCodes.UNKNOWN_MEMBER_ID });
  expect(await told(tale)).toEqual([expect.stringContaining("StreamsGroupHeartbeat from app got UNKNOWN_MEMBER_ID")]);
});

test("no name or message becomes markup in the page", async () => {
  const MARKUP = `"'></script><xss a=`;
  const tale = new Tale();
  const [first, second] = [producing(tale, MARKUP, MARKUP), producing(tale, `${MARKUP}2`, MARKUP)];
  first.init(0, 0);
  first.send(10);
  second.init(20, 1);
  first.end(30, errorCodes.PRODUCER_FENCED);
  const client = tale.client(MARKUP);
  const member = { groupId: MARKUP, memberId: MARKUP };
  client.ask(0, "ShareGroupHeartbeat", 1, member, { memberEpoch: 1 });
  client.ask(9, "ShareGroupHeartbeat", 1, { ...member, memberEpoch: 1 }, { errorCode: 25, errorMessage: MARKUP });
  const page = pageOf(MARKUP, await analysisOf(tale));
  expect(page).toContain("share group &#34;&#39;&#62;&#60;/script&#62;&#60;xss");
  expect([page.includes("<xss"), page.split("</script>").length]).toEqual([false, 3]);
});

describe("odd frames", () => {
  test("one with no codec is counted, and is among the errors", async () => {
    const tale = new Tale();
    const client = tale.client("app");
    client.raw(0, "request", requestFrame("Heartbeat", 4, {}).fill(40, 7, 8));
    client.raw(1, "response", answerFrame("Heartbeat", 4, { errorCode: 25 }));
    const path = tale.save();
    expect((await analyse(path)).findings).toMatchObject([
      {
        severity: "warning",
        title: "2 frames of app were not understood",
        detail: expect.stringContaining("Heartbeat v40"),
      },
    ]);
    expect(await headlinesIn(path, { errors: true })).toEqual([expect.stringMatching(/NOT_DECODED$/)]);
  });

  test.each([
    ["Produce", requestFrame("Produce", 2, { acks: 0, topicData: [{ name: "t" }] })],
    ["ApiVersions", Buffer.from(OLD_LIBRDKAFKA, "hex")],
  ])("an old client's %s is found in mid-stream, and decoded", async (api, bytes) => {
    const { frames } = await readAll(scratch("a.pcap", fileOf(connectionOf([{ fromClient: true, bytes }]).slice(2))));
    expect(frames).toMatchObject([{ api, body: expect.any(Object) }]);
    expect([frames[0].body === null, frameFromHex(bytes.toString("hex"), undefined).error]).toEqual([false, undefined]);
  });

  test("a response with no request is not malformed", async () => {
    const tale = new Tale();
    tale.client("app").raw(0, "response", answerFrame("Heartbeat", 4, {}));
    expect(await headlinesIn(tale.save())).toEqual([expect.stringMatching(/Unknown {2}a response with no request$/)]);
  });

  test("a message of the old formats counts as its records", () => {
    const old = readVectorFile("records.json")
      .vectors.map(({ bytes }) => toBytes(bytes))
      .filter((bytes) => bytes[16] < 2);
    expect(old.filter((bytes) => bytes[17] & 7).length).toBeGreaterThan(3);
    for (const records of old) {
      const bytes = requestFrame("Produce", 2, { topicData: [{ partitionData: [{ records }] }] });
      const summary = summarize({ request: frameFromHex(bytes.toString("hex"), undefined), time: 0 }, new TopicNames());
      expect(summary.records).toBe([...decodeRecords(records)].length);
    }
  });

  test("one error at many clients is one finding, with the message for its record", async () => {
    const tale = new Tale();
    const recordErrors = [{ batchIndexErrorMessage: "Compacted topic cannot accept message without key" }];
    const responses = [
      { name: "t", partitionResponses: [{ errorCode: 87, errorMessage: "See the records", recordErrors }] },
    ];
    for (const name of "abcde") tale.client(name).ask(0, "Produce", 9, { acks: 1 }, { responses });
    expect(await told(tale)).toEqual([
      'problem: Produce from a, b, c and 2 more got INVALID_RECORD. That happened 5 times, in requests about t. The broker said "Compacted topic cannot accept message without key".',
    ]);
  });
});

test("report --json prints each finding, and --fail-on sets the exit status", async () => {
  const [failed, passed, refused] = await Promise.all([
    runCli(["report", fixture("java-4.4-overrun"), "--json", "--fail-on", "problem"]),
    runCli(["report", fixture("java-4.4-kip848"), "--json", "--fail-on", "Problem"]),
    runCli(["report", fixture("java-4.4-kip848"), "--json", "--fail-on", "error"]),
  ]);
  const lines = failed.stdout.toString().trimEnd().split("\n");
  const words = { time: expect.any(Number), title: expect.any(String), detail: expect.any(String) };
  expect(lines.map((line) => JSON.parse(line))).toEqual([
    { severity: "problem", kind: "rebalance-loop", count: 5, ...words },
    { severity: "note", kind: "rebalance", count: 1, ...words },
  ]);
  expect([failed.exitCode, passed.exitCode, refused.exitCode, existsSync("report.html")]).toEqual([2, 0, 1, false]);
  expect(refused.stderr).toContain("problem, warning or note");
});

test("--fail-on does not pass a file that is cut off", async () => {
  const cut = scratch("cut.pcapng", readFileSync(fixture("java-4.4-overrun")).subarray(0, 3001));
  expect(await runCli(["report", cut, "--json", "--fail-on", "problem"])).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining("its end is missing"),
  });
});

describe("the proxy's ports", () => {
  /** A stand-in for a cluster of that many brokers, which all advertise 127.0.0.1. */
  async function clusterOf(...nodeIds: number[]) {
    const tale = new Tale();
    const client = tale.client("app");
    const brokers = nodeIds.map((nodeId) => ({ nodeId, host: "kafka", port: 9092 + nodeId }));
    client.ask(
      0,
      "ApiVersions",
      4,
      {},
      {
        apiKeys: [
          { apiKey: 3, maxVersion: 12 },
          { apiKey: 18, maxVersion: 4 },
        ],
      },
    );
    client.ask(10, "Metadata", 12, {}, { brokers });
    const replay = await startReplay(tale.save());
    onTestFinished(() => replay.close());
    return replay.bootstrapServers.replace("127.0.0.1", "localhost");
  }

  async function portsThrough(servers: string, options: object, logger = silentLogger) {
    const proxy = await startProxy({ "bootstrap.servers": servers, logger }, { output: scratch(), ...options });
    const client = new NetworkClient({ "bootstrap.servers": proxy.bootstrapServers, logger: silentLogger });
    onTestFinished(() => [client.close(), proxy.close()][1]);
    const { brokers } = await client.send(client.leastLoadedNode(), apis.Metadata, { topics: [] });
    return Object.fromEntries(brokers.map(({ nodeId, port }) => [nodeId, port]));
  }

  test("localhost and 127.0.0.1 are one broker, which needs no second port", async () => {
    const port = await freePort();
    expect(await portsThrough(await clusterOf(0), { port })).toEqual({ 0: port });
  });

  test("further brokers get the given ports, in the order of their ids", async () => {
    const brokerPorts = [await freePort(), await freePort(), await freePort()];
    expect(await portsThrough(await clusterOf(2, 0, 1), { brokerPorts })).toEqual({ ...brokerPorts });
  });

  test("too few of them, or one that is in use, is named", async () => {
    const [servers, logger] = [await clusterOf(0, 1, 2), recordingLogger()];
    const brokerPorts = [await freePort()];
    await expect(portsThrough(servers, { brokerPorts }, logger)).rejects.toThrow();
    await expect.poll(() => logger.warnings[0]).toMatch(/No port is left for the broker .* --broker-ports/);
    await expect(portsThrough(servers, { brokerPorts })).rejects.toThrow(
      `Cannot listen on 127.0.0.1:${brokerPorts[0]}`,
    );
  });

  test("--broker-ports takes ports and ranges", () => {
    const portsIn = (text: string) => listenOptionsOf({ listen: "1", "broker-ports": text }).brokerPorts;
    expect(portsIn("7-9, 20")).toEqual([7, 8, 9, 20]);
    for (const text of ["9-7", "0", "a", "", "1-60000", "65536"])
      expect(() => portsIn(text)).toThrow("--broker-ports takes");
  });
});

// Traffic that resembles a fault, and must not be reported as that fault.
import { describe, expect, test } from "vitest";
import { sized } from "../../src/debug/wire/message.ts";
import { blankedToken } from "../../src/debug/wire/secrets.ts";
import { errorCodes } from "../../src/protocol/error-codes.ts";
import { batch } from "../support/batches.ts";
import { connectionOf, fileOf, PLAIN } from "./packets.ts";
import { readAll, scratch, Tale } from "./support.ts";
import { analysisOf, producing, sharing, told } from "./tales.ts";

test("consumers with one client id that all wait for the same record are not stuck", async () => {
  const tale = new Tale();
  const topics = [{ topic: "t", partitions: [{ fetchOffset: 0n }] }];
  const responses = [{ topic: "t", partitions: [{ highWatermark: 1n, records: batch(["a"]) }] }];
  for (let at = 0; at < 8; at++) tale.client("kafkajs").ask([at, 100 + at], "Fetch", 11, { topics }, { responses });
  expect(await told(tale)).toEqual([]);
});

test.each(["ConsumerGroupHeartbeat", "ShareGroupHeartbeat"])(
  "members that all leave by %s leave no rebalance open",
  async (api) => {
    const tale = new Tale();
    for (const [at, memberId] of ["a", "b"].entries()) {
      const client = tale.client(memberId);
      client.ask(10 * at, api, 1, { groupId: "g", memberId }, { memberEpoch: 1 + at });
      client.ask(100 + 10 * at, api, 1, { groupId: "g", memberId, memberEpoch: -1 }, { memberEpoch: -1 });
    }
    expect(await told(tale)).toEqual([]);
  },
);

describe("a share consumer's locks do not run out", () => {
  test.each([
    ["when its connection ends", ({ client }) => client.hangUp(100)],
    ["when the capture loses packets", ({ client }) => client.lose(100, "request", 80)],
    ["when the partition gets another leader", ({ fail }) => fail(100, errorCodes.NOT_LEADER_OR_FOLLOWER)],
  ])("%s", async (_, happen) => {
    const share = sharing();
    share.acquire(10, 0, 9);
    happen(share);
    share.tale.client("other").ask(9000, "Metadata", 12, {}, {});
    expect(await told(share.tale)).not.toContainEqual(expect.stringContaining("locks"));
  });

  test("unless that comes too late", async () => {
    const { tale, acquire, client } = sharing();
    acquire(10, 0, 9);
    client.hangUp(3010);
    tale.client("other").ask(9000, "Metadata", 12, {}, {});
    expect(await told(tale)).toEqual([expect.stringMatching(/^problem: Record locks ran out once .* for up to 3.0 s/)]);
  });
});

describe("a transaction that the capture does not see end", () => {
  test("is no finding in the traffic of a broker that is not its coordinator", async () => {
    const tale = new Tale();
    const producer = producing(tale, "app");
    for (const time of [0, 40_000, 80_000]) producer.send(time);
    expect(await told(tale)).toEqual([]);
  });

  test("is only a warning if its timeout is unknown", async () => {
    const tale = new Tale();
    const producer = producing(tale, "app");
    producer.end(0);
    for (const time of [10, 80_000]) producer.send(time);
    expect(await told(tale)).toEqual([expect.stringMatching(/^warning: app never ended a transaction/)]);
  });
});

describe("a broker that goes down", () => {
  test("is not said to want SASL, if it had kept the request for a while", async () => {
    const tale = new Tale();
    const client = tale.client("app");
    client.ask(0, "ApiVersions", 0, {}, { apiKeys: [{ apiKey: 11, maxVersion: 9 }] });
    client.ask(10, "JoinGroup", 5, {});
    client.disconnect(20_000, "response");
    expect((await told(tale))[0]).toContain("was never answered");
  });

  test("is not said to lack an old version that it has answered", async () => {
    const tale = new Tale();
    const client = tale.client("old");
    client.ask(0, "Produce", 2, { acks: 1 }, {});
    client.ask(10, "Produce", 2, { acks: 1 });
    client.disconnect(20, "response");
    expect(await told(tale)).toEqual([expect.stringContaining("was never answered")]);
  });
});

test.each([true, false])(
  "a SASL token with no header is still one when its capture is read: handshake %s",
  async (shakes) => {
    const tale = new Tale();
    const client = tale.client("sarama");
    client.ask(0, "ApiVersions", 0, {}, { apiKeys: [{ apiKey: 0, maxVersion: 13 }] });
    if (shakes) client.ask(10, "SaslHandshake", 0, { mechanism: "SCRAM-SHA-256" }, {});
    for (const [at, direction] of (["request", "response", "request", "response"] as const).entries())
      client.raw(
        20 + at,
        direction,
        blankedToken(sized(Buffer.from("n,,n=alice,r=fyko+d2lbbFgONRv9qkxdawL")), direction).bytes,
      );
    expect((await analysisOf(tale)).findings).toEqual([]);
  },
);

test("a TLS connection is still that when Wireshark has put a comment on it", async () => {
  const bytes = Buffer.from("16030100050100000100", "hex");
  const segments = connectionOf([{ fromClient: true, bytes }]).map((each) => ({ ...each, comment: "Look here" }));
  const { notices } = await readAll(scratch("a.pcapng", fileOf(segments, { ...PLAIN, container: "pcapng" })));
  expect(notices).toEqual([expect.stringContaining("1 connection used TLS")]);
});

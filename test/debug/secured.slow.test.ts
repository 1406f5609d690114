import { readFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { createCapture, startProxy } from "../../src/debug/index.ts";
import { NetworkClient } from "../../src/network/index.ts";
import { apis } from "../../src/protocol/index.ts";
import { login, PASSWORD, TRUST } from "../security/credentials.ts";
import { roundTrip } from "../security/round-trip.ts";
import { securedCluster } from "../security/secured-cluster.ts";
import { silentLogger } from "../support/admin.ts";
import { numbered, recordingLogger } from "../support/consumers.ts";
import { readAll, scratch } from "./support.ts";

const secured = securedCluster(undefined, ["both"]);

async function expectReadableAndBlanked(path: string) {
  const { frames } = await readAll(path);
  expect(frames.map(({ api }) => api)).toEqual(
    expect.arrayContaining(["SaslAuthenticate", "Produce", "Fetch", "OffsetCommit"]),
  );
  const payloads = frames.flatMap(({ body }) => [...(body?.authBytes ?? [])]);
  expect(new Set(payloads)).toEqual(new Set([0]));
  for (const secret of [PASSWORD, "alice"]) expect(readFileSync(path).includes(secret)).toBe(false);
}

test.each(["PLAIN", "SCRAM-SHA-512"])("a client records itself above TLS, without its %s login", async (mechanism) => {
  const path = scratch();
  const capture = createCapture(path);
  expect(await roundTrip(secured.admin, { ...secured.at("both"), ...TRUST, ...login(mechanism), capture })).toEqual(
    numbered(3),
  );
  capture.close();
  await expectReadableAndBlanked(path);
});

test.each(["PLAIN", "SCRAM-SHA-256"])("the proxy speaks TLS for a client that logs in by %s", async (mechanism) => {
  const output = scratch();
  const proxy = await startProxy({ ...secured.at("both"), ...TRUST, logger: silentLogger }, { output });
  onTestFinished(() => proxy.close());
  const plaintext = { "bootstrap.servers": proxy.bootstrapServers, "security.protocol": "SASL_PLAINTEXT" };
  expect(await roundTrip(secured.admin, { ...plaintext, ...login(mechanism) })).toEqual(numbered(3));
  await expectReadableAndBlanked(output);
});

test.each([
  [{}, /CA that is not trusted/],
  [{ "security.protocol": "PLAINTEXT" }, /A broker speaks TLS/],
])("the proxy says why it cannot talk to the broker: %j", async (settings, reason) => {
  const logger = recordingLogger();
  const proxy = await startProxy({ ...secured.at("both"), ...settings, logger }, { output: scratch() });
  const client = new NetworkClient({ "bootstrap.servers": proxy.bootstrapServers, logger: silentLogger });
  onTestFinished(() => [client.close(), proxy.close()][1]);
  await expect(client.send(client.leastLoadedNode(), apis.Metadata, {})).rejects.toThrow();
  expect(logger.warnings[0]).toMatch(reason);
});

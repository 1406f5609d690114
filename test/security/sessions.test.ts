import fc from "fast-check";
import { expect, test } from "vitest";
import { clientSettings } from "../../src/common/config/client-config.ts";
import { resolveSettings } from "../../src/common/config/settings.ts";
import { Context } from "../../src/common/context.ts";
import { NetworkClient } from "../../src/network/index.ts";
import { errorCodes } from "../../src/protocol/error-codes.ts";
import { apis } from "../../src/protocol/index.ts";
import { silentLogger } from "../support/admin.ts";
import { responseFrame } from "../support/frames.ts";
import { SEEDED } from "../support/properties.ts";
import { TestCluster } from "../support/test-cluster.ts";

const NODE = { id: 1, host: "broker1.test", port: 9092 };

/** A broker that keeps KIP-368's rules. `offences` are the requests that a real one would have hung up on. */
function setUp({ lifetimeMs = 5000, providerMs = 0, answerMs = 0, provide = () => "token" } = {}) {
  const cluster = new TestCluster();
  const { clock, handlers } = cluster;
  const offences = [];
  handlers.SaslHandshake = ({ socket, time }) => {
    if (time - socket.shookAt < 1000) offences.push("a second renewal within a second");
    Object.assign(socket, { shookAt: time, endsAt: undefined });
    return {};
  };
  handlers.SaslAuthenticate = ({ socket, time, body }) => {
    const token = /Bearer ([\w-]+)/.exec(Buffer.from(body.authBytes).toString())[1];
    socket.token ??= token;
    if (token === "bad" || token !== socket.token) return { errorCode: errorCodes.SASL_AUTHENTICATION_FAILED };
    socket.endsAt = lifetimeMs ? time + lifetimeMs : Infinity;
    return { sessionLifetimeMs: BigInt(lifetimeMs) };
  };
  handlers.Heartbeat = (request) => {
    const { socket, time } = request;
    if (!(time < socket.endsAt)) offences.push(`a request at ${time}, outside a session`);
    // The answer is slow on its way, so it holds up no other request.
    clock.after(answerMs, () => socket.send(responseFrame(request, {})));
  };
  const settings = resolveSettings(clientSettings, {
    "bootstrap.servers": "broker1.test:9092",
    "security.protocol": "SASL_PLAINTEXT",
    "sasl.oauthbearer.token.provider": () => cluster.sleep(providerMs).then(() => ({ token: provide() })),
    logger: silentLogger,
  });
  const client = new NetworkClient(new Context(settings, cluster.platform));
  const beat = (generationId = 0) =>
    client.send(NODE, apis.Heartbeat, { generationId }).then(
      () => "answered",
      (error) => error,
    );
  return { cluster, clock, offences, beat, client };
}

test("whatever the timing, each request goes once, in order, inside a session, on one connection", () =>
  fc.assert(
    fc.asyncProperty(
      fc.record({ lifetimeMs: fc.integer({ min: 300, max: 8000 }), providerMs: fc.nat(3000), answerMs: fc.nat(6000) }),
      fc.array(fc.nat(2500), { minLength: 1, maxLength: 30 }),
      async (timing, gaps) => {
        const { cluster, clock, offences, beat } = setUp(timing);
        const outcomes = [];
        for (const gap of gaps) {
          outcomes.push(beat(outcomes.length));
          await clock.advance(gap);
        }
        expect(await clock.until(Promise.all(outcomes))).toEqual(gaps.map(() => "answered"));
        expect(cluster.requestsOf("Heartbeat").map(({ body }) => body.generationId)).toEqual([...gaps.keys()]);
        expect([offences, cluster.sockets.length]).toEqual([[], 1]);
      },
    ),
    SEEDED,
  ));

test("requests go on while the credential is fetched", async () => {
  const { cluster, clock, beat } = setUp({ lifetimeMs: 100_000, providerMs: 3000 });
  await clock.until(beat());
  await clock.advance(86_000);
  const askedAt = clock.now();
  await clock.until(beat());
  expect(clock.now() - askedAt).toBeLessThan(10);
  await clock.advance(3100);
  expect(cluster.requestsOf("SaslAuthenticate")).toHaveLength(2);
});

test("a renewal that is refused leads to a new connection", async () => {
  const tokens = ["first"];
  const { cluster, clock, beat } = setUp({ provide: () => tokens.shift() ?? "second" });
  await clock.until(beat());
  await clock.advance(5000);
  expect(await clock.until(beat())).toMatchObject({ code: "SASL_AUTHENTICATION_FAILED", retriable: true });
  expect(await clock.until(beat())).toBe("answered");
  expect(cluster.sockets).toHaveLength(2);
});

test("a session with no end is never renewed", async () => {
  const { cluster, clock, beat } = setUp({ lifetimeMs: 0 });
  for (let minute = 0; minute < 90; minute++) await Promise.all([beat(), clock.advance(60_000)]);
  expect(cluster.requestsOf("SaslHandshake")).toHaveLength(1);
});

test("a refused login is final, and the broker is then left alone for a while", async () => {
  const { cluster, clock, beat } = setUp({ provide: () => "bad" });
  for (let tries = 0; tries < 5; tries++) {
    expect(await clock.until(beat())).toMatchObject({ code: "SASL_AUTHENTICATION_FAILED", retriable: false });
    await clock.advance(1000);
  }
  expect(cluster.sockets).toHaveLength(1);
});

test("a disconnect during authentication is tried again, as in Java, and is said to be one", async () => {
  const { cluster, clock, beat } = setUp();
  const { SaslAuthenticate } = cluster.handlers;
  cluster.handlers.SaslAuthenticate = ({ socket }) => socket.hangUp();
  expect(await clock.until(beat())).toMatchObject({
    code: "NETWORK_EXCEPTION",
    retriable: true,
    message: expect.stringMatching(/^Cannot authenticate to .* with OAUTHBEARER.*credentials/),
  });
  cluster.handlers.SaslAuthenticate = SaslAuthenticate;
  expect(await clock.until(beat())).toBe("answered");
  cluster.handlers.Heartbeat = ({ socket }) => socket.hangUp();
  expect((await clock.until(beat())).message).toMatch(/^Lost the connection/);
});

test("a provider that never answers is given up on, and close does not wait for one", async () => {
  const { cluster, clock, beat, client } = setUp({ providerMs: 1e9 });
  expect(await clock.until(beat())).toMatchObject({
    retriable: true,
    message: expect.stringContaining("no credential after 30000 ms"),
  });
  const waiting = beat();
  await clock.advance(2000);
  client.close();
  expect([(await waiting).code, cluster.openSockets]).toEqual(["CLOSED", []]);
});

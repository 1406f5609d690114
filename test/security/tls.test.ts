import dns from "node:dns";
import { once } from "node:events";
import { cpSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer as createHttpServer } from "node:http";
import { createServer as createTcpServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createServer } from "node:tls";
import { expect, onTestFinished, test, vi } from "vitest";
import { securitySettings } from "../../src/common/config/security-config.ts";
import { resolveSettings } from "../../src/common/config/settings.ts";
import { NetworkClient } from "../../src/network/index.ts";
import { apis } from "../../src/protocol/index.ts";
import { tlsOpener } from "../../src/runtime/node/tls/transport.ts";
import { silentLogger } from "../support/admin.ts";
import { readRequest, responseFrame } from "../support/frames.ts";
import { fixture, pem, STORE_PASSWORD, TRUST } from "./credentials.ts";

async function listen(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return server.address().port;
}

/** Speaks TLS on loopback, and answers ApiVersions. */
async function front(name = "broker", options = {}) {
  const seen = [];
  const server = createServer({ key: pem(`${name}.key`), cert: pem(`${name}.pem`), ...options }, (socket) => {
    seen.push({
      client: socket.getPeerCertificate().subject?.CN,
      sni: socket.servername,
      version: socket.getProtocol(),
      cipher: socket.getCipher().standardName,
    });
    const apiKeys = [{ apiKey: apis.ApiVersions.key, minVersion: 0, maxVersion: 3 }];
    socket.on("error", () => {}).on("data", (frame) => socket.write(responseFrame(readRequest(frame), { apiKeys })));
  });
  return { port: await listen(server), seen };
}

function clientOf(port, config = {}, host = "localhost") {
  const client = new NetworkClient({
    "bootstrap.servers": `${host}:${port}`,
    "security.protocol": "SSL",
    logger: silentLogger,
    ...TRUST,
    ...config,
  });
  onTestFinished(() => client.close());
  let connections = 0;
  /** Each call opens a new connection. */
  return async () => await client.send({ id: 1, host, port }, apis.ApiVersions, {}, { connection: `${connections++}` });
}

function ask(port, config = {}, host = "localhost") {
  return clientOf(port, config, host)();
}

test.each(["https", ""])("the host name goes as SNI, and an address does not (check: %j)", async (check) => {
  const { port, seen } = await front();
  const config = { "ssl.endpoint.identification.algorithm": check };
  await ask(port, config);
  await ask(port, config, "127.0.0.1");
  expect(seen.map(({ sni }) => sni)).toEqual(["localhost", false]);
});

test("SNI has no final dot and no underscore, which a Java broker would refuse; the name is still checked", async () => {
  const { port, seen } = await front();
  const lookup = vi
    .spyOn(dns, "lookup")
    .mockImplementation((_, { all }, done) =>
      all ? done(null, [{ address: "127.0.0.1", family: 4 }]) : done(null, "127.0.0.1", 4),
    );
  onTestFinished(() => lookup.mockRestore());
  await ask(port, {}, "localhost.");
  await ask(port, { "ssl.endpoint.identification.algorithm": "" }, "kafka_1.test");
  expect(seen.map(({ sni }) => sni)).toEqual(["localhost", false]);
  await expect(ask(port, {}, "kafka_1.test")).rejects.toThrow("another host");
});

test("as in Java, whatever is in the truststore is trusted, though it is not a root", async () => {
  const config = { "ssl.truststore.location": fixture("broker.pem") };
  expect((await ask((await front()).port, config)).errorCode).toBe(0);
  const expired = { "ssl.truststore.location": fixture("expired.pem") };
  await expect(ask((await front("expired")).port, expired)).rejects.toThrow("has expired");
  // Its CA does not become trusted.
  const anyName = { ...config, "ssl.endpoint.identification.algorithm": "" };
  await expect(ask((await front("elsewhere")).port, anyName)).rejects.toThrow("not trusted");
});

test.each([
  ["an unknown CA", "broker", { "ssl.truststore.location": "" }, /not trusted.*"ssl.truststore.location"/],
  ["another host's certificate", "elsewhere", {}, /another host \("DNS:kafka.invalid"\)/],
  ["an expired certificate", "expired", {}, /has expired/],
  [
    "an unknown CA, with names unchecked",
    "elsewhere",
    { "ssl.truststore.location": fixture("other-ca.pem"), "ssl.endpoint.identification.algorithm": "" },
    /not trusted/,
  ],
])("%s is refused, and nothing is sent", async (_, name, config, message) => {
  const { port } = await front(name);
  vi.stubEnv("NODE_TLS_REJECT_UNAUTHORIZED", "0");
  onTestFinished(() => void vi.unstubAllEnvs());
  await expect(ask(port, config)).rejects.toMatchObject({
    code: "SSL_AUTHENTICATION_FAILED",
    retriable: false,
    message: expect.stringMatching(message),
  });
});

test.each([
  ["elsewhere", { "ssl.endpoint.identification.algorithm": "none" }],
  ["stranger", { "enable.ssl.certificate.verification": "false" }],
])("the certificate of %s passes with %j", async (name, config) => {
  const { port } = await front(name);
  expect((await ask(port, config)).errorCode).toBe(0);
});

test.each([
  "TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384",
  "TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256",
  "TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA256",
])("as in Java, the suite %s alone rules out TLS 1.3", async (cipher) => {
  const { port, seen } = await front();
  await ask(port, { "ssl.cipher.suites": cipher });
  expect(seen).toMatchObject([{ version: "TLSv1.2", cipher }]);
});

test.each([
  [{ "ssl.enabled.protocols": "TLSv1.2,TLSv1.1" }, { version: "TLSv1.2" }],
  [{ "ssl.cipher.suites": "TLS_AES_128_GCM_SHA256" }, { cipher: "TLS_AES_128_GCM_SHA256" }],
  [
    { "ssl.cipher.suites": "TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384,TLS_CHACHA20_POLY1305_SHA256" },
    { cipher: "TLS_CHACHA20_POLY1305_SHA256" },
  ],
  [{ "ssl.cipher.suites": "ECDHE-ECDSA-AES256-GCM-SHA384" }, { version: "TLSv1.3" }],
])("%j gives %j", async (config, expected) => {
  const { port, seen } = await front();
  await ask(port, config);
  expect(seen).toMatchObject([expected]);
});

test("suites of TLS 1.3 alone rule out TLS 1.2", async () => {
  const { port } = await front("broker", { maxVersion: "TLSv1.2" });
  const config = { "ssl.cipher.suites": "TLS_AES_128_GCM_SHA256" };
  await expect(ask(port, config)).rejects.toThrow("refused the TLS handshake");
  await expect(ask(port, { ...config, "ssl.enabled.protocols": "TLSv1.2" })).rejects.toThrow("no suite for TLSv1.2");
});

test("the CA in the chain of a truststore's key is not trusted", async () => {
  const config = {
    "ssl.truststore.location": fixture("client-with-ca.p12"),
    "ssl.truststore.password": STORE_PASSWORD,
  };
  await expect(ask((await front()).port, config)).rejects.toThrow("not trusted");
});

function temporaryDirectory() {
  const directory = mkdtempSync(join(tmpdir(), "kafka-wire-tls-"));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  return directory;
}

test("new connections use a renewed certificate, and the old one while the renewal is half done", async () => {
  const { port, seen } = await front("broker", { requestCert: true, rejectUnauthorized: false });
  const [key, certificate] = ["tls.key", "tls.crt"].map((name) => join(temporaryDirectory(), name));
  cpSync(fixture("client.key"), key);
  cpSync(fixture("client-chain.pem"), certificate);
  const connect = clientOf(port, { "ssl.key.location": key, "ssl.certificate.location": certificate });
  await connect();
  rmSync(key);
  await connect();
  writeFileSync(key, pem("stranger.key"));
  await connect();
  writeFileSync(certificate, pem("stranger.pem"));
  await connect();
  expect(seen.map(({ client }) => client)).toEqual(["client", "client", "client", "stranger"]);
});

test("new connections use a truststore whose link was swapped, and a failure names files that cannot be read", async () => {
  const { port } = await front();
  const link = join(temporaryDirectory(), "ca.crt");
  const pointAt = (name) => {
    rmSync(link, { force: true });
    symlinkSync(fixture(name), link);
  };
  pointAt("ca.pem");
  const connect = clientOf(port, { "ssl.truststore.location": link });
  await connect();
  pointAt("other-ca.pem");
  await expect(connect()).rejects.toThrow("not trusted");

  const open = tlsOpener(resolveSettings(securitySettings, { "security.protocol": "SSL", "ssl.ca.location": link }));
  pointAt("client.key");
  const { socket, explain } = open({ host: "localhost", port });
  const [failure] = await once(socket, "error");
  expect(explain(failure).message).toMatch(
    /not trusted.*old ones are still used: "ssl.ca.location" has no certificate/,
  );
});

test("with no version in common, the settings are named", async () => {
  const { port } = await front("broker", { minVersion: "TLSv1.3" });
  await expect(ask(port, { "ssl.enabled.protocols": "TLSv1.2" })).rejects.toThrow('Check "ssl.enabled.protocols"');
});

test("a port that answers in plaintext is named as such", async () => {
  const port = await listen(createHttpServer());
  await expect(ask(port)).rejects.toMatchObject({
    code: "WRONG_PROTOCOL",
    message: expect.stringContaining("does not speak TLS"),
  });
});

test.each([
  [112, /does not know that host name.*UNRECOGNIZED_NAME/],
  [80, /the TLS handshake failed.*INTERNAL_ERROR/],
])("a port that answers with TLS alert %i is not taken for a plaintext one", async (alert, message) => {
  const record = Uint8Array.of(0x15, 3, 3, 0, 2, 2, alert);
  const port = await listen(
    createTcpServer((socket) => socket.on("error", () => {}).once("data", () => socket.end(record))),
  );
  await expect(ask(port)).rejects.toMatchObject({
    code: "SSL_AUTHENTICATION_FAILED",
    message: expect.stringMatching(message),
  });
});

test("a port that hangs up on the handshake, as a plaintext listener does, is named as such", async () => {
  const port = await listen(createTcpServer((socket) => socket.once("data", () => socket.destroy())));
  await expect(ask(port)).rejects.toMatchObject({
    code: "WRONG_PROTOCOL",
    message: expect.stringContaining("without TLS needs"),
  });
});

test("a transport of one's own is never used without TLS, or with settings that it would ignore", () => {
  const config = { "bootstrap.servers": "a.test:1", "security.protocol": "SSL" };
  const connect = () => {};
  expect(() => new NetworkClient({ ...config, transport: { connect } })).toThrow("needs connectTls");
  expect(() => new NetworkClient({ ...config, ...TRUST, transport: { connect, connectTls: connect } })).toThrow(
    '"ssl.truststore.location" cannot be used',
  );
});

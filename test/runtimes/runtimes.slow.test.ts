import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import zlib from "node:zlib";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { fixture, KEY_PASSWORD, login, PASSWORD, STORE_PASSWORD, TRUST } from "../security/credentials.ts";
import { securedCluster } from "../security/secured-cluster.ts";
import { goodReport, newProject, programs, run } from "./programs.ts";
import { serveWorker } from "./workerd.ts";

const secured = securedCluster();
const { node24, bun, deno } = programs();
let directory: string;
beforeAll(async () => {
  ({ directory } = await newProject());
});
afterAll(() => rmSync(directory, { recursive: true }));

const scram = (password = PASSWORD) => ({ ...secured.at("both"), ...login("SCRAM-SHA-512", "alice", password) });
const failure = (code, message) => ({ code, message: expect.stringMatching(message) });

describe.each([
  [`Node ${process.versions.node}`, [process.execPath], zlib.zstdCompressSync ? "client" : "broker"],
  ["Node 24", [node24], "client"],
  ["Node 24 with --jitless", [node24, "--jitless"], "client"],
  ["Bun", [bun], "client"],
  ["Deno", [deno, "run", "--allow-net", "--allow-read", "--allow-env"], "client"],
] as const)("%s", (_, [program, ...flags], zstdBy) => {
  /** A process that did not exit by itself would time the test out. */
  const start = (...args) => run(program, [...flags, ...args], { cwd: directory, timeout: 120_000 });
  const outcomesOf = async (...settings) => JSON.parse((await start("main.mjs", JSON.stringify(settings))).stdout);

  test("produces, consumes in a group and commits, in four codecs, over SASL_SSL and mutual TLS", async () => {
    const mutual = {
      ...secured.at("mutual"),
      "ssl.truststore.location": fixture("trust-pkcs12.jks"),
      "ssl.truststore.password": STORE_PASSWORD,
      "ssl.keystore.location": fixture("client.jks"),
      "ssl.keystore.password": STORE_PASSWORD,
      "ssl.key.password": KEY_PASSWORD,
    };
    expect(await outcomesOf({ ...scram(), ...TRUST }, mutual)).toEqual([goodReport(zstdBy), goodReport(zstdBy)]);
  });

  test("reads the other kinds of store, and can leave host names unchecked", async () => {
    const keys = [
      { "ssl.keystore.location": fixture("client-openssl1.p12"), "ssl.keystore.password": STORE_PASSWORD },
      {
        "ssl.key.location": fixture("client-encrypted.key"),
        "ssl.key.password": KEY_PASSWORD,
        "ssl.certificate.location": fixture("client-chain.pem"),
      },
    ];
    const settings = [
      ...keys.map((key) => ({ ...secured.at("mutual"), ...TRUST, ...key })),
      { ...secured.at("elsewhere"), ...TRUST, "ssl.endpoint.identification.algorithm": "" },
    ];
    expect(await outcomesOf(...settings)).toEqual(settings.map(() => goodReport(zstdBy)));
  });

  test("refuses what is not safe, and says why", async () => {
    const outcomes = await outcomesOf(
      scram(),
      { ...secured.at("elsewhere"), ...TRUST },
      { ...secured.at("expired"), ...TRUST },
      { ...secured.at("mutual"), ...TRUST, "default.api.timeout.ms": 5000 },
      { ...secured.at("sasl"), "security.protocol": "SSL" },
      { ...scram("wrong"), ...TRUST },
    );
    expect(outcomes).toEqual([
      failure("SSL_AUTHENTICATION_FAILED", /not trusted/),
      failure("SSL_AUTHENTICATION_FAILED", /another host/),
      failure("SSL_AUTHENTICATION_FAILED", /expired/),
      failure("SSL_AUTHENTICATION_FAILED", /client certificate/),
      failure("WRONG_PROTOCOL", /without TLS/),
      failure("SASL_AUTHENTICATION_FAILED", /password/),
    ]);
  });

  test("refuses a stream as the reader while auto commit is on", async () => {
    const { stdout } = await start("streams.mjs", JSON.stringify({ ...scram(), ...TRUST }));
    // Bun's web streams leave no frame on the stack.
    const web = program === bun ? "allowed" : "refused";
    expect(JSON.parse(stdout)).toEqual({
      from: "refused",
      pipeline: "refused",
      generator: "refused",
      web,
      loop: "allowed",
    });
  });

  test("runs examples/secure.mjs", async () => {
    const lines = Object.entries({ ...scram(), ...TRUST }).map(([key, value]) => `${key}=${value}`);
    writeFileSync(join(directory, "client.properties"), lines.join("\n"));
    const { stdout } = await start("examples/secure.mjs", "client.properties", await secured.admin.createTopic());
    expect(stdout).toBe("0: hello\n");
  });
});

describe("workerd", () => {
  async function worker() {
    const ask = await serveWorker(directory, "worker.mjs");
    return (settings, topic?) => ask("/", JSON.stringify({ settings, topic }));
  }

  test("two successive requests each produce and consume, with no Node compatibility", async () => {
    const ask = await worker();
    expect([await ask(scram()), await ask(scram())]).toEqual([goodReport("broker"), goodReport("broker")]);
  });

  test("refuses what cannot work there, and what is not safe", async () => {
    const ask = await worker();
    const quick = { "default.api.timeout.ms": 5000 };
    const outcomes = [];
    for (const settings of [{ ...scram(), ...TRUST }, secured.at("elsewhere"), secured.at("expired"), scram("wrong")]) {
      outcomes.push(await ask({ ...settings, ...quick }));
    }
    expect(outcomes).toEqual([
      failure("INVALID_CONFIG", /"ssl.truststore.location" cannot be used in a Worker/),
      failure("SSL_AUTHENTICATION_FAILED", /certificate/),
      failure("SSL_AUTHENTICATION_FAILED", /certificate/),
      failure("SASL_AUTHENTICATION_FAILED", /password/),
    ]);
  });

  test("a client that is kept for a later request says that it cannot be", async () => {
    const ask = await worker();
    const topic = await secured.admin.createTopic();
    expect(await ask(scram(), topic)).toBe("sent");
    expect(await ask(scram(), topic)).toEqual(failure("ILLEGAL_STATE", /one for each request/));
  });

  test("kafka-wire/opentelemetry measures a send", async () => {
    const ask = await serveWorker(directory, "telemetry-worker.mjs");
    const names = await ask("/", JSON.stringify({ settings: scram(), topic: await secured.admin.createTopic() }));
    expect(names).toEqual(["messaging.client.operation.duration", "messaging.client.sent.messages"]);
  });

  test("runs examples/worker.mjs", async () => {
    const variables = {
      KAFKA_SERVERS: scram()["bootstrap.servers"],
      KAFKA_USERNAME: "alice",
      KAFKA_PASSWORD: PASSWORD,
    };
    const ask = await serveWorker(directory, "examples/worker.mjs", variables);
    const path = `/${await secured.admin.createTopic()}`;
    for (const [offset, value] of ["created", "paid"].entries()) {
      expect([await ask(path, value), await ask(path)]).toEqual([{ partition: 0, offset: String(offset) }, [value]]);
    }
  });
});

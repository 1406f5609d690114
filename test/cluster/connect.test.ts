import { describe, expect, onTestFinished, test } from "vitest";
import { AdminClient } from "../../src/admin/admin-client.ts";
import { Consumer } from "../../src/consumer/consumer.ts";
import { Producer } from "../../src/producer/producer.ts";
import { errorCodes } from "../../src/protocol/error-codes.ts";
import { recordingLogger } from "../support/consumers.ts";
import { TestCluster } from "../support/test-cluster.ts";

describe.each([Consumer, Producer, AdminClient])("$name.connect", (Client) => {
  function setUp(config = {}) {
    const broker = new TestCluster();
    const settings = { "bootstrap.servers": "bootstrap.test:9092", logger: recordingLogger(), ...config };
    const client = new Client(settings, broker.platform);
    onTestFinished(() => broker.clock.until(client.close()));
    const connect = (options?) => broker.clock.until(client.connect(options));
    return { broker, client, connect, clock: broker.clock };
  }

  test("resolves once an advertised listener has answered, and asks for no topic", async () => {
    const { broker, connect } = setUp();
    await expect(connect()).resolves.toBeUndefined();
    const asked = broker.requestsOf("Metadata").map(({ socket, body }) => [socket.address.host, body.topics]);
    expect(asked).toEqual([
      ["bootstrap.test", []],
      ["broker1.test", []],
    ]);
  });

  test.each([
    ["bootstrap.test", "refuse", /bootstrap\.test:9092.*ECONNREFUSED.*Check bootstrap\.servers/],
    ["bootstrap.test", "ignore", /bootstrap\.test:9092.*Check bootstrap\.servers/],
    ["broker1.test", "refuse", /broker1\.test:9092.*advertised\.listeners/],
    ["broker1.test", "ignore", /broker1\.test:9092.*advertised\.listeners/],
  ])("fails in 10 s if %s should %s connections, and works later", async (bad, outcome, message) => {
    const { broker, connect, clock } = setUp();
    broker.accept = ({ host }) => (host === bad ? outcome : "accept");
    await expect(connect()).rejects.toMatchObject({ code: "TIMEOUT", message: expect.stringMatching(message) });
    expect(clock.now()).toBe(10_000);
    broker.accept = () => "accept";
    await connect({ timeoutMs: 60_000 });
  });

  test("fails at once on a wrong password", async () => {
    const { broker, connect, clock } = setUp({
      "security.protocol": "SASL_PLAINTEXT",
      "sasl.mechanism": "PLAIN",
      "sasl.username": "alice",
      "sasl.password": "wrong",
    });
    broker.handlers.SaslHandshake = () => ({ mechanisms: ["PLAIN"] });
    broker.handlers.SaslAuthenticate = () => ({ errorCode: errorCodes.SASL_AUTHENTICATION_FAILED });
    await expect(connect()).rejects.toMatchObject({ code: "SASL_AUTHENTICATION_FAILED" });
    expect(clock.now()).toBeLessThan(100);
  });

  test("refuses bad options, and ends with a signal or with close", async () => {
    const { client, connect, clock } = setUp();
    await expect(connect({ timeout: 1 })).rejects.toThrow("timeoutMs");
    await expect(connect({ signal: AbortSignal.abort() })).rejects.toMatchObject({ code: "ABORTED" });
    await clock.until(client.close());
    await expect(connect()).rejects.toMatchObject({ code: "CLOSED" });
  });
});

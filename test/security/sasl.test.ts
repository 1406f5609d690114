import { once } from "node:events";
import { createServer } from "node:https";
import fc from "fast-check";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { clientSettings } from "../../src/common/config/client-config.ts";
import { resolveSettings } from "../../src/common/config/settings.ts";
import { parseProperties } from "../../src/index.ts";
import { parseJaas } from "../../src/network/sasl/jaas.ts";
import { mechanismOf } from "../../src/network/sasl/mechanisms.ts";
import { scram } from "../../src/network/sasl/scram.ts";
import { ManualClock } from "../support/manual-clock.ts";
import { SEEDED } from "../support/properties.ts";
import { pem } from "./credentials.ts";
import { tokenEndpoint } from "./token-endpoint.ts";

/** Runs a mechanism against these answers, and gives what it said. */
async function converse(mechanism, ...answers: string[]) {
  const said = [];
  const exchange = async (bytes) => Buffer.from(answers[said.push(Buffer.from(bytes).toString()) - 1] ?? "");
  await mechanism.authenticate({ exchange, signal: new AbortController().signal, endsBy() {} });
  return said;
}

const mechanismFor = (config, clock = new ManualClock()) =>
  mechanismOf(
    resolveSettings(clientSettings, { "bootstrap.servers": "a.test:1", "security.protocol": "SASL_SSL", ...config }),
    clock,
  );

describe("SCRAM", () => {
  // The example of RFC 7677, section 3.
  const OURS = "rOprNGfwEbeRWgbNEkqO";
  const NONCE = `${OURS}%hvYDpWUa2RaTCAfuxFIlj)hNlF$k0`;
  const CHALLENGE = `r=${NONCE},s=W22ZaJ0SNY7soEsUEjb6gQ==,i=4096`;
  const VERIFIER = "v=6rriTRBi23WpRR/wtup+mMhUZUn/dB5nLTJRsjl95G4=";
  const user = (name = "user") => scram("SCRAM-SHA-256", name, "pencil", false, () => OURS);

  test("says what the RFC's client says", async () => {
    expect(await converse(user(), CHALLENGE, VERIFIER)).toEqual([
      `n,,n=user,r=${OURS}`,
      `c=biws,r=${NONCE},p=dHzbZapWIk4jUhN+Ute9ytag9zjfMHgsqmmiz7AndVQ=`,
    ]);
  });

  test.each([
    [CHALLENGE, VERIFIER.replace("6", "7"), "may be an impostor"],
    [CHALLENGE, "e=invalid-proof", "It says: invalid-proof. Check the user name and the password"],
    ["e=unknown-user", "", "It says: unknown-user. Check the user name and the password"],
    [CHALLENGE, "", "may be an impostor"],
    [CHALLENGE.replace("rOpr", "xOpr"), VERIFIER, "not an answer to ours"],
    [CHALLENGE.replace("4096", "1"), VERIFIER, "asks for 1 iterations"],
    [CHALLENGE.replace("4096", "999999999"), VERIFIER, "asks for 999999999 iterations"],
  ])("a broker that answers %s and %j is refused", async (challenge, verifier, message) => {
    await expect(converse(user(), challenge, verifier)).rejects.toThrow(message);
  });

  test("no change to the challenge lets the old verifier pass", () =>
    fc.assert(
      fc.asyncProperty(fc.nat(CHALLENGE.length - 5), fc.string({ minLength: 1, maxLength: 3 }), async (at, text) => {
        const challenge = CHALLENGE.slice(0, at) + text + CHALLENGE.slice(at);
        await expect(converse(user(), challenge, VERIFIER)).rejects.toMatchObject({
          code: "SASL_AUTHENTICATION_FAILED",
        });
      }),
      SEEDED,
    ));
});

describe("sasl.jaas.config", () => {
  test("any options come back, however they are quoted and spaced", () => {
    const options = fc.dictionary(fc.stringMatching(/^[a-zA-Z_]{1,8}$/), fc.string({ unit: "grapheme" }));
    const gap = fc.constantFrom(" ", "\t", "\r\n  ", " /* why; */ ", " // why\n");
    fc.assert(
      fc.property(options, fc.constantFrom('"', "'"), gap, fc.constantFrom(";", ""), (given, quote, space, end) => {
        const pairs = Object.entries(given).map(
          ([key, value]) => `${key}=${quote}${value.replace(/["'\\]/g, "\\$&")}${quote}`,
        );
        const module = parseJaas(`${["a.b.Module", "required", ...pairs].join(space)}${end}`);
        expect(module).toEqual({ name: "Module", options: new Map(Object.entries(given)) });
      }),
      SEEDED,
    );
  });

  test("a mistake is reported without the text", () => {
    fc.assert(
      fc.property(fc.string({ unit: fc.constantFrom(...`"'=; \\/*a`) }), (noise) => {
        expect(() => parseJaas(`Module required password=hunter2 = ${noise}`)).toThrow(
          /^(?!.*hunter2).*"sasl.jaas.config" is not valid/,
        );
      }),
      SEEDED,
    );
  });
});

describe("pasted settings", () => {
  const SECRET = "Endpoint=sb://hub.test/;SharedAccessKeyName=Root;SharedAccessKey=a+b/c=";
  test.each([
    `sasl.mechanism=PLAIN\nsasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required \\\n  username="$ConnectionString" \\\n  password="${SECRET}";`,
    `sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required username='$ConnectionString' password='${SECRET}';`,
    `\ufeffsasl.mechanisms=plain\r\n\r\nsasl.username=$ConnectionString\r\nsasl.password=${SECRET}\r\n`,
  ])("Event Hubs' login goes unchanged (%#)", async (text) => {
    expect(await converse(mechanismFor(parseProperties(text)))).toEqual([`\0$ConnectionString\0${SECRET}`]);
  });

  test.each([
    [{ "sasl.mechanism": "AWS_MSK_IAM" }, "use OAUTHBEARER"],
    [{ "sasl.username": "a", "sasl.password": "b" }, '"sasl.mechanism" is missing'],
    [{ "sasl.mechanism": "SCRAM-SHA-1" }, '"sasl.mechanism" is not valid'],
    [{ "sasl.mechanism": "PLAIN", "sasl.username": "a" }, '"sasl.password" is missing'],
    [{ "sasl.jaas.config": "PlainLoginModule required username=“a” password=“b”;" }, "option 1 is in curly quotes"],
    [{ "sasl.mechanism": "OAUTHBEARER" }, "OAUTHBEARER needs"],
  ])("%j is refused", (config, message) => {
    expect(() => mechanismFor(config)).toThrow(message);
  });
});

describe("client credentials", () => {
  const client = (url) => ({
    "sasl.oauthbearer.token.endpoint.url": url,
    "sasl.jaas.config": 'OAuthBearerLoginModule required clientId=app clientSecret="s:1" scope=kafka extension_pool=p;',
  });

  test("a token is asked for as RFC 6749 says, and kept for half its life", async () => {
    const { url, requests } = await tokenEndpoint((nth) => [200, { access_token: `t${nth}`, expires_in: 60 }]);
    const clock = new ManualClock();
    const mechanism = mechanismFor(client(url), clock);
    const said = [];
    for (const wait of [29_000, 2000, 0]) {
      said.push(...(await converse(mechanism)));
      await clock.advance(wait);
    }
    expect(said).toEqual(["t1", "t1", "t2"].map((token) => `n,,\x01auth=Bearer ${token}\x01pool=p\x01\x01`));
    expect(requests[0]).toEqual({ credentials: "app:s:1", form: { grant_type: "client_credentials", scope: "kafka" } });
  });

  test("Strimzi's line of JAAS gives the endpoint and the credentials", async () => {
    const { url, requests } = await tokenEndpoint(() => [200, { access_token: "t" }]);
    const config = parseProperties(`sasl.mechanism=OAUTHBEARER
      sasl.jaas.config=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required \\
        oauth.token.endpoint.uri="${url}" \\
        oauth.client.id="app" oauth.client.secret="s" oauth.scope="kafka" oauth.audience="cluster" ;
      sasl.login.callback.handler.class=io.strimzi.kafka.oauth.client.JaasClientOauthLoginCallbackHandler`);
    expect(await converse(mechanismFor(config))).toEqual(["n,,\x01auth=Bearer t\x01\x01"]);
    const form = { grant_type: "client_credentials", scope: "kafka", audience: "cluster" };
    expect(requests).toEqual([{ credentials: "app:s", form }]);
  });

  test("an endpoint whose certificate is not trusted is not tried again", async () => {
    const server = createServer({ key: pem("broker.key"), cert: pem("broker.pem") }).listen(0, "127.0.0.1");
    await once(server, "listening");
    onTestFinished(() => void server.close());
    await expect(converse(mechanismFor(client(`https://127.0.0.1:${server.address().port}/`)))).rejects.toMatchObject({
      retriable: false,
      message: expect.stringContaining("NODE_EXTRA_CA_CERTS"),
    });
  });

  const URL = "http://certificate.test:8080/token?code=hunter2";
  test.each([
    ["at each of its addresses", new AggregateError([new Error("connect ECONNREFUSED ::1:8080")])],
    ["as Deno tells it", new Error(`error sending request for url (${URL}): ECONNREFUSED`)],
  ])("an endpoint that is down, %s, is tried again, and the reason is given without its query", async (_, cause) => {
    const fetch = vi.spyOn(globalThis, "fetch").mockRejectedValue(new TypeError("fetch failed", { cause }));
    onTestFinished(() => fetch.mockRestore());
    await expect(converse(mechanismFor(client(URL)))).rejects.toMatchObject({
      retriable: true,
      message: expect.stringMatching(/^(?!.*hunter2).*ECONNREFUSED/),
    });
  });

  test.each([
    [401, { error: "invalid_client", error_description: "s:1" }, false, "status 401 (invalid_client) and no token."],
    [200, "<html>s:1</html>", false, "status 200 and no token."],
    [503, "", true, "status 503 and no token."],
  ])("status %i with %j: retriable is %s", async (status, body, retriable, message) => {
    const { url } = await tokenEndpoint(() => [status, body]);
    const error = await converse(mechanismFor(client(url))).catch((error) => error);
    expect(error).toMatchObject({ retriable, message: expect.stringContaining(message) });
    expect(error.message).not.toContain("s:1");
  });
});

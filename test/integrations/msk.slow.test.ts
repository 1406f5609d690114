import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, beforeEach, expect, test, vi } from "vitest";
import { kafkaClasspath } from "../../tools/kafka/jars.ts";
import { LATEST } from "../../tools/kafka/plan.ts";
import { roundTrip } from "../security/round-trip.ts";
import { numbered } from "../support/consumers.ts";
import { testProducer } from "../support/producers.ts";
import { settingsOf, typeErrorsOfSettings } from "./docs.ts";
import { startListeners } from "./listeners.ts";
import { HERE, installPackages, SCRATCH } from "./packages.ts";
import { countConnections, flowUntil } from "./sessions.ts";

const HEADING = "AWS MSK with IAM";
const PROVIDER = "sasl.oauthbearer.token.provider";
const MADE_UP = { accessKey: "MADEUPKEY", secretKey: "made/up+secret", sessionToken: "made/up+session==" };

let broker: Awaited<ReturnType<typeof startListeners<"msk" | "elsewhere">>>;
let documented: Record<string, unknown>;

function listenerIn(region: string) {
  const options = Object.entries({ ...MADE_UP, region, unsecuredLoginStringClaim_sub: "broker" });
  const module = "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required";
  return {
    "sasl.jaas.config": `${module} ${options.map(([key, value]) => `${key}="${value}"`).join(" ")};`,
    "sasl.server.callback.handler.class": "MskTokenValidator",
    // A session then ends with its token.
    "connections.max.reauth.ms": 3_600_000,
  };
}

beforeAll(async () => {
  installPackages();
  const classes = join(SCRATCH, "classes");
  const source = join(HERE, "MskTokenValidator.java");
  execFileSync("javac", ["-proc:none", "-cp", await kafkaClasspath(LATEST), "-d", classes, source]);
  const listeners = { msk: listenerIn("eu-west-1"), elsewhere: listenerIn("us-east-1") };
  broker = await startListeners("OAUTHBEARER", MADE_UP.accessKey, listeners, { jvm: { classes } });
  documented = await settingsOf(HEADING);
});

afterAll(() => broker?.stop());

// AWS's SDK must find only the made-up credentials: none of the user's, and none from another host.
beforeEach(() => {
  for (const name of Object.keys(process.env)) if (name.startsWith("AWS_")) vi.stubEnv(name, undefined);
  vi.stubEnv("AWS_EC2_METADATA_DISABLED", "true")
    .stubEnv("AWS_CONFIG_FILE", join(SCRATCH, "none"))
    .stubEnv("AWS_SHARED_CREDENTIALS_FILE", join(SCRATCH, "none"))
    .stubEnv("AWS_ACCESS_KEY_ID", MADE_UP.accessKey)
    .stubEnv("AWS_SECRET_ACCESS_KEY", MADE_UP.secretKey)
    .stubEnv("AWS_SESSION_TOKEN", MADE_UP.sessionToken);
});
afterEach(() => void vi.unstubAllEnvs());

test("the docs' settings authenticate", async () => {
  expect(await roundTrip(broker.admin, { ...broker.at("msk"), ...documented })).toEqual(numbered(3));
});

test("the docs' settings compile", () => expect(typeErrorsOfSettings(HEADING)).toBe(""));

test.each([
  ["wrong_signature", "msk", { AWS_SECRET_ACCESS_KEY: "another" }],
  ["unknown_key", "msk", { AWS_ACCESS_KEY_ID: "ANOTHER" }],
  ["wrong_session", "msk", { AWS_SESSION_TOKEN: "another" }],
  ["expired", "msk", { AWS_CREDENTIAL_EXPIRATION: "2001-01-01T00:00:00Z" }],
  ["wrong_region", "elsewhere", {}],
] as const)("a token that is refused as %s fails at once, and is not shown", async (status, listener, variables) => {
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
  const producer = testProducer("", { ...broker.at(listener), ...documented });
  const error = await producer.send({ topic: "orders", value: "a" }).catch((error) => error);
  expect(error).toMatchObject({ code: "SASL_AUTHENTICATION_FAILED", message: expect.stringContaining(status) });
  // Every token begins with "https://", in base64.
  expect([error.message, ...producer.warnings].join()).not.toContain("aHR0cHM6Ly");
});

test("sessions are renewed on the same connections, before their tokens expire", async () => {
  const provider = vi.fn(() => {
    vi.stubEnv("AWS_CREDENTIAL_EXPIRATION", new Date(Date.now() + 6000).toISOString());
    return (documented[PROVIDER] as () => unknown)();
  });
  const connections = countConnections();
  const config = { ...broker.at("msk"), ...documented, [PROVIDER]: provider };
  await flowUntil(broker.admin, config, () => provider.mock.calls.length >= connections() + 10);
});

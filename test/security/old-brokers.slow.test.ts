import { describe, expect, test } from "vitest";
import { numbered } from "../support/consumers.ts";
import { login, TRUST } from "./credentials.ts";
import { roundTrip } from "./round-trip.ts";
import { securedCluster } from "./secured-cluster.ts";

describe.each([
  ["3.9.1", "both", { ...TRUST, ...login("SCRAM-SHA-256") }],
  ["2.1.1", "plainonly", login("PLAIN")],
] as const)("Kafka %s", (version, listener, config) => {
  const secured = securedCluster(version, [listener]);

  test(`takes a login by ${config["sasl.mechanism"]}, and refuses a wrong password`, async () => {
    const right = { ...secured.at(listener), ...config };
    expect(await roundTrip(secured.admin, right)).toEqual(numbered(3));
    await expect(roundTrip(secured.admin, { ...right, "sasl.password": "wrong" })).rejects.toMatchObject({
      code: "SASL_AUTHENTICATION_FAILED",
    });
  });
});

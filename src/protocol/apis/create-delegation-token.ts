import { defineApi } from "../api.ts";
import { structs } from "../struct.ts";
import { bytes, int16, int32, int64, string } from "../types.ts";

/** Makes a token whose id and HMAC serve as a SCRAM user name and password (KIP-48). */
export const CreateDelegationToken = defineApi({
  name: "CreateDelegationToken",
  key: 38,
  versions: [1, 3],
  oldestVersion: 0,
  flexibleSince: 2,
  clientThrottlesSince: 1,
  request: () => ({
    ownerPrincipalType: string.since(3).nullable(),
    ownerPrincipalName: string.since(3).nullable(),
    renewers: structs({
      principalType: string,
      principalName: string,
    }),
    maxLifetimeMs: int64,
  }),
  response: () => ({
    errorCode: int16,
    principalType: string,
    principalName: string,
    tokenRequesterPrincipalType: string.since(3),
    tokenRequesterPrincipalName: string.since(3),
    issueTimestampMs: int64,
    expiryTimestampMs: int64,
    maxTimestampMs: int64,
    tokenId: string,
    hmac: bytes.secret(),
    throttleTimeMs: int32,
  }),
});

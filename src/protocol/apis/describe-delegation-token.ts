import { defineApi } from "../api.ts";
import { structs } from "../struct.ts";
import { bytes, int16, int32, int64, string } from "../types.ts";

/** Lists delegation tokens, with their HMACs. Null `owners` asks for all that the caller may see. */
export const DescribeDelegationToken = defineApi({
  name: "DescribeDelegationToken",
  key: 41,
  versions: [1, 3],
  oldestVersion: 0,
  flexibleSince: 2,
  clientThrottlesSince: 1,
  request: () => ({
    owners: structs({
      principalType: string,
      principalName: string,
    }).nullable(),
  }),
  response: () => ({
    errorCode: int16,
    tokens: structs({
      principalType: string,
      principalName: string,
      tokenRequesterPrincipalType: string.since(3),
      tokenRequesterPrincipalName: string.since(3),
      issueTimestamp: int64,
      expiryTimestamp: int64,
      maxTimestamp: int64,
      tokenId: string,
      hmac: bytes.secret(),
      renewers: structs({
        principalType: string,
        principalName: string,
      }),
    }),
    throttleTimeMs: int32,
  }),
});

import { defineApi } from "../api.ts";
import { structs } from "../struct.ts";
import { bytes, int8, int16, int32, string } from "../types.ts";

/** Sets or deletes SCRAM credentials, of SHA-256 (mechanism 1) or SHA-512 (2). The client salts the password. */
export const AlterUserScramCredentials = defineApi({
  name: "AlterUserScramCredentials",
  key: 51,
  versions: [0, 0],
  flexibleSince: 0,
  clientThrottlesSince: 0,
  request: () => ({
    deletions: structs({
      name: string,
      mechanism: int8,
    }),
    upsertions: structs({
      name: string,
      mechanism: int8,
      iterations: int32,
      salt: bytes.secret(),
      saltedPassword: bytes.secret(),
    }),
  }),
  response: () => ({
    throttleTimeMs: int32,
    results: structs({
      user: string,
      errorCode: int16,
      errorMessage: string.nullable(),
    }),
  }),
});

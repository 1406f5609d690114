import { defineApi } from "../api.ts";
import { structs } from "../struct.ts";
import { int8, int16, int32, string } from "../types.ts";

/** Lists the SCRAM mechanisms of users, without their credentials. Null or empty `users` asks for all. */
export const DescribeUserScramCredentials = defineApi({
  name: "DescribeUserScramCredentials",
  key: 50,
  versions: [0, 0],
  flexibleSince: 0,
  clientThrottlesSince: 0,
  request: () => ({
    users: structs({
      name: string,
    }).nullable(),
  }),
  response: () => ({
    throttleTimeMs: int32,
    errorCode: int16,
    errorMessage: string.nullable(),
    results: structs({
      user: string,
      errorCode: int16,
      errorMessage: string.nullable(),
      credentialInfos: structs({
        mechanism: int8,
        iterations: int32,
      }),
    }),
  }),
});

import { defineApi } from "../api.ts";
import { bytes, int16, int64, string } from "../types.ts";

/** One step of a SASL exchange. A session lifetime above 0 says by when to authenticate again (KIP-368). */
export const SaslAuthenticate = defineApi({
  name: "SaslAuthenticate",
  key: 36,
  versions: [0, 2],
  flexibleSince: 2,
  clientThrottlesSince: Infinity,
  request: () => ({
    authBytes: bytes.secret(),
  }),
  response: () => ({
    errorCode: int16,
    errorMessage: string.nullable(),
    authBytes: bytes.secret(),
    sessionLifetimeMs: int64.since(1).ignorable(),
  }),
});

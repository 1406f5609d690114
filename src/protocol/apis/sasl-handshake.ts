import { defineApi } from "../api.ts";
import { array, int16, string } from "../types.ts";

/** Chooses a SASL mechanism. After version 1 the tokens travel in SaslAuthenticate; after version 0, in bare frames. */
export const SaslHandshake = defineApi({
  name: "SaslHandshake",
  key: 17,
  versions: [0, 1],
  flexibleSince: Infinity,
  clientThrottlesSince: Infinity,
  request: () => ({
    mechanism: string,
  }),
  response: () => ({
    errorCode: int16,
    mechanisms: array(string),
  }),
});

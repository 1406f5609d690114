import { defineApi } from "../api.ts";
import { array, bool, int8, int16, int32, string, uuid } from "../types.ts";

/** Asks which metrics the broker wants from this client. The zero id asks for a client instance id (KIP-714). */
export const GetTelemetrySubscriptions = defineApi({
  name: "GetTelemetrySubscriptions",
  key: 71,
  versions: [0, 0],
  flexibleSince: 0,
  clientThrottlesSince: 0,
  request: () => ({
    clientInstanceId: uuid,
  }),
  response: () => ({
    throttleTimeMs: int32,
    errorCode: int16,
    clientInstanceId: uuid,
    subscriptionId: int32,
    acceptedCompressionTypes: array(int8),
    pushIntervalMs: int32,
    telemetryMaxBytes: int32,
    deltaTemporality: bool,
    requestedMetrics: array(string),
  }),
});

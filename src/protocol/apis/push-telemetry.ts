import { defineApi } from "../api.ts";
import { bool, bytes, int8, int16, int32, uuid } from "../types.ts";

/** Sends a client's metrics, in OpenTelemetry's protobuf form (KIP-714). */
export const PushTelemetry = defineApi({
  name: "PushTelemetry",
  key: 72,
  versions: [0, 0],
  flexibleSince: 0,
  clientThrottlesSince: 0,
  request: () => ({
    clientInstanceId: uuid,
    subscriptionId: int32,
    terminating: bool,
    compressionType: int8,
    metrics: bytes,
  }),
  response: () => ({
    throttleTimeMs: int32,
    errorCode: int16,
  }),
});

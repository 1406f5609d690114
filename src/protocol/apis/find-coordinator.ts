import { defineApi } from "../api.ts";
import { structs } from "../struct.ts";
import { array, int8, int16, int32, string } from "../types.ts";

/** Finds the coordinator of a group (key type 0) or a transaction (1). From version 4 on, for several keys at once. */
export const FindCoordinator = defineApi({
  name: "FindCoordinator",
  key: 10,
  versions: [0, 6],
  flexibleSince: 3,
  clientThrottlesSince: 2,
  request: () => ({
    key: string.until(3),
    keyType: int8.since(1),
    coordinatorKeys: array(string).since(4),
  }),
  response: () => ({
    throttleTimeMs: int32.since(1).ignorable(),
    errorCode: int16.until(3),
    errorMessage: string.since(1).until(3).nullable().ignorable(),
    nodeId: int32.until(3),
    host: string.until(3),
    port: int32.until(3),
    coordinators: structs({
      key: string,
      nodeId: int32,
      host: string,
      port: int32,
      errorCode: int16,
      errorMessage: string.nullable(),
    }).since(4),
  }),
});

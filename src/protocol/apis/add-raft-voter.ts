import { defineApi } from "../api.ts";
import { structs } from "../struct.ts";
import { bool, int16, int32, string, uint16, uuid } from "../types.ts";

/** Adds a controller to the voters of a dynamic quorum (KIP-853). */
export const AddRaftVoter = defineApi({
  name: "AddRaftVoter",
  key: 80,
  versions: [0, 1],
  flexibleSince: 0,
  clientThrottlesSince: 0,
  request: () => ({
    clusterId: string.nullable(),
    timeoutMs: int32,
    voterId: int32,
    voterDirectoryId: uuid,
    listeners: structs({
      name: string,
      host: string,
      port: uint16,
    }),
    ackWhenCommitted: bool.since(1).default(true),
  }),
  response: () => ({
    throttleTimeMs: int32,
    errorCode: int16,
    errorMessage: string.nullable().ignorable(),
  }),
});

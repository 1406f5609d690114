import { defineApi } from "../api.ts";
import { structs } from "../struct.ts";
import { int16, int32, int64, string } from "../types.ts";

/** Asks where a leader epoch ends in the leader's log, which shows whether the log was truncated (KIP-320). */
export const OffsetForLeaderEpoch = defineApi({
  name: "OffsetForLeaderEpoch",
  key: 23,
  versions: [2, 4],
  oldestVersion: 0,
  flexibleSince: 4,
  clientThrottlesSince: 0,
  request: () => ({
    replicaId: int32.since(3).default(-2).ignorable(),
    topics: structs({
      topic: string,
      partitions: structs({
        partition: int32,
        currentLeaderEpoch: int32.since(2).default(-1).ignorable(),
        leaderEpoch: int32,
      }),
    }),
  }),
  response: () => ({
    throttleTimeMs: int32.since(2).ignorable(),
    topics: structs({
      topic: string,
      partitions: structs({
        errorCode: int16,
        partition: int32,
        leaderEpoch: int32.since(1).default(-1).ignorable(),
        endOffset: int64.default(-1n),
      }),
    }),
  }),
});

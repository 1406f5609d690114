import { defineApi } from "../api.ts";
import { structs } from "../struct.ts";
import { array, bool, int16, int32, int64, string } from "../types.ts";

/** Lists one broker's log directories, with the size of each replica. Null `topics` asks for all. */
export const DescribeLogDirs = defineApi({
  name: "DescribeLogDirs",
  key: 35,
  versions: [1, 5],
  oldestVersion: 0,
  flexibleSince: 2,
  clientThrottlesSince: 1,
  request: () => ({
    topics: structs({
      topic: string,
      partitions: array(int32),
    }).nullable(),
  }),
  response: () => ({
    throttleTimeMs: int32,
    errorCode: int16.since(3).ignorable(),
    results: structs({
      errorCode: int16,
      logDir: string,
      topics: structs({
        name: string,
        partitions: structs({
          partitionIndex: int32,
          partitionSize: int64,
          offsetLag: int64,
          isFutureKey: bool,
        }),
      }),
      totalBytes: int64.since(4).default(-1n).ignorable(),
      usableBytes: int64.since(4).default(-1n).ignorable(),
      isCordoned: bool.since(5).ignorable(),
    }),
  }),
});

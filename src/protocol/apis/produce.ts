import { defineApi } from "../api.ts";
import { struct, structs } from "../struct.ts";
import { int16, int32, int64, lackIds, records, string, uuid } from "../types.ts";

/** Appends record batches to partitions. With `acks` 0 the broker sends no response. */
export const Produce = defineApi({
  name: "Produce",
  key: 0,
  versions: [3, 13],
  oldestVersion: 0,
  flexibleSince: 9,
  clientThrottlesSince: 6,
  request: () => ({
    transactionalId: string.since(3).nullable().default(null),
    acks: int16,
    timeoutMs: int32,
    topicData: structs({
      name: string.until(12).ignorable(),
      topicId: uuid.since(13).ignorable(),
      partitionData: structs({
        index: int32,
        records: records,
      }),
    }),
  }),
  response: () => ({
    responses: structs({
      name: string.until(12).ignorable(),
      topicId: uuid.since(13).ignorable(),
      partitionResponses: structs({
        index: int32,
        errorCode: int16,
        baseOffset: int64,
        logAppendTimeMs: int64.since(2).default(-1n).ignorable(),
        logStartOffset: int64.since(5).default(-1n).ignorable(),
        recordErrors: structs({
          batchIndex: int32,
          batchIndexErrorMessage: string.nullable().default(null),
        })
          .since(8)
          .ignorable(),
        errorMessage: string.since(8).nullable().default(null).ignorable(),
        currentLeader: struct({
          leaderId: int32.default(-1),
          leaderEpoch: int32.default(-1),
        })
          .since(10)
          .tagged(0),
      }),
    }),
    throttleTimeMs: int32.since(1).ignorable(),
    nodeEndpoints: structs({
      nodeId: int32,
      host: string,
      port: int32,
      rack: string.nullable().default(null),
    })
      .since(10)
      .tagged(0),
  }),
  impliedResponse: ({ acks }) => (acks ? undefined : { responses: [], throttleTimeMs: 0, nodeEndpoints: [] }),
  lacksTopicIds: ({ topicData }, version) => version >= 13 && lackIds(topicData),
});

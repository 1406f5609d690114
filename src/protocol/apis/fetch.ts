import { defineApi } from "../api.ts";
import { struct, structs } from "../struct.ts";
import { array, int8, int16, int32, int64, lackIds, records, string, uuid } from "../types.ts";

/** Reads record batches from partitions. From version 13 on, topics are identified only by id. */
export const Fetch = defineApi({
  name: "Fetch",
  key: 1,
  versions: [4, 18],
  oldestVersion: 0,
  flexibleSince: 12,
  clientThrottlesSince: 8,
  request: () => ({
    clusterId: string.since(12).nullable().default(null).tagged(0).ignorable(),
    replicaId: int32.until(14).default(-1),
    replicaState: struct({
      replicaId: int32.default(-1),
      replicaEpoch: int64.default(-1n),
    })
      .since(15)
      .tagged(1),
    maxWaitMs: int32,
    minBytes: int32,
    maxBytes: int32.since(3).default(0x7fffffff).ignorable(),
    isolationLevel: int8.since(4).ignorable(),
    sessionId: int32.since(7).ignorable(),
    sessionEpoch: int32.since(7).default(-1).ignorable(),
    topics: structs({
      topic: string.until(12).ignorable(),
      topicId: uuid.since(13).ignorable(),
      partitions: structs({
        partition: int32,
        currentLeaderEpoch: int32.since(9).default(-1).ignorable(),
        fetchOffset: int64,
        lastFetchedEpoch: int32.since(12).default(-1),
        logStartOffset: int64.since(5).default(-1n).ignorable(),
        partitionMaxBytes: int32,
        replicaDirectoryId: uuid.since(17).tagged(0).ignorable(),
        highWatermark: int64.since(18).default(0x7fffffffffffffffn).tagged(1).ignorable(),
      }),
    }),
    forgottenTopicsData: structs({
      topic: string.until(12).ignorable(),
      topicId: uuid.since(13).ignorable(),
      partitions: array(int32),
    }).since(7),
    rackId: string.since(11).ignorable(),
  }),
  response: () => ({
    throttleTimeMs: int32.since(1).ignorable(),
    errorCode: int16.since(7).ignorable(),
    sessionId: int32.since(7),
    responses: structs({
      topic: string.until(12).ignorable(),
      topicId: uuid.since(13).ignorable(),
      partitions: structs({
        partitionIndex: int32,
        errorCode: int16,
        highWatermark: int64,
        lastStableOffset: int64.since(4).default(-1n).ignorable(),
        logStartOffset: int64.since(5).default(-1n).ignorable(),
        divergingEpoch: struct({
          epoch: int32.default(-1),
          endOffset: int64.default(-1n),
        })
          .since(12)
          .tagged(0),
        currentLeader: struct({
          leaderId: int32.default(-1),
          leaderEpoch: int32.default(-1),
        })
          .since(12)
          .tagged(1),
        snapshotId: struct({
          endOffset: int64.default(-1n),
          epoch: int32.default(-1),
        })
          .since(12)
          .tagged(2),
        abortedTransactions: structs({
          producerId: int64,
          firstOffset: int64,
        })
          .since(4)
          .nullable()
          .ignorable(),
        preferredReadReplica: int32.since(11).default(-1),
        records: records,
      }),
    }),
    nodeEndpoints: structs({
      nodeId: int32,
      host: string,
      port: int32,
      rack: string.nullable().default(null),
    })
      .since(16)
      .tagged(0),
  }),
  lacksTopicIds: ({ topics, forgottenTopicsData }, version) =>
    version >= 13 && (lackIds(topics) || lackIds(forgottenTopicsData)),
});

// The APIs that tests need for setting a broker up, each at one version that Kafka 2.1 to 4.4 all speak.
import { defineApi } from "../../src/protocol/api.ts";
import { type Fields, structs } from "../../src/protocol/struct.ts";
import { array, bool, int16, int32, int64, string } from "../../src/protocol/types.ts";

function api<Request extends Fields, Response extends Fields>(
  name: string,
  key: number,
  version: number,
  request: Request,
  response: Response,
) {
  return defineApi({
    name,
    key,
    versions: [version, version],
    flexibleSince: Infinity,
    clientThrottlesSince: 0,
    request,
    response: { throttleTimeMs: int32, ...response },
  });
}

const topicResults = structs({ name: string, errorCode: int16, errorMessage: string.nullable() });
const timeoutMs = int32.default(30_000);
const producer = { transactionalId: string, producerId: int64, producerEpoch: int16 };

export const CreateTopics = api(
  "CreateTopics",
  19,
  3,
  {
    topics: structs({
      name: string,
      numPartitions: int32,
      replicationFactor: int16,
      assignments: structs({ partitionIndex: int32, brokerIds: array(int32) }),
      configs: structs({ name: string, value: string }),
    }),
    timeoutMs,
    validateOnly: bool,
  },
  { topics: topicResults },
);

export const DeleteTopics = api(
  "DeleteTopics",
  20,
  3,
  { topicNames: array(string), timeoutMs },
  { responses: structs({ name: string, errorCode: int16 }) },
);

export const DeleteRecords = api(
  "DeleteRecords",
  21,
  1,
  { topics: structs({ name: string, partitions: structs({ partitionIndex: int32, offset: int64 }) }), timeoutMs },
  {
    topics: structs({
      name: string,
      partitions: structs({ partitionIndex: int32, lowWatermark: int64, errorCode: int16 }),
    }),
  },
);

export const CreatePartitions = api(
  "CreatePartitions",
  37,
  1,
  {
    topics: structs({
      name: string,
      count: int32,
      assignments: structs({ brokerIds: array(int32) })
        .nullable()
        .default(null),
    }),
    timeoutMs,
    validateOnly: bool,
  },
  { results: topicResults },
);

export const InitProducerId = api(
  "InitProducerId",
  22,
  1,
  { transactionalId: string, transactionTimeoutMs: timeoutMs },
  { errorCode: int16, producerId: int64, producerEpoch: int16 },
);

export const AddPartitionsToTxn = api(
  "AddPartitionsToTxn",
  24,
  1,
  { ...producer, topics: structs({ name: string, partitions: array(int32) }) },
  { results: structs({ name: string, results: structs({ partitionIndex: int32, errorCode: int16 }) }) },
);

export const EndTxn = api("EndTxn", 26, 1, { ...producer, committed: bool }, { errorCode: int16 });

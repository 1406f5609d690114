import { defineApi } from "../api.ts";
import { structs } from "../struct.ts";
import { bool, int8, int16, int32, string } from "../types.ts";

/** Returns the cluster's id and its brokers (endpoint type 1) or controllers (2). */
export const DescribeCluster = defineApi({
  name: "DescribeCluster",
  key: 60,
  versions: [0, 2],
  flexibleSince: 0,
  clientThrottlesSince: 0,
  request: () => ({
    includeClusterAuthorizedOperations: bool,
    endpointType: int8.since(1).default(1),
    includeFencedBrokers: bool.since(2),
  }),
  response: () => ({
    throttleTimeMs: int32,
    errorCode: int16,
    errorMessage: string.nullable().default(null),
    endpointType: int8.since(1).default(1),
    clusterId: string,
    controllerId: int32.default(-1),
    brokers: structs({
      brokerId: int32,
      host: string,
      port: int32,
      rack: string.nullable().default(null),
      isFenced: bool.since(2),
    }),
    clusterAuthorizedOperations: int32.default(-0x80000000),
  }),
});

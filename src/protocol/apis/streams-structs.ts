// Structs that the APIs of streams groups (KIP-1071) have in common.
import { struct, structs } from "../struct.ts";
import { array, int8, int16, int32, int64, string, uint16 } from "../types.ts";

export const endpoint = { host: string, port: uint16 };
export const keyValues = structs({ key: string, value: string });
export const taskIds = structs({ subtopologyId: string, partitions: array(int32) });
export const taskOffsets = structs({ subtopologyId: string, partition: int32, offset: int64 });
export const topicInfos = structs({
  name: string,
  partitions: int32,
  replicationFactor: int16,
  topicConfigs: keyValues,
});

const node = struct({
  name: string,
  nodeType: int8,
  sourceTopics: array(string),
  sinkTopic: string.nullable().default(null),
  stores: array(string),
  successors: array(string),
});

export const topologyDescription = {
  subtopologies: structs({ subtopologyId: string, nodes: array(node) }),
  globalStores: structs({ source: node, processor: node }),
};

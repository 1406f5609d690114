import type { Api } from "../../protocol/api.ts";
import { apis } from "../../protocol/apis/index.ts";

/** Every API of Kafka 4.4, with a codec or without, in the order of their keys. */
export const API_NAMES = `Produce Fetch ListOffsets Metadata LeaderAndIsr StopReplica UpdateMetadata ControlledShutdown
  OffsetCommit OffsetFetch FindCoordinator JoinGroup Heartbeat LeaveGroup SyncGroup DescribeGroups ListGroups
  SaslHandshake ApiVersions CreateTopics DeleteTopics DeleteRecords InitProducerId OffsetForLeaderEpoch
  AddPartitionsToTxn AddOffsetsToTxn EndTxn WriteTxnMarkers TxnOffsetCommit DescribeAcls CreateAcls DeleteAcls
  DescribeConfigs AlterConfigs AlterReplicaLogDirs DescribeLogDirs SaslAuthenticate CreatePartitions
  CreateDelegationToken RenewDelegationToken ExpireDelegationToken DescribeDelegationToken DeleteGroups ElectLeaders
  IncrementalAlterConfigs AlterPartitionReassignments ListPartitionReassignments OffsetDelete DescribeClientQuotas
  AlterClientQuotas DescribeUserScramCredentials AlterUserScramCredentials Vote BeginQuorumEpoch EndQuorumEpoch
  DescribeQuorum AlterPartition UpdateFeatures Envelope FetchSnapshot DescribeCluster DescribeProducers
  BrokerRegistration BrokerHeartbeat UnregisterBroker DescribeTransactions ListTransactions AllocateProducerIds
  ConsumerGroupHeartbeat ConsumerGroupDescribe ControllerRegistration GetTelemetrySubscriptions PushTelemetry
  AssignReplicasToDirs ListConfigResources DescribeTopicPartitions ShareGroupHeartbeat ShareGroupDescribe ShareFetch
  ShareAcknowledge AddRaftVoter RemoveRaftVoter UpdateRaftVoter InitializeShareGroupState ReadShareGroupState
  WriteShareGroupState DeleteShareGroupState ReadShareGroupStateSummary StreamsGroupHeartbeat StreamsGroupDescribe
  DescribeShareGroupOffsets AlterShareGroupOffsets DeleteShareGroupOffsets StreamsGroupTopologyDescriptionUpdate
  UnregisterController`.split(/\s+/);

const CODECS = new Map<string, Api>(Object.entries(apis));

export function apiName(key: number): string {
  return API_NAMES[key] ?? `Api${key}`;
}

/** Undefined unless there is a codec for that version. */
export function codecOf(name: string, version: number): Api | undefined {
  const api = CODECS.get(name);
  return api && version >= api.oldestVersion && version <= api.maxVersion ? api : undefined;
}

/** Finds an API by what a user typed: its name in any letter case, a name such as LIST_OFFSETS, or its numeric key. */
export function findApiName(typed: string): string | undefined {
  if (/^\d+$/.test(typed)) return apiName(Number(typed));
  const plain = typed.replace(/[_\s-]/g, "").toLowerCase();
  return API_NAMES.find((name) => name.toLowerCase() === plain);
}

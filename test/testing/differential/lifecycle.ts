import { consumerProtocol } from "../../../src/protocol/index.ts";
import type { Session } from "./session.ts";

const [SET, DELETE, APPEND] = [0, 1, 2];
const timeoutMs = 30_000;

/** Admin calls that all succeed, each followed by a look at its effect. At random, most of them would be refused. */
export async function lifecycle(s: Session) {
  const topic = await s.createTopic("life", 2);
  const { name } = topic;
  const groupId = s.name("group");
  await s.coordinatorsReady([groupId]);
  const changeTopic = async (api: string, body: object, version?: number) => {
    await s.ask(api, body, version);
    await s.metadataSettled();
    await s.ask("Metadata", { topics: [{ name }], allowAutoTopicCreation: false }, s.version("Metadata", 4));
  };
  const changeGroup = async (api: string, body: object, version?: number) => {
    const response = await s.ask(api, body, version);
    await s.ask("DescribeGroups", { groups: [groupId] });
    await s.ask("OffsetFetch", { groupId, topics: [{ name, partitionIndexes: [0, 1, 2] }] }, s.between(1, 7));
    return response;
  };

  await changeTopic("CreatePartitions", { topics: [{ name, count: s.between(3, 5), assignments: null }], timeoutMs });
  await s.ask("ListPartitionReassignments", { topics: [{ name, partitionIndexes: [0] }], timeoutMs });
  const resource = { resourceType: 2, resourceName: name };
  for (const config of [
    { name: "max.message.bytes", configOperation: SET, value: "5000" },
    { name: "cleanup.policy", configOperation: APPEND, value: "compact" },
    { name: "max.message.bytes", configOperation: DELETE, value: null },
  ]) {
    await changeTopic("IncrementalAlterConfigs", { resources: [{ ...resource, configs: [config] }] });
    await s.ask("DescribeConfigs", { resources: [{ ...resource, configurationKeys: [config.name] }] });
  }

  await s.ask("FindCoordinator", { coordinatorKeys: [groupId] }, s.version("FindCoordinator", 4));
  const partitions = [0, 2].map((partitionIndex) => ({ partitionIndex, committedOffset: 7n, committedMetadata: "" }));
  await changeGroup("OffsetCommit", { groupId, topics: [{ ...topic, partitions }] });
  await changeGroup("OffsetDelete", { groupId, topics: [{ name, partitions: [{ partitionIndex: 0 }] }] });
  const protocols = [{ name: "range", metadata: consumerProtocol.subscription.encode({ topics: [name] }) }];
  const join = { groupId, sessionTimeoutMs: 600_000, rebalanceTimeoutMs: 600_000, protocolType: "consumer", protocols };
  const { memberId } = await changeGroup("JoinGroup", join, s.between(1, 3));
  await changeGroup("LeaveGroup", { groupId, memberId }, s.between(0, 2));
  await changeGroup("DeleteGroups", { groupsNames: [groupId] });

  await changeTopic("DeleteTopics", { topics: [{ name }], timeoutMs }, 6);
}

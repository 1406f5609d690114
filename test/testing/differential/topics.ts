import type { Session } from "./session.ts";

const CONFIGS = [
  ["cleanup.policy", "compact", "delete", "compact,delete", " delete , compact", "shred", ""],
  ["retention.ms", "1000000", "-1", "-2", "soon", " 77777777 ", "9223372036854775808"],
  ["max.message.bytes", "100", "-1", "1.5", "2147483648"],
  ["segment.bytes", "1048576", "1000"],
  ["compression.type", "gzip", "uncompressed", "none", "GZIP"],
  ["compression.gzip.level", "-1", "0", "9", "10"],
  ["min.insync.replicas", "0", "2"],
  ["min.cleanable.dirty.ratio", "0.25", "1", "2"],
  ["min.compaction.lag.ms", "5000"],
  ["max.compaction.lag.ms", "1000", "9000"],
  ["preallocate", "TRUE", "yes"],
  ["message.timestamp.type", "LogAppendTime", "Never"],
  ["remote.storage.enable", "true", "false"],
  ["no.such.config", "1"],
];

/** Creates, grows, configures, describes and deletes topics. */
export async function topics(s: Session) {
  const ids = [s.missingTopic.topicId];
  const name = () =>
    s.mostly(s.name(s.pick(["a", "b", "c.d"])), s.name("c_d"), s.name("no good"), "", "..", s.name("x".repeat(240)));
  const config = () => {
    const [name, ...values] = s.pick(CONFIGS);
    return { name, value: s.chance(0.04) ? null : s.pick(values) };
  };
  const brokerIds = () => s.mostly([1], [], [1, 1], [7]);
  const distinct = (items) => [...new Map(items.map((item) => [item.name, item])).values()];
  const change = async (api: string, body: object, version?: number, compared?) => {
    const response = await s.ask(api, body, version, compared);
    await s.metadataSettled();
    return response;
  };
  const onlyOwn = (configs) => configs?.filter(({ configSource }) => configSource === 1);

  const create = async () => {
    const topic = () => ({
      name: name(),
      ...(s.chance(0.2)
        ? {
            numPartitions: s.mostly(-1, 1),
            replicationFactor: s.mostly(-1, 1),
            assignments: [0, s.mostly(1, 2)].map((partitionIndex) => ({ partitionIndex, brokerIds: [1] })),
          }
        : { numPartitions: s.mostly(s.between(1, 3), -1, 0, -2), replicationFactor: s.mostly(1, -1, 0, 2) }),
      configs: s.chance(0.5) ? distinct(s.some(2, config)) : [],
    });
    const validateOnly = s.chance(0.2);
    // Kafka makes up an id for a topic that it only validates.
    const compared = ({ topics }) =>
      topics.map((each) => ({ ...each, configs: onlyOwn(each.configs), ...(validateOnly && { topicId: "" }) }));
    const response = await change(
      "CreateTopics",
      { topics: [topic()], validateOnly, timeoutMs: 30_000 },
      undefined,
      compared,
    );
    if (!validateOnly && response.topics[0].errorCode === 0) {
      const [{ topicId }] = (await s.ask("Metadata", { topics: [{ name: response.topics[0].name }] }, 12)).topics;
      ids.push(topicId);
    }
  };
  const grow = () => {
    const topic = () => ({
      name: name(),
      count: s.between(1, 5),
      assignments: s.chance(0.3) ? s.some(2, () => ({ brokerIds: brokerIds() })) : null,
    });
    return change("CreatePartitions", { topics: s.some(2, topic), validateOnly: s.chance(0.2), timeoutMs: 30_000 });
  };
  const remove = () => {
    const version = s.version("DeleteTopics");
    const topic = s.pick([
      { name: name() },
      { topicId: s.pick(ids) },
      s.mostly({ name: name() }, {}, { name: name(), topicId: ids[0] }),
    ]);
    return change(
      "DeleteTopics",
      { ...(version >= 6 ? { topics: [topic] } : { topicNames: s.some(2, name) }), timeoutMs: 30_000 },
      version,
    );
  };
  const alter = () => {
    const configs = s.some(2, () => ({ ...config(), configOperation: s.pick([0, 0, 0, 0, 1, 2, 3]) }));
    const resourceName = s.name(s.pick(["a", "b", "c.d"]));
    return change("IncrementalAlterConfigs", {
      resources: [{ resourceType: 2, resourceName, configs }],
      validateOnly: s.chance(0.2),
    });
  };
  const describeConfigs = () => {
    const configurationKeys = s.chance(0.3) ? null : s.some(3, () => config().name);
    // Kafka also has broker configs in hours and minutes, which it lists as synonyms.
    const compared = ({ results }) =>
      results.map((result) => ({
        ...result,
        configs: result.configs.map((each) => ({
          ...each,
          synonyms: each.synonyms.filter(({ source }) => source !== 5),
        })),
      }));
    const body = {
      resources: [{ resourceType: 2, resourceName: name(), configurationKeys }],
      includeSynonyms: s.chance(0.5),
    };
    return s.ask("DescribeConfigs", body, undefined, compared);
  };
  const metadata = () => {
    const version = s.version("Metadata", 4);
    const topics = s.some(
      3,
      version >= 12 && s.chance(0.3) ? () => ({ topicId: s.pick(ids), name: null }) : () => ({ name: name() }),
    );
    return s.ask(
      "Metadata",
      { topics, allowAutoTopicCreation: false, includeTopicAuthorizedOperations: version >= 8 && s.chance(0.5) },
      version,
    );
  };
  const page = () => {
    const topics = s.some(3, () => ({ name: s.name(s.pick(["a", "b", "c.d"])) }));
    const cursor = s.chance(0.3) ? { topicName: topics[0].name, partitionIndex: s.between(0, 2) } : null;
    return s.ask("DescribeTopicPartitions", { topics, cursor, responsePartitionLimit: s.pick([1, 2, 2000]) });
  };
  const others = async () => {
    const version = s.version("DescribeCluster");
    await s.ask(
      "DescribeCluster",
      { includeClusterAuthorizedOperations: s.chance(0.5), endpointType: version > 0 ? s.mostly(1, 2, 3) : 1 },
      version,
    );
    await s.ask("DescribeAcls", { resourceTypeFilter: 1, patternTypeFilter: 1, operation: 1, permissionType: 1 });
    await s.ask("SaslHandshake", { mechanism: "PLAIN" });
    const software = { clientSoftwareName: s.mostly("a-b", "", "a b"), clientSoftwareVersion: "1" };
    await s.ask(
      "ApiVersions",
      { ...software, ...s.mostly({}, { nodeId: 1 }, { clusterId: "other", nodeId: 1 }) },
      undefined,
      ({ errorCode }) => ({ errorCode }),
    );
  };
  await s.wander(40, [
    [6, create],
    [2, grow],
    [1, remove],
    [4, alter],
    [3, describeConfigs],
    [2, metadata],
    [2, page],
    [1, others],
  ]);
}

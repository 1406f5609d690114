// The codecs against what a real broker offers and answers.
import { afterAll, beforeAll, expect, test } from "vitest";
import { NetworkClient } from "../../src/network/index.ts";
import { type Api, apis, errorName } from "../../src/protocol/index.ts";
import { startCluster } from "../../tools/kafka/index.ts";
import { silentLogger, uniqueName } from "../support/admin.ts";

let cluster;
let network: NetworkClient;
beforeAll(async () => {
  cluster = await startCluster();
  network = new NetworkClient({ "bootstrap.servers": cluster.bootstrapServers, logger: silentLogger });
});
afterAll(() => [network?.close(), cluster?.stop()][1]);

const send = (api: Api, body: object, maxVersion?: number) =>
  network.send(network.leastLoadedNode(), api, body, { maxVersion });

test("there is a codec for every API that the broker offers, in all its versions", async () => {
  const { apiKeys } = await send(apis.ApiVersions, { clientSoftwareName: "test", clientSoftwareVersion: "1" });
  expect(apiKeys.length).toBeGreaterThan(70);
  const gaps = apiKeys.filter(({ apiKey, minVersion, maxVersion }) => {
    const api = Object.values(apis).find(({ key }) => key === apiKey);
    return !api || minVersion < api.oldestVersion || maxVersion > api.maxVersion;
  });
  // Only brokers send its later versions.
  expect(gaps.map(({ apiKey }) => apiKey)).toEqual([apis.AddPartitionsToTxn.key]);
});

const groupId = uniqueName("no-group");
const topicId = "-_8BI0VniasAAAAAAAAAAQ";
const shareState = [
  { groupId, topics: [{ topicId, partitions: [{ partition: 7 }] }] },
  { results: [{ topicId, partitions: [{ partition: 7 }] }] },
];
const failed = { errorCode: expect.toSatisfy((code) => !/^(NONE|UNKNOWN_SERVER_ERROR)$/.test(errorName(code))) };

// None of our clients sends most of these, so no other test shows them to a broker.
test.each(
  Object.entries({
    InitializeShareGroupState: shareState,
    ReadShareGroupState: shareState,
    WriteShareGroupState: shareState,
    DeleteShareGroupState: shareState,
    ReadShareGroupStateSummary: shareState,
    StreamsGroupHeartbeat: [
      { groupId, memberId: "m", memberEpoch: 5, userEndpoint: { host: "h", port: 65_535 } },
      failed,
    ],
    StreamsGroupTopologyDescriptionUpdate: [
      { groupId, memberId: "m", topologyDescription: { globalStores: [{}] } },
      failed,
    ],
    StreamsGroupDescribe: [{ groupIds: [groupId] }, { groups: [{ groupId, ...failed }] }],
    DescribeQuorum: [
      { topics: [{ topicName: "__cluster_metadata", partitions: [{}] }] },
      { topics: [{ partitions: [{ errorCode: 0, currentVoters: [{ logEndOffset: expect.any(BigInt) }] }] }] },
    ],
    AlterClientQuotas: [
      {
        entries: [
          { entity: [{ entityType: "user", entityName: groupId }], ops: [{ key: "request_percentage", value: 12.5 }] },
        ],
        validateOnly: true,
      },
      { entries: [{ errorCode: 0 }] },
    ],
  }),
)("the broker understands %s in each version, and we its answer", async (name, [request, response]) => {
  const api: Api = apis[name];
  for (let version = api.minVersion; version <= api.maxVersion; version++) {
    expect(await send(api, request, version), `v${version}`).toMatchObject(response);
  }
});

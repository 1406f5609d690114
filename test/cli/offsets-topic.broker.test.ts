import { beforeAll, expect, test } from "vitest";
import { consumerProtocol, decodeConsumerOffsetsRecord } from "../../src/protocol/index.ts";
import { runTool } from "../../tools/kafka/index.ts";
import { PROTOCOLS, sharedBroker } from "../support/consumers.ts";
import { runCliHere } from "./in-process.ts";
import { AWKWARD_TEXT, liveAndDelete, OFFSETS, syntheticRecords } from "./offsets-topic.ts";

const { cluster, admin } = sharedBroker();
const sources: Record<string, string> = {};
let history: Awaited<ReturnType<typeof liveAndDelete>>;

beforeAll(async () => {
  history = await liveAndDelete(cluster.bootstrapServers, admin, [...PROTOCOLS]);
  const { records } = history;
  sources["the coordinator's records"] =
    `--topic ${OFFSETS} --offset ${records[0].offset} --max-messages ${records.length}`;

  const [topic, synthetic] = [await admin.createTopic(), syntheticRecords()];
  await admin.produce(topic, 0, synthetic);
  sources["every version"] = `--topic ${topic} --offset 0 --max-messages ${synthetic.length}`;
});

test.each(
  ["Offsets", "GroupMetadata"].flatMap((kind) => [
    [kind, "the coordinator's records"],
    [kind, "every version"],
  ]),
)("%sMessageFormatter prints Kafka's bytes for %s", async (kind, source) => {
  const formatter = `org.apache.kafka.tools.consumer.${kind}MessageFormatter`;
  const args = `${sources[source]} --partition 0 --isolation-level read_uncommitted --formatter ${formatter}`;
  const [java, ours] = await Promise.all([
    runTool(cluster, "console-consumer", args.split(" ")),
    runCliHere(["consume", "--bootstrap-server", cluster.bootstrapServers, ...args.split(" ")]),
  ]);
  expect(String(java.stdout), java.stderr).toMatch(/"value":\{.*"value":null|"value":null.*"value":\{/s);
  const split = ({ stdout }) => stdout.toString("latin1").split(/(?=\{"key")/);
  expect(split(ours), ours.stderr).toEqual(split(java));
  expect([java.exitCode, ours.exitCode]).toEqual([0, 0]);
});

/** The values that a group's records of one type had, in order. */
function valuesOf(protocol: string, type: string) {
  return history.records
    .map(decodeConsumerOffsetsRecord)
    .filter((record) => record?.type === type && Object.values(record.key).includes(history.groups[protocol]))
    .map(({ value }) => value);
}

test.each(PROTOCOLS)("a %s group's commits are decoded, then their tombstones", (protocol) => {
  expect(valuesOf(protocol, "OffsetCommit")).toMatchObject([
    { offset: 7n, leaderEpoch: 0, metadata: AWKWARD_TEXT },
    { offset: 2n ** 53n + 1n, leaderEpoch: -1, metadata: "" },
    { offset: 1001n },
    { offset: 1002n },
    null,
    null,
  ]);
});

test("a classic group's members are decoded", () => {
  const values = valuesOf("classic", "GroupMetadata");
  const { members } = values.findLast((value) => value?.members.length === 2);
  const assigned = members.flatMap(
    ({ assignment }) => consumerProtocol.assignment.decode(assignment).assignedPartitions,
  );
  expect(assigned).toEqual(expect.arrayContaining([0, 1].map((at) => ({ topic: history.topic, partitions: [at] }))));
  expect(values.at(-1)).toBeNull();
});

test("a KIP-848 group's members are decoded", () => {
  const values = (type: string) => valuesOf("consumer", `ConsumerGroup${type}`);
  expect(values("MemberMetadata")[0]).toMatchObject({
    subscribedTopicNames: [history.topic],
    classicMemberMetadata: null,
  });
  expect(values("TargetAssignmentMember")[0].topicPartitions[0].partitions.toSorted()).toEqual([0, 1]);
  expect(values("TargetAssignmentMetadata")[0].assignmentEpoch).toBe(values("Metadata")[0].epoch);
  const revoking = values("CurrentMemberAssignment").find((value) => value?.partitionsPendingRevocation.length);
  expect(revoking.partitionsPendingRevocation[0].partitions).toHaveLength(1);
  expect(values("Metadata").at(-1)).toBeNull();
});

// Fills __consumer_offsets, and imitations of it, for the formatters to print.
import { throwIfError } from "../../src/cluster/broker-error.ts";
import { offsetsPartitionOf } from "../../src/cluster/offsets-topic.ts";
import { KafkaConsumer } from "../../src/index.ts";
import { RECORD_TYPES } from "../../src/protocol/consumer-offsets/record-types.ts";
import { apis } from "../../src/protocol/index.ts";
import { Writer } from "../../src/protocol/writer.ts";
import { readConsumerOffsetsFiles, toBytes } from "../protocol/vector-files.ts";
import { type Admin, silentLogger, uniqueName } from "../support/admin.ts";
import { pollUntil } from "../support/consumers.ts";

export const OFFSETS = "__consumer_offsets";
export const AWKWARD_TEXT = 'grüße 🙂 "\\u001f" \\ / \0\b\t\n\f\r\x1b\x1f\x7f\u2028';

function encode(field, prefix: number, body: object, version = prefix): Uint8Array {
  const writer = new Writer("a test record");
  writer.int16(prefix);
  field.write(writer, body, { version, flexible: false });
  return writer.finish();
}

/** Every version that a broker has ever written, which no one broker will. */
export function syntheticRecords() {
  const vectors = readConsumerOffsetsFiles().flatMap(({ vectors }) => {
    const [keys, values] = ["key", "value"].map((part) =>
      vectors.filter(({ direction }) => direction === part).map(({ bytes }) => toBytes(bytes)),
    );
    return [...keys.map((key) => ({ key, value: null })), ...values.map((value) => ({ key: keys[1], value }))];
  });
  const { OffsetCommit, GroupMetadata } = RECORD_TYPES;
  const awkward = {
    key: encode(OffsetCommit.key, 1, { group: AWKWARD_TEXT }, 0),
    value: encode(OffsetCommit.value, 3, { metadata: AWKWARD_TEXT }),
  };
  // The text lists members in the order of a hash table, which grows at 12, 24 and 48. "Aa" and "BB" hash alike.
  const crowds = [5, 11, 12, 23, 24, 100].map((length) => {
    const members = Array.from({ length }, (_, at) => ({ memberId: ["BB", "Aa"][at] ?? `member-${at * 7919}-é` }));
    return {
      key: encode(GroupMetadata.key, 2, { group: "crowd" }, 0),
      value: encode(GroupMetadata.value, 3, { protocolType: "connect", protocol: "sessioned", members }),
    };
  });
  const unknownType = { key: toBytes("7fff01"), value: toBytes("01") };
  return [...vectors, { key: null, value: toBytes("01") }, unknownType, awkward, ...crowds];
}

/**
 * Takes a group of each protocol through its life: two members join, commit, and leave; one transaction commits an
 * offset and one aborts; the group is deleted. Gives what the coordinator wrote meanwhile, all in one partition.
 */
export async function liveAndDelete(servers: string, admin: Admin, protocols: string[]) {
  const topic = await admin.createTopic({ partitions: 2 });
  await admin.coordinatorOf("any");
  const partitionCount = (await admin.describe(OFFSETS)).length;
  const place = { topic: OFFSETS, partition: 0 };
  const settings = { "bootstrap.servers": servers, "enable.auto.commit": false, logger: silentLogger };
  await using reader = new KafkaConsumer({ ...settings, "isolation.level": "read_uncommitted" });
  const [start] = await reader.endOffsets([place]);

  const groups: Record<string, string> = {};
  for (const protocol of protocols) {
    let groupId: string;
    do groupId = uniqueName(protocol);
    while (offsetsPartitionOf(groupId, partitionCount) !== place.partition);
    groups[protocol] = groupId;

    const member = {
      ...settings,
      "group.id": groupId,
      "group.protocol": protocol,
      ...(protocol === "classic" && { "heartbeat.interval.ms": 100 }),
    };
    const members = [new KafkaConsumer(member), new KafkaConsumer(member)];
    try {
      members[0].subscribe([topic]);
      await pollUntil(members[0], () => members[0].assignment().length === 2);
      members[1].subscribe([topic]);
      await pollUntil(members, () => members.every((each) => each.assignment().length === 1));
      await members[0].commitSync([{ topic, partition: 0, offset: 7, leaderEpoch: 0, metadata: AWKWARD_TEXT }]);
      await members[1].commitSync([{ topic, partition: 1, offset: 2n ** 53n + 1n }]);
    } finally {
      await Promise.all(members.map((each) => each.close()));
    }
    await commitInTransaction(admin, groupId, topic, 1001n, true);
    await commitInTransaction(admin, groupId, topic, 1002n, false);
    await ask(admin, apis.DeleteGroups, { groupsNames: [groupId] }, ({ results }) => results[0]);
  }

  const [end] = await reader.endOffsets([place]);
  reader.assign([place]);
  reader.seek(place, start.offset);
  const records = await pollUntil(reader, async () => (await reader.position(place)) >= end.offset);
  return { topic, groups, records };
}

async function commitInTransaction(admin: Admin, groupId: string, topic: string, offset: bigint, committed: boolean) {
  const transactionalId = uniqueName("transaction");
  await ask(admin, apis.FindCoordinator, { key: transactionalId, keyType: 1 });
  const init = { transactionalId, transactionTimeoutMs: 60_000 };
  const { producerId, producerEpoch } = await ask(admin, apis.InitProducerId, init);
  const producer = { transactionalId, producerId, producerEpoch };
  await ask(admin, apis.AddOffsetsToTxn, { ...producer, groupId });
  const topics = [{ name: topic, partitions: [{ partitionIndex: 0, committedOffset: offset }] }];
  await ask(admin, apis.TxnOffsetCommit, { ...producer, groupId, topics }, ({ topics }) => topics[0].partitions[0]);
  await ask(admin, apis.EndTxn, { ...producer, committed });
  // This is refused until the marker has been written.
  await ask(admin, apis.InitProducerId, init);
}

/** Of a cluster's only broker. Version 4 is the last of the first transaction protocol. */
function ask({ cluster }: Admin, api, body: object, pick = (response) => response) {
  const attempt = () =>
    cluster.network.send(cluster.network.leastLoadedNode(), api, body, { maxVersion: 4 }).compose((response) => {
      throwIfError(pick(response).errorCode, { what: api.name });
      return response;
    });
  return cluster.calls.run({ what: api.name, attempt });
}

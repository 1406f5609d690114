// Compiled against both packages, and never run: how programs use kafkajs's types.
import { readFileSync } from "node:fs";
import {
  type AclEntry,
  AclOperationTypes,
  AclPermissionTypes,
  AclResourceTypes,
  type Admin,
  AssignerProtocol,
  CompressionCodecs,
  CompressionTypes,
  ConfigResourceTypes,
  ConfigSource,
  type Consumer,
  type ConsumerCrashEvent,
  type EachBatchPayload,
  type EachMessagePayload,
  type ICustomPartitioner,
  type IHeaders,
  type InstrumentationEvent,
  type ITopicConfig,
  Kafka,
  type KafkaConfig,
  KafkaJSError,
  KafkaJSNonRetriableError,
  KafkaJSProtocolError,
  type KafkaMessage,
  type logCreator,
  logLevel,
  type Message,
  type PartitionAssigner,
  PartitionAssigners,
  Partitioners,
  type Producer,
  type ProducerBatch,
  type ProducerRecord,
  type RecordMetadata,
  ResourcePatternTypes,
  type SASLOptions,
  type Transaction,
} from "kafkajs";

const sasl: SASLOptions = { mechanism: "scram-sha-512", username: "a", password: "b" };
const toConsole: logCreator =
  () =>
  ({ namespace, level, log: { message, ...extra } }) => {
    if (level === logLevel.ERROR) console.error(namespace, message, extra.stack);
  };
let verbosity = logLevel.INFO;
if (process.env.LEVEL) verbosity = Number(process.env.LEVEL);
if (process.env.DEBUG) verbosity = logLevel.DEBUG;
console.log(logLevel[verbosity]);
const config: KafkaConfig = {
  brokers: async () => ["broker:9092"],
  ssl: { ca: [readFileSync("ca.pem", "utf8")], rejectUnauthorized: true },
  sasl,
  retry: { retries: 8 },
  logLevel: logLevel.WARN,
  logCreator: toConsole,
};
const kafka = new Kafka(config);

CompressionCodecs[CompressionTypes.Snappy] = () => ({ compress: async () => Buffer.alloc(0) });
const compression: CompressionTypes.GZIP | CompressionTypes.None = CompressionTypes.GZIP;
const byLength: ICustomPartitioner =
  () =>
  ({ partitionMetadata, message }) =>
    partitionMetadata[(message.key?.length ?? 0) % partitionMetadata.length].partitionId;

export async function produce(headers: IHeaders): Promise<string | undefined> {
  kafka.producer({ createPartitioner: Partitioners.LegacyPartitioner });
  const producer: Producer = kafka.producer({ createPartitioner: byLength, idempotent: true, transactionalId: "t" });
  const remove: () => void = producer.on(producer.events.REQUEST, ({ payload }) => payload.duration.toFixed());
  producer.on("producer.connect", (event: InstrumentationEvent<null>) => event.timestamp);
  for (const name of Object.values(producer.events)) producer.on(name, (event) => console.log(event.payload));
  remove();
  const messages: Message[] = [{ key: null, value: Buffer.from("a"), headers, timestamp: "1" }];
  const record: ProducerRecord = { topic: "orders", messages, acks: -1, timeout: 1000, compression };
  const batch: ProducerBatch = { topicMessages: [record] };
  const transaction: Transaction = await producer.transaction();
  await transaction.sendBatch(batch);
  await transaction.sendOffsets({
    consumerGroupId: "g",
    topics: [{ topic: "t", partitions: [{ partition: 0, offset: "1" }] }],
  });
  await (transaction.isActive() ? transaction.commit() : transaction.abort());
  // @ts-expect-error a value is text or bytes
  await producer.send({ topic: "orders", messages: [{ value: 1 }] });
  const [{ baseOffset }]: RecordMetadata[] = await producer.send(record);
  return baseOffset;
}

const allToFirst: PartitionAssigner = ({ cluster }) => ({
  name: "AllToFirst",
  version: 1,
  async assign({ members, topics }) {
    const all = cluster.findTopicPartitionMetadata(topics[0]).map(({ partitionId }) => partitionId);
    const userData = Buffer.alloc(0);
    const memberAssignment = AssignerProtocol.MemberAssignment.encode({ version: 1, assignment: { t: all }, userData });
    return [{ memberId: members[0].memberId, memberAssignment }];
  },
  protocol({ topics }) {
    const metadata = AssignerProtocol.MemberMetadata.encode({ version: 1, topics, userData: Buffer.alloc(0) });
    return { name: this.name, metadata };
  },
});

export async function consume(handle: (message: KafkaMessage) => Promise<void>): Promise<void> {
  const partitionAssigners = [allToFirst, PartitionAssigners.roundRobin];
  const consumer: Consumer = kafka.consumer({
    groupId: "g",
    partitionAssigners,
    retry: { restartOnFailure: async () => true },
  });
  consumer.on(consumer.events.CRASH, ({ payload }: ConsumerCrashEvent) => payload.restart && payload.error.message);
  consumer.on(consumer.events.GROUP_JOIN, ({ payload }) => payload.memberAssignment.orders.length);
  await consumer.subscribe({ topics: ["orders", /^re/], fromBeginning: true });
  await consumer.run({
    autoCommit: false,
    async eachMessage({ topic, partition, message, heartbeat, pause }: EachMessagePayload) {
      console.log(message.value?.toString(), message.headers?.id?.toString());
      await heartbeat();
      setTimeout(pause(), 1000);
      await consumer.commitOffsets([{ topic, partition, offset: `${BigInt(message.offset) + BigInt(1)}` }]);
    },
    async eachBatch({ batch, resolveOffset, isStale, commitOffsetsIfNecessary, uncommittedOffsets }: EachBatchPayload) {
      for (const message of batch.messages) if (!isStale()) await handle(message);
      resolveOffset(batch.lastOffset());
      await commitOffsetsIfNecessary(uncommittedOffsets());
    },
  });
  consumer.seek({ topic: "orders", partition: 0, offset: "0" });
  consumer.resume(consumer.paused());
}

export async function administer(topics: ITopicConfig[]): Promise<string[]> {
  const admin: Admin = kafka.admin({ retry: { retries: 0 } });
  const acl: AclEntry = {
    resourceType: AclResourceTypes.TOPIC,
    resourceName: "orders",
    resourcePatternType: ResourcePatternTypes.LITERAL,
    principal: "User:a",
    host: "*",
    operation: AclOperationTypes.READ,
    permissionType: AclPermissionTypes.ALLOW,
  };
  try {
    if (await admin.createTopics({ topics, waitForLeaders: true })) await admin.createAcls({ acl: [acl] });
    await admin.setOffsets({ groupId: "g", topic: "orders", partitions: await admin.fetchTopicOffsets("orders") });
    await admin.deleteAcls({ filters: [{ ...acl, operation: AclOperationTypes.ANY }] });
  } catch (error) {
    if (error instanceof KafkaJSProtocolError && error.type === "NOT_CONTROLLER") console.log(error.code);
    if (error instanceof KafkaJSError && !error.retriable) throw new KafkaJSNonRetriableError(error);
  }
  const { groups } = await admin.describeGroups(["g"]);
  AssignerProtocol.MemberAssignment.decode(groups[0].members[0].memberAssignment)?.assignment;
  const resources = [{ type: ConfigResourceTypes.TOPIC, name: "orders" }];
  const described = await admin.describeConfigs({ resources, includeSynonyms: false });
  return described.resources[0].configEntries
    .filter(({ configSource }) => configSource === ConfigSource.TOPIC_CONFIG)
    .map(({ configValue }) => configValue);
}

export class OutOfStock extends KafkaJSError {
  constructor() {
    super("out of stock", { retriable: false });
  }
}

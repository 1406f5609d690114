import { nameOf } from "../common/topic-partition.ts";
import type { LogDirDescription } from "../index.ts";
import { liveBrokers, parseBrokerList } from "./brokers.ts";
import { outcomesOf } from "./outcomes.ts";
import { placementsOfTopics } from "./partitions.ts";
import { jsonLine } from "./print.ts";
import { defineTool, TOOL_FLAGS } from "./tool.ts";

export const logDirs = defineTool({
  usage: "log-dirs --bootstrap-server <host:port> --describe [flags]",
  flags: {
    ...TOOL_FLAGS,
    describe: { help: "Show each log directory, with the size of each replica in it" },
    "broker-list": { value: "0,1,2", help: "Only these brokers" },
    "topic-list": { value: "a,b", help: "Only the replicas of these topics" },
  },
  footer: `Example:
  kafka-wire log-dirs --bootstrap-server localhost:9092 --describe --topic-list orders --json`,
  actions: {
    async describe(admin, flags, report) {
      const wanted = parseBrokerList(flags["broker-list"] ?? "");
      const topics = (flags["topic-list"] ?? "").split(",").flatMap((topic) => topic.trim() || []);
      const ids = (await liveBrokers(admin, wanted.length > 0 ? wanted : undefined)).map(({ id }) => id);
      const placements = topics.length > 0 ? await placementsOfTopics(admin, topics) : undefined;
      const partitions = placements?.map(({ topic, partition }) => ({ topic, partition }));
      await report.print([], () => ["Querying brokers for log directories information"]);
      const brokers = report.successes(await outcomesOf(admin.describeLogDirs(ids, { partitions })));

      const objects = brokers.flatMap(({ brokerId: broker, logDirs }) =>
        logDirs.map(({ path: logDir, ...rest }) => ({ broker, logDir, ...rest })),
      );
      await report.print(objects, () => [
        `Received log directory information from brokers ${brokers.map(({ brokerId }) => brokerId)}`,
        jsonLine({
          brokers: brokers.map(({ brokerId: broker, logDirs }) => ({ broker, logDirs: logDirs.map(asKafkaPrints) })),
          version: 1,
        }),
      ]);
    },
  },
});

function asKafkaPrints({ path, error, replicas }: LogDirDescription) {
  return {
    partitions: replicas.map((replica) => ({
      partition: nameOf(replica),
      size: Number(replica.size),
      offsetLag: Number(replica.offsetLag),
      isFuture: replica.isFuture,
    })),
    error: error === "KAFKA_STORAGE_ERROR" ? "org.apache.kafka.common.errors.KafkaStorageException" : error,
    logDir: path,
  };
}

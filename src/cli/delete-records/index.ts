import { hasCode } from "../../common/errors.ts";
import { nameOf } from "../../common/topic-partition.ts";
import { KafkaError } from "../../index.ts";
import { required } from "../flag-rules.ts";
import { javaException } from "../java-exceptions.ts";
import { checkVersion, type JsonValue, readJsonFile } from "../json-file.ts";
import { missingTopic } from "../missing-topic.ts";
import { errorJson, outcomesOf } from "../outcomes.ts";
import { partitionsIn } from "../partitions.ts";
import { defineTool, TOOL_FLAGS } from "../tool.ts";

export const deleteRecords = defineTool({
  usage: "delete-records --bootstrap-server <host:port> --offset-json-file <file>",
  flags: { ...TOOL_FLAGS, "offset-json-file": { value: "file", help: "For each partition, the first offset to keep" } },
  footer: `The records before each offset are deleted for good. An offset of -1 deletes all. The file looks like this:
  {"partitions": [{"topic": "orders", "partition": 0, "offset": 1000}], "version": 1}

Examples:
  kafka-wire delete-records --bootstrap-server localhost:9092 --offset-json-file offsets.json`,

  async actions(admin, flags, report) {
    const ranges = rangesIn(readJsonFile(required(flags, "offset-json-file", "delete-records")));
    await report.print([], () => ["Executing records delete operation"]);
    const outcomes = await outcomesOf(admin.deleteRecords(ranges));
    await report.print([], () => ["Records delete operation completed:"]);
    for (const [at, { topic, partition }] of ranges.entries()) {
      const outcome = outcomes[at];
      const [error, lowWatermark] =
        outcome instanceof KafkaError ? [outcome, null] : [undefined, outcome?.lowWatermark];
      const result = error ? `error: ${javaException(error)}` : `low_watermark: ${lowWatermark}`;
      await report.print([{ topic, partition, lowWatermark, error: errorJson(error) }], () => [
        [`partition: ${nameOf({ topic, partition })}`, result],
      ]);
    }
    report.successes(outcomes);
    for (const range of ranges.filter((_, at) => hasCode(outcomes[at], "OFFSET_OUT_OF_RANGE")))
      report.fail(`Offset ${range.beforeOffset} is past the end of ${nameOf(range)}. An offset of -1 deletes all.`);
    const unknown = ranges.filter((_, at) => hasCode(outcomes[at], "UNKNOWN_TOPIC_OR_PARTITION"));
    if (unknown.length === 0) return;
    const existing = (await admin.listTopics({ listInternal: true })).map(({ name }) => name);
    for (const topic of new Set(unknown.map((range) => range.topic))) {
      if (!existing.includes(topic)) report.fail(missingTopic(topic, existing).message);
    }
  },
});

function rangesIn(file: JsonValue) {
  checkVersion(file);
  return partitionsIn(file, (entry) => {
    const offset = entry.field("offset").int64(-1n);
    return { beforeOffset: offset === -1n ? ("latest" as const) : offset };
  });
}

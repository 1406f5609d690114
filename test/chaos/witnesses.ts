import { createInterface } from "node:readline";
import { setTimeout as delay } from "node:timers/promises";
import { fetchCommitted } from "../../src/cluster/committed-offsets.ts";
import { Coordinator } from "../../src/cluster/routing/coordinator.ts";
import { isRetriable } from "../../src/common/errors.ts";
import type { AdminClient } from "../../src/index.ts";
import { allOf } from "../../src/network/futures.ts";
import { startTool, type ToolTarget } from "../../tools/kafka/tools.ts";
import type { Admin } from "../support/admin.ts";
import type { History } from "./history.mjs";

const EVERY_MS = 100;
const LAST = "end";
const SILENCE_MS = 30_000;
/** It prints each backslash, and each byte that is not printable ASCII, as \xNN. So no field has a separator in it. */
const ESCAPING_DESERIALIZER = "org.apache.kafka.common.serialization.BytesDeserializer";
const BETWEEN_HEADERS = "\\|";

export function committedOffsets(admin: Admin, groupId: string, topic: string, partitions: number[]) {
  const coordinator = new Coordinator(admin.cluster, groupId);
  const wanted = partitions.map((partition) => ({ topic, partition }));
  return async () => {
    const stored = await allOf(fetchCommitted(coordinator, wanted, true));
    return stored.map(({ partition, offset, metadata }) => ({ partition, offset: Number(offset), metadata }));
  };
}

/** A share group's start offset stands for its commit: every record before it is complete. */
export function startOffsets(admin: AdminClient, groupId: string) {
  return async () => {
    const stored = await admin.listShareGroupOffsets(groupId, { timeoutMs: 2000 });
    return stored.map(({ partition, startOffset }) => ({ partition, offset: Number(startOffset) }));
  };
}

/** Notes the offsets that the coordinator holds, so that the checker need not take the members' word for them. */
export function watchOffsets(history: History, readOffsets: () => Promise<object[]>) {
  let isStopped = false;
  async function watch() {
    while (!isStopped) {
      try {
        history.add("stored", { offsets: await readOffsets() });
      } catch (error) {
        if (!isRetriable(error) && error.code !== "TIMEOUT") throw error;
      }
      await delay(EVERY_MS);
    }
  }
  const watching = watch();
  return () => {
    isStopped = true;
    return watching;
  };
}

/** Notes every record of the topics, as Java reads it. */
export async function readLogs(cluster: ToolTarget, admin: Admin, history: History, topics, partitions: number[]) {
  for await (const { partition, offset, key, value } of readWithJava(cluster, admin, topics, partitions)) {
    // The formatter does not print the topic, so every key begins with the name of its log.
    history.add(String(key).split("-")[0], { partition, offset, value: String(value) });
  }
}

/** Notes every dead letter as Java reads it, with the partition and offset that its headers name. */
export async function readDeadLetters(cluster: ToolTarget, admin: Admin, history: History, topic, partitions) {
  for await (const { partition, offset, key, value, headers } of readWithJava(
    cluster,
    admin,
    { "dead letters": topic },
    partitions,
  )) {
    history.add("dead-letter", {
      deadLetterAt: `${offset} ${partition}`,
      partition: headers.get("kafka_dlt-original-partition")?.readInt32BE(),
      offset: Number(headers.get("kafka_dlt-original-offset")?.readBigInt64BE()),
      key: String(key),
      value: String(value),
      trace: headers.get("trace")?.toString("hex"),
    });
  }
}

/**
 * The records that Java's console consumer gets with `read_committed`. It reads up to a last record that is written
 * here, and that it is given only when every transaction before that has ended.
 */
async function* readWithJava(cluster: ToolTarget, admin: Admin, topics: Record<string, string>, partitions: number[]) {
  const unread = new Set<string>();
  for (const [log, topic] of Object.entries(topics)) {
    for (const partition of partitions) {
      await admin.produce(topic, partition, [{ key: log, value: LAST }]);
      unread.add(`partition ${partition} of the ${log}`);
    }
  }
  const properties = [
    ...["partition", "offset", "headers", "key"].map((field) => `print.${field}=true`),
    ...["headers", "key", "value"].map((field) => `${field}.deserializer=${ESCAPING_DESERIALIZER}`),
    `headers.separator=${BETWEEN_HEADERS}`,
  ];
  const flags = [
    `--include ${Object.values(topics).join("|")} --from-beginning --isolation-level read_committed`,
    `--timeout-ms ${SILENCE_MS}`,
    ...properties.map((property) => `--formatter-property ${property}`),
  ];
  const tool = startTool(cluster, "console-consumer", flags.join(" ").split(" "));
  for await (const line of createInterface({ input: tool.stdout })) {
    const [, partition, offset, headers, key, value] =
      /^Partition:(\d+)\tOffset:(\d+)\t(.*)\t(.*)\t(.*)$/.exec(line) ?? [];
    if (value === LAST) unread.delete(`partition ${partition} of the ${key}`);
    else if (key) {
      const pairs = headers.split(BETWEEN_HEADERS).map((header) => /^([^:]*):?(.*)$/.exec(header));
      yield {
        partition: Number(partition),
        offset: Number(offset),
        key: bytesOf(key),
        value: bytesOf(value),
        headers: new Map(pairs.map(([, name, text]) => [name, bytesOf(text)])),
      };
    }
    if (unread.size === 0) break;
  }
  const { stderr } = await tool.stop("SIGKILL");
  if (unread.size > 0) throw new Error(`Java did not get to the end of ${[...unread].join(", ")}.\n${stderr}`);
}

function bytesOf(escaped: string) {
  return Buffer.from(
    escaped.replace(/\\x(..)/g, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16))),
    "latin1",
  );
}

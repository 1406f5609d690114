import { createInterface } from "node:readline";
import { setTimeout as delay } from "node:timers/promises";
import { fetchCommitted } from "../../src/cluster/committed-offsets.ts";
import { Coordinator } from "../../src/cluster/routing/coordinator.ts";
import { isRetriable } from "../../src/common/errors.ts";
import { allOf } from "../../src/network/futures.ts";
import { startTool, type ToolTarget } from "../../tools/kafka/tools.ts";
import type { Admin } from "../support/admin.ts";
import type { History } from "./history.mjs";

const EVERY_MS = 100;
const LAST = "end";
const SILENCE_MS = 30_000;

/** Notes the offsets that the coordinator holds, so that the checker need not take the members' word for them. */
export function watchOffsets(admin: Admin, history: History, groupId: string, topic: string, partitions: number[]) {
  const coordinator = new Coordinator(admin.cluster, groupId);
  const wanted = partitions.map((partition) => ({ topic, partition }));
  let isStopped = false;
  async function watch() {
    while (!isStopped) {
      try {
        const stored = await allOf(fetchCommitted(coordinator, wanted, true));
        history.add("stored", {
          offsets: stored.map(({ partition, offset }) => ({ partition, offset: Number(offset) })),
        });
      } catch (error) {
        if (!isRetriable(error)) throw error;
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

/**
 * Notes every record of the topics, as Java's console consumer reads it with `read_committed`. It reads up to a last
 * record that is written here, and that it is given only when every transaction before that has ended.
 */
export async function readLogs(cluster: ToolTarget, admin: Admin, history: History, topics, partitions: number[]) {
  const unread = new Set<string>();
  for (const [log, topic] of Object.entries<string>(topics)) {
    for (const partition of partitions) {
      await admin.produce(topic, partition, [{ key: log, value: LAST }]);
      unread.add(`partition ${partition} of the ${log}`);
    }
  }
  const flags = [
    `--include ${Object.values(topics).join("|")} --from-beginning --isolation-level read_committed`,
    `--timeout-ms ${SILENCE_MS}`,
    ...["partition", "offset", "key"].map((field) => `--formatter-property print.${field}=true`),
  ];
  const tool = startTool(cluster, "console-consumer", flags.join(" ").split(" "));
  for await (const line of createInterface({ input: tool.stdout })) {
    // The formatter does not print the topic, so every record has the name of its log as its key.
    const [, partition, offset, log, value] = /^Partition:(\d+)\tOffset:(\d+)\t(\w+)\t(.*)$/.exec(line) ?? [];
    if (value === LAST) unread.delete(`partition ${partition} of the ${log}`);
    else if (log) history.add(log, { partition: Number(partition), offset: Number(offset), value });
    if (unread.size === 0) break;
  }
  const { stderr } = await tool.stop("SIGKILL");
  if (unread.size > 0) throw new Error(`Java did not get to the end of ${[...unread].join(", ")}.\n${stderr}`);
}

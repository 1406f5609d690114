import { setTimeout as delay } from "node:timers/promises";
import { fetchCommitted } from "../../src/cluster/committed-offsets.ts";
import { Coordinator } from "../../src/cluster/coordinator.ts";
import { isRetriable } from "../../src/common/errors.ts";
import { allOf } from "../../src/network/futures.ts";
import type { Admin } from "../support/admin.ts";
import type { History } from "./history.mjs";

const BATCH = 5;
const EVERY_MS = 100;

/** Writes to every partition with `acks=all`, and notes what is acknowledged. Gives the function that stops it. */
export function startWriter(admin: Admin, history: History, topic: string, partitions: number[]) {
  let written = 0;
  return repeat(
    partitions.map((partition) => async () => {
      const values = Array.from({ length: BATCH }, () => String(written++));
      const offset = Number(await admin.produce(topic, partition, values));
      history.add("acknowledged", { partition, offset, values });
    }),
  );
}

/** Notes the offsets that the coordinator holds, so that the checker need not take the members' word for them. */
export function watchOffsets(admin: Admin, history: History, groupId: string, topic: string, partitions: number[]) {
  const coordinator = new Coordinator(admin.cluster, groupId);
  const wanted = partitions.map((partition) => ({ topic, partition }));
  return repeat([
    async () => {
      const stored = await allOf(fetchCommitted(coordinator, wanted, true));
      history.add("stored", {
        offsets: stored.map(({ partition, offset }) => ({ partition, offset: Number(offset) })),
      });
    },
  ]);
}

function repeat(steps: (() => Promise<void>)[]): () => Promise<unknown> {
  let isStopped = false;
  const loops = steps.map(async (step) => {
    while (!isStopped) {
      await step().catch((error) => {
        if (!isRetriable(error)) throw error;
      });
      await delay(EVERY_MS);
    }
  });
  return () => {
    isStopped = true;
    return Promise.all(loops);
  };
}

// One member of the group, as a user would write it, on the built package. It leaves when its input ends.
import { subscribe } from "node:diagnostics_channel";
import { setTimeout as delay, setImmediate as nextTurn } from "node:timers/promises";
import { History } from "./history.mjs";
import { PLANTS } from "./plants.mjs";

const { member, entry, historyPath, topic, style, plant, config } = JSON.parse(process.argv[2]);
const { KafkaConsumer } = await import(entry);
const history = new History(historyPath);
const note = (type, fields) => history.add(type, { member, ...fields });

function log(level, message) {
  // A warning that repeats comes at level debug.
  if (message.includes("were not committed")) note("last-commit-failed", { message });
  else if (level !== "debug") note("log", { level, message });
}
const levels = ["debug", "info", "warn", "error"];
const logger = Object.fromEntries(levels.map((level) => [level, (message) => log(level, message)]));
const consumer = new KafkaConsumer({ ...config, "client.id": member, logger });

subscribe("kafka-wire:commit", ({ offsets, error }) => {
  const sent = offsets.map(({ partition, offset }) => ({ partition, offset: Number(offset) }));
  note("commit", { offsets: sent, error: error?.code });
});
subscribe("kafka-wire:request", ({ api, node, durationMs, error }) => {
  if (error) note("request-failed", { api, node: node.id, durationMs: Math.round(durationMs), error: error.code });
});

async function work({ partition, offset, value }) {
  // Now and then a record takes long enough for a commit, a rebalance or a kill to come in the middle of it.
  if (offset % 200n === 199n) await delay(50);
  note("processed", { partition, offset: Number(offset), value });
}
const handle = plant ? PLANTS[plant](work, consumer) : work;

const leaving = new AbortController();
const STYLES = {
  run: () => consumer.run(handle, { signal: leaving.signal }),
  async iterate() {
    for await (const record of consumer) await handle(record);
  },
  async poll() {
    for (;;) for (const record of await consumer.poll(1000)) await handle(record);
  },
};
process.stdin.resume().on("end", () => (style === "run" ? leaving.abort() : consumer.wakeup()));

const noting = (type) => (partitions) => note(type, { partitions: partitions.map(({ partition }) => partition) });
consumer.subscribe([topic], {
  onPartitionsAssigned: noting("assigned"),
  onPartitionsRevoked: noting("revoked"),
  onPartitionsLost: noting("lost"),
});
try {
  await STYLES[style]();
} catch (error) {
  if (error.code !== "WAKEUP") throw error;
}
await consumer.close(10_000);

// A destroyed socket is released at the end of the event loop's turn.
await nextTurn();
await nextTurn();
note("closed", { resources: process.getActiveResourcesInfo().filter((name) => /TCP|Timeout|Immediate/.test(name)) });

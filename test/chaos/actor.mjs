// What the run's processes share: the built package, their setup, and their lines in the history.
import { subscribe } from "node:diagnostics_channel";
import { setImmediate as nextTurn } from "node:timers/promises";
import { History } from "./history.mjs";

export const setup = JSON.parse(process.argv[2]);
export const kafka = await import(setup.entry);

const history = new History(setup.historyPath);
export const note = (type, fields) => history.add(type, { member: setup.member, ...fields });

const readers = [];
export const onLog = (reader) => readers.push(reader);

function log(level, message) {
  for (const reader of readers) reader(message);
  // A warning that repeats comes at level debug.
  if (message.includes("were not committed")) note("last-commit-failed", { message });
  else if (level !== "debug") note("log", { level, message });
}
const levels = ["debug", "info", "warn", "error"];
const logger = Object.fromEntries(levels.map((level) => [level, (message) => log(level, message)]));

/** A client's whole configuration. The proxies know a process by its client id. */
export const client = (config) => ({ ...setup.common, ...config, "client.id": setup.member, logger });

subscribe("kafka-wire:request", ({ api, node, durationMs, error }) => {
  if (error) note("request-failed", { api, node: node.id, durationMs: Math.round(durationMs), error: error.code });
});

export function noteCommits() {
  subscribe("kafka-wire:commit", ({ offsets, error }) => {
    const sent = offsets.map(({ partition, offset }) => ({ partition, offset: Number(offset) }));
    note("commit", { offsets: sent, error: error?.code });
  });
}

const noting = (type) => (partitions) => note(type, { partitions: partitions.map(({ partition }) => partition) });
export const listener = {
  onPartitionsAssigned: noting("assigned"),
  onPartitionsRevoked: noting("revoked"),
  onPartitionsLost: noting("lost"),
};

/** A process is asked to leave by the end of its input. */
export const onLeave = (leave) => process.stdin.resume().on("end", leave);

export async function noteClosed() {
  // A destroyed socket is released at the end of the event loop's turn.
  await nextTurn();
  await nextTurn();
  note("closed", { resources: process.getActiveResourcesInfo().filter((name) => /TCP|Timeout|Immediate/.test(name)) });
}

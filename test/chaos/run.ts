import { cpSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { type ProxiedCluster, startProxiedCluster } from "../cluster/proxied.ts";
import { Admin, uniqueName } from "../support/admin.ts";
import { check, PROGRESS_WITHIN_MS, recoveriesOf, unprocessed } from "./checker.ts";
import { inflict } from "./faults.ts";
import { History, now } from "./history.mjs";
import { Members } from "./members.ts";
import { FIRST_MEMBERS, planFaults } from "./plan.ts";
import { startWriter, watchOffsets } from "./witnesses.ts";

const PARTITIONS = [0, 1, 2, 3, 4, 5];
/** After this many faults the run waits for progress, so that rule is tested more than once. */
const ROUND = 25;
const SESSION_MS = 4000;

/** Kafka's defaults of 30 s and more would let no client recover from a silent connection in 15 s. */
const TIMEOUTS = {
  "request.timeout.ms": 2000,
  "socket.connection.setup.timeout.ms": 1000,
  "socket.connection.setup.timeout.max.ms": 2000,
};
const CLASSIC = { "session.timeout.ms": SESSION_MS, "heartbeat.interval.ms": 500 };
export const MODES = {
  eager: { ...CLASSIC, "partition.assignment.strategy": "range" },
  cooperative: { ...CLASSIC, "partition.assignment.strategy": "cooperative-sticky" },
  "kip-848": { "group.protocol": "consumer" },
};

export interface ChaosOptions {
  mode: keyof typeof MODES;
  faults: number;
  seed: number;
  /** The rule for which a bug is planted in the members. */
  plant?: string;
  /** Where to keep the history. */
  historyPath?: string;
}

export function startChaosCluster(): Promise<ProxiedCluster> {
  const properties = {
    "min.insync.replicas": 2,
    "group.consumer.min.session.timeout.ms": SESSION_MS,
    "group.consumer.session.timeout.ms": SESSION_MS,
    // Or leaders would gather on whichever broker was spared, and most faults would miss them.
    "leader.imbalance.check.interval.seconds": 5,
  };
  return startProxiedCluster({ brokers: 3, properties });
}

/** One run, with a topic and a group of its own. Gives the checker's verdict. */
export async function runChaos(cluster: ProxiedCluster, options: ChaosOptions) {
  const directory = mkdtempSync(join(tmpdir(), "kafka-wire-chaos-"));
  const historyPath = options.historyPath ?? join(directory, "history.jsonl");
  writeFileSync(historyPath, "");
  const history = new History(historyPath);
  const admin = new Admin(cluster.bootstrapServers, { ...TIMEOUTS, transport: cluster.direct });
  try {
    await play(cluster, admin, history, { ...options, historyPath, entry: copyBuild(directory) });
    return check(history.read());
  } finally {
    admin.close();
    history.close();
    rmSync(directory, { recursive: true });
  }
}

/** Members start all through a run, and must all be the same code even if dist/ is built again meanwhile. */
function copyBuild(directory: string): string {
  cpSync(new URL("../../dist", import.meta.url), join(directory, "dist"), { recursive: true });
  writeFileSync(join(directory, "package.json"), '{ "type": "module" }');
  return pathToFileURL(join(directory, "dist/index.js")).href;
}

async function play(cluster: ProxiedCluster, admin: Admin, history: History, { mode, faults, seed, ...setup }) {
  const topic = await admin.createTopic({ partitions: PARTITIONS.length, replicationFactor: 3 });
  const groupId = uniqueName("chaos");
  await admin.coordinatorOf(groupId);
  const config = {
    ...TIMEOUTS,
    ...MODES[mode],
    "bootstrap.servers": cluster.bootstrapServers,
    "group.id": groupId,
    "auto.offset.reset": "earliest",
    // Nothing is ever deleted here, so a reset could only hide a bug.
    "auto.offset.reset.out.of.range": "none",
    "auto.commit.interval.ms": 1000,
    "max.poll.interval.ms": 5000,
    "value.deserializer": "string",
  };
  const members = new Members(history, { ...setup, topic, config });
  const stopWriter = startWriter(admin, history, topic, PARTITIONS);
  const stopWatching = watchOffsets(admin, history, groupId, topic, PARTITIONS);

  async function waitUntil(isDone: (events) => boolean) {
    const deadline = now() + PROGRESS_WITHIN_MS;
    while (!isDone(history.read()) && now() <= deadline) await delay(250);
  }
  try {
    for (const member of FIRST_MEMBERS) members.join(member);
    await waitUntil((events) => PARTITIONS.every((each) => events.some((event) => isWellUnderWay(event, each))));
    const plan = planFaults(seed, faults);
    do {
      await inflict(plan.splice(0, ROUND), cluster, members, history);
      history.add("calm", { partitions: PARTITIONS });
      await waitUntil((events) => recoveriesOf(events).at(-1) < Infinity);
    } while (plan.length > 0);
    await stopWriter();
    // A group that is stuck has had its time already.
    await waitUntil((events) => recoveriesOf(events).at(-1) === Infinity || unprocessed(events).length === 0);
  } finally {
    await stopWriter();
    await members.leaveAll();
    await stopWatching();
  }
}

function isWellUnderWay({ type, partition, offset }, wanted: number): boolean {
  return type === "processed" && partition === wanted && offset >= 20;
}

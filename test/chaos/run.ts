import { cpSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { AdminClient } from "../../src/index.ts";
import { type ProxiedCluster, startProxiedCluster } from "../../tools/kafka/proxied.ts";
import { Admin, silentLogger, uniqueName } from "../support/admin.ts";
import { check, PROGRESS_WITHIN_MS, recoveriesOf, unprocessed } from "./checker.ts";
import { inflict } from "./faults.ts";
import { History, now } from "./history.mjs";
import { type GROUPS, Members } from "./members.ts";
import { FIRST_MEMBERS, planFaults } from "./plan.ts";
import { Processes } from "./processes.ts";
import { committedOffsets, readDeadLetters, readLogs, startOffsets, watchOffsets } from "./witnesses.ts";

const PARTITIONS = [0, 1, 2, 3, 4, 5];
/** After this many faults the run waits for progress, so that rule is tested more than once. */
const ROUND = 25;
const SESSION_MS = 4000;
const LOCK_MS = 3000;
/** The most that Kafka allows. Faults use up deliveries, and a record that has none left is dropped by design. */
const DELIVERY_LIMIT = 25;
const START_WITHIN_MS = 60_000;

/** Kafka's defaults of 30 s and more would let no client recover from a silent connection in 15 s. */
const TIMEOUTS = {
  "request.timeout.ms": 2000,
  "socket.connection.setup.timeout.ms": 1000,
  "socket.connection.setup.timeout.max.ms": 2000,
};
/** Each is shorter than the longest faults, so that sends, calls and transactions do run out of time. */
const PRODUCER = { "delivery.timeout.ms": 5000, "max.block.ms": 4000, "transaction.timeout.ms": 5000 };
const CLASSIC = { "session.timeout.ms": SESSION_MS, "heartbeat.interval.ms": 500 };
export const MODES = {
  eager: { ...CLASSIC, "partition.assignment.strategy": "range" },
  cooperative: { ...CLASSIC, "partition.assignment.strategy": "cooperative-sticky" },
  "kip-848": { "group.protocol": "consumer" },
};

export interface ChaosOptions {
  mode: keyof typeof MODES;
  /** What the members of the first group are. By default, "plain". */
  group?: keyof typeof GROUPS;
  faults: number;
  seed: number;
  /** The rule for which a bug is planted. For services, it may be several, with commas between. */
  plant?: string;
  /** Where to keep the history. */
  historyPath?: string;
}

export function startChaosCluster(transactionVersion: 0 | 1 | 2): Promise<ProxiedCluster> {
  const properties = {
    "min.insync.replicas": 2,
    "group.consumer.min.session.timeout.ms": SESSION_MS,
    "group.consumer.session.timeout.ms": SESSION_MS,
    "group.share.min.session.timeout.ms": SESSION_MS,
    "group.share.session.timeout.ms": SESSION_MS,
    "group.share.record.lock.duration.ms": LOCK_MS,
    "group.share.max.delivery.count.limit": DELIVERY_LIMIT,
    "share.coordinator.state.topic.min.isr": 2,
    "transaction.state.log.min.isr": 2,
    "transaction.abort.timed.out.transaction.cleanup.interval.ms": 1000,
    // Or leaders would gather on whichever broker was spared, and most faults would miss them.
    "leader.imbalance.check.interval.seconds": 5,
  };
  return startProxiedCluster({ brokers: 3, properties, transactionVersion });
}

/** One run, with topics and groups of its own. Gives the checker's verdict. */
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

async function play(
  cluster: ProxiedCluster,
  admin: Admin,
  history: History,
  { mode, group = "plain", faults, seed, ...given },
) {
  const newTopic = () => admin.createTopic({ partitions: PARTITIONS.length, replicationFactor: 3 });
  const [topic, output, deadLetterTopic] = await Promise.all([
    newTopic(),
    newTopic(),
    group === "services" && newTopic(),
  ]);
  const groupId = uniqueName("chaos");
  await admin.coordinatorOf(groupId);
  const consumer = {
    ...MODES[mode],
    "group.id": groupId,
    "auto.offset.reset": "earliest",
    // Nothing is ever deleted here, so a reset could only hide a bug.
    "auto.offset.reset.out.of.range": "none",
    "auto.commit.interval.ms": 1000,
    "max.poll.interval.ms": 5000,
    "value.deserializer": "string",
  };
  const common = { ...TIMEOUTS, "bootstrap.servers": cluster.bootstrapServers };
  const setup = {
    ...given,
    topic,
    output,
    deadLetterTopic,
    partitions: PARTITIONS,
    common,
    consumer,
    producer: PRODUCER,
    lockMs: LOCK_MS,
  };
  const processes = new Processes(history, setup);
  const members = new Members(processes, group);
  const shareAdmin = new AdminClient({ ...common, transport: cluster.direct, logger: silentLogger });
  if (group === "workers") {
    const set = { "share.delivery.count.limit": DELIVERY_LIMIT };
    await shareAdmin.incrementalAlterConfigs([{ type: "group", name: groupId, set }]);
    const offsets = PARTITIONS.map((partition) => ({ topic, partition, startOffset: 0 }));
    await shareAdmin.alterShareGroupOffsets(groupId, offsets);
  }
  const stopWatching = watchOffsets(
    history,
    group === "workers" ? startOffsets(shareAdmin, groupId) : committedOffsets(admin, groupId, topic, PARTITIONS),
  );

  async function waitUntil(isDone: (events) => boolean, withinMs = PROGRESS_WITHIN_MS) {
    const deadline = now() + withinMs;
    while (!isDone(history.read()) && now() <= deadline) await delay(250);
  }
  try {
    processes.start("writer", "writer");
    for (const member of FIRST_MEMBERS) members.join(member);
    await waitUntil(isWellUnderWay, START_WITHIN_MS);
    const plan = planFaults(seed, faults);
    do {
      await inflict(plan.splice(0, ROUND), cluster, members, history);
      history.add("calm", { partitions: PARTITIONS });
      await waitUntil((events) => hasRecovered(events, "processed") && hasRecovered(events, "copied"));
    } while (plan.length > 0);
    await processes.leave("writer");
    // A group that is stuck has had its time already.
    await waitUntil((events) => !hasRecovered(events, "processed") || unprocessed(events).length === 0);
    await waitUntil(isAllCopied);
  } finally {
    await processes.leaveAll();
    await stopWatching();
    await shareAdmin.close();
  }
  await readLogs(cluster, admin, history, { input: topic, output }, PARTITIONS);
  if (deadLetterTopic) await readDeadLetters(cluster, admin, history, deadLetterTopic, PARTITIONS);
}

const hasRecovered = (events, done) => recoveriesOf(events, done).at(-1) < Infinity;
const lastOffset = (events, type: string, partition: number) =>
  events.findLast((event) => event.type === type && event.partition === partition)?.offset;

function isWellUnderWay(events): boolean {
  return ["processed", "copied"].every((type) => PARTITIONS.every((each) => lastOffset(events, type, each) >= 20));
}

function isAllCopied(events): boolean {
  return PARTITIONS.every((each) => lastOffset(events, "copied", each) >= lastOffset(events, "acknowledged", each));
}

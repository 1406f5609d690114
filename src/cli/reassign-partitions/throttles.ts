import { byTopic, nameOf, type TopicPartition } from "../../common/topic-partition.ts";
import type { AdminClient, PartitionReassignment } from "../../index.ts";
import { ascending, liveBrokers } from "../brokers.ts";
import { usageError } from "../flags.ts";
import { outcomesOf } from "../outcomes.ts";
import type { Placement } from "../partitions.ts";
import type { Report } from "../report.ts";
import { beforeMoves, type Plan } from "./plan.ts";

const LEADER_RATE = "leader.replication.throttled.rate";
const FOLLOWER_RATE = "follower.replication.throttled.rate";
const LOG_DIR_RATE = "replica.alter.log.dirs.io.max.bytes.per.second";
const LEADERS = "leader.replication.throttled.replicas";
const FOLLOWERS = "follower.replication.throttled.replicas";

interface Copy extends TopicPartition {
  readonly sources: number[];
  readonly destinations: number[];
}

const broker = (id: number) => ({ type: "broker", name: String(id) }) as const;

/** Undefined for no throttle, which Kafka's tool also writes as -1. */
export function parseRate(flag: string, text = "-1"): string | undefined {
  if (text === "-1") return undefined;
  if (/^\+?[1-9]\d{0,17}$/.test(text)) return String(BigInt(text));
  throw usageError(`${flag} takes bytes a second, in digits alone and above 0, such as 50000000.`);
}

/** Who copies from whom. A topic has one list of throttled replicas, so what is already moving must stay in it. */
export function copiesOf(running: PartitionReassignment[], current: Placement[], proposed: Placement[]): Copy[] {
  const sources = new Map(beforeMoves([...current, ...running], running).map((each) => [nameOf(each), each.replicas]));
  const targets = new Map([...running, ...proposed].map((each) => [nameOf(each), each]));
  return [...targets].map(([name, { topic, partition, replicas }]) => {
    const from = sources.get(name) ?? [];
    return { topic, partition, sources: from, destinations: replicas.filter((id) => !from.includes(id)) };
  });
}

export async function throttleCopies(admin: AdminClient, copies: Copy[], rate: string, report: Report): Promise<void> {
  const topics = byTopic(copies).map(([name, ofTopic]) => {
    const list = (side: "sources" | "destinations") =>
      ofTopic.flatMap((copy) => copy[side].map((id) => `${copy.partition}:${id}`)).sort();
    const set = { [LEADERS]: list("sources").join(), [FOLLOWERS]: list("destinations").join() };
    return { type: "topic", name, set } as const;
  });
  // Moving replicas off a dead broker is common, and that broker cannot be configured.
  const involved = new Set(copies.flatMap(({ sources, destinations }) => [...sources, ...destinations]));
  const brokers = (await liveBrokers(admin)).filter(({ id }) => involved.has(id));
  const set = { [LEADER_RATE]: rate, [FOLLOWER_RATE]: rate };
  await admin.incrementalAlterConfigs([...topics, ...brokers.map(({ id }) => ({ ...broker(id), set }))]);
  await report.notice(`The inter-broker throttle limit was set to ${rate} B/s`);
}

export async function throttleMoves(admin: AdminClient, { moves }: Plan, rate: string, report: Report): Promise<void> {
  const ids = ascending(moves.map(({ brokerId }) => brokerId));
  await admin.incrementalAlterConfigs(ids.map((id) => ({ ...broker(id), set: { [LOG_DIR_RATE]: rate } })));
  await report.notice(`The replica-alter-dir throttle limit was set to ${rate} B/s`);
}

export async function clearThrottles(admin: AdminClient, { placements }: Plan, report: Report): Promise<void> {
  const ids = (await liveBrokers(admin)).map(({ id }) => id);
  const topics = byTopic(placements).map(([topic]) => topic);
  await report.notice(
    `Clearing broker-level throttles on broker${ids.length === 1 ? "" : "s"} ${ids}`,
    `Clearing topic-level throttles on topic${topics.length === 1 ? "" : "s"} ${topics}`,
  );
  const changes = [
    ...ids.map((id) => ({ ...broker(id), delete: [LEADER_RATE, FOLLOWER_RATE, LOG_DIR_RATE] })),
    ...topics.map((name) => ({ type: "topic", name, delete: [LEADERS, FOLLOWERS] }) as const),
  ];
  report.successes(await outcomesOf(admin.incrementalAlterConfigs(changes)));
  const down = ascending(placements.flatMap(({ replicas }) => replicas)).filter((id) => !ids.includes(id));
  for (const id of down) report.fail(`Broker ${id} is not up, so it keeps any throttle. Run --verify when it is back.`);
}

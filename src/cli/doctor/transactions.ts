import { throwIfError } from "../../cluster/broker-error.ts";
import { LATEST } from "../../cluster/list-offsets.ts";
import { counted } from "../../common/text.ts";
import { byTopic, flatten, groupBy, nameOf, namesOf, type TopicPartition } from "../../common/topic-partition.ts";
import type { Node } from "../../network/node.ts";
import type { ResponseOf } from "../../protocol/api.ts";
import { DescribeProducers } from "../../protocol/apis/describe-producers.ts";
import { DescribeTransactions } from "../../protocol/apis/describe-transactions.ts";
import { ListOffsets } from "../../protocol/apis/list-offsets.ts";
import { ListTransactions } from "../../protocol/apis/list-transactions.ts";
import { errorCodes } from "../../protocol/error-codes.ts";
import { type ClusterContext, reachableNodes } from "./context.ts";
import { ok, problem, type Verdict, warning } from "./finding.ts";
import { loadTopics } from "./partitions.ts";

/** Most transactions end within this time, and are not worth a finding. */
const WATCH_MS = 1000;
/** The default of `transaction.max.timeout.ms`. Healthy jobs keep a transaction open for minutes, as Flink's do. */
const MAX_TIMEOUT_MS = 900_000;
/** A coordinator looks for transactions that have timed out every 10 s by default. */
const ABORT_GRACE_MS = 60_000;
const ISOLATION_LEVEL_SINCE = 2;

interface Led extends TopicPartition {
  readonly leader: Node;
}

interface Blocked extends Led {
  /** The last stable offset, where the oldest open transaction starts. */
  readonly stable: bigint;
  readonly end: bigint;
}

/** Finds partitions in which `read_committed` consumers wait: in the topics that are named, or else in all. */
export async function checkTransactions(context: ClusterContext): Promise<Verdict[]> {
  if ((context.bootstrap.versions.maxVersion(ListOffsets) ?? 0) < ISOLATION_LEVEL_SINCE) return [];
  const nodes = new Map(reachableNodes(context).map((node) => [node.id, node]));
  // Not by name: before Kafka 2.8, that would create an internal topic.
  const led = (await loadTopics(context, null)).flatMap(({ name: topic, partitions }) =>
    partitions.flatMap(({ partitionIndex: partition, leaderId }) => {
      const leader = nodes.get(leaderId);
      const isWanted = topic !== null && (context.topics.length === 0 || context.topics.includes(topic));
      return leader && isWanted ? { topic, partition, leader } : [];
    }),
  );
  if (led.length === 0) return [];

  const first = await blockedAmong(context, led);
  if (first.length > 0) await new Promise<void>((resolve) => context.cluster.context.clock.after(WATCH_MS, resolve));
  const writers = await writersOf(context, first);
  const owners = await ownersOf(context, [...new Set([...writers.values()].map((each) => each.producerId))]);
  // This look comes last, so that a transaction that has just ended is not taken for one with no owner.
  const starts = new Map(first.map((each) => [nameOf(each), each.stable]));
  const blocked = (await blockedAmong(context, first)).filter((each) => each.stable === starts.get(nameOf(each)));
  if (blocked.length === 0) return [ok(`No open transaction blocks the ${counted(led.length, "partition")} checked.`)];

  const ownerOf = (each: Blocked) => owners.get(`${nameOf(each)} ${writers.get(nameOf(each))?.producerId}`);
  const now = context.cluster.context.clock.wallTime();
  // With no topic named, the transaction may be anybody's, and must not fail the script that runs this.
  const verdictOf = (isStuck: boolean) => (isStuck && context.topics.length > 0 ? problem : warning);
  return [...groupBy(blocked, ownerOf)].flatMap(([owner, partitions]) => {
    if (!owner) return partitions.map((each) => judgeUnowned(each, writers.get(nameOf(each)), now, verdictOf));
    const openMs = Math.max(WATCH_MS, now - Number(owner.transactionStartTimeMs));
    return verdictOf(openMs > owner.transactionTimeoutMs + ABORT_GRACE_MS)(
      `The transaction of "${owner.transactionalId}" has been open for ${seconds(openMs)}. ${effectOf(partitions)}`,
      `Have its producer commit or abort. It times out ${seconds(owner.transactionTimeoutMs)} after its start; ` +
        "kafka-wire transactions forceTerminateTransaction aborts it now.",
    );
  });
}

const seconds = (ms: number) => `${Math.round(ms / 1000)} s`;

function effectOf(partitions: Blocked[]): string {
  const [{ stable, end }] = partitions as [Blocked];
  const where = partitions.length === 1 ? ` at offset ${stable}, while the log ends at ${end}` : "";
  return `It blocks read_committed consumers of ${namesOf(partitions)}${where}.`;
}

function judgeUnowned(
  blocked: Blocked,
  writer: { producerId: bigint; lastTimestamp: bigint } | undefined,
  now: number,
  verdictOf: (isStuck: boolean) => typeof problem,
) {
  const { topic, partition, stable } = blocked;
  if (!writer) {
    return warning(
      `A transaction is open. ${effectOf([blocked])}`,
      "If that lasts, look for a producer that neither commits nor aborts. Naming it needs Kafka 3.0, and Read on the topic.",
    );
  }
  // ACLs may hide the transactional id, so a transaction with no owner is not certain to hang.
  const idleMs = Math.max(0, now - Number(writer.lastTimestamp));
  return verdictOf(idleMs > MAX_TIMEOUT_MS)(
    `A transaction of producer ${writer.producerId} may be hanging: it last wrote ${seconds(idleMs)} ago, and no ` +
      `coordinator shows it to this client. ${effectOf([blocked])}`,
    `As a user that may describe every transactional id, run kafka-wire transactions abort --topic ${topic} ` +
      `--partition ${partition} --start-offset ${stable}. It refuses a transaction that is not hanging.`,
  );
}

async function askLeaders<Item extends Led, Answer>(
  partitions: Item[],
  ask: (leader: Node, topics: [string, Item[]][]) => Promise<Answer[]>,
): Promise<Answer[]> {
  const groups = [...groupBy(partitions, ({ leader }) => leader)];
  return (await Promise.all(groups.map(([leader, led]) => ask(leader, byTopic(led))))).flat();
}

async function blockedAmong({ cluster, timeoutMs }: ClusterContext, partitions: Led[]): Promise<Blocked[]> {
  const latest = async (isolationLevel: number) => {
    const offsets = await askLeaders(partitions, async (leader, led) => {
      const topics = led.map(([name, each]) => ({
        name,
        partitions: each.map(({ partition }) => ({ partitionIndex: partition, timestamp: LATEST })),
      }));
      const answer = await cluster.network.send(leader, ListOffsets, {
        replicaId: -1,
        isolationLevel,
        topics,
        timeoutMs,
      });
      return answer.topics.flatMap(({ name, partitions }) =>
        partitions
          .filter(({ errorCode }) => errorCode === errorCodes.NONE)
          .map(({ partitionIndex, offset }) => [nameOf({ topic: name, partition: partitionIndex }), offset] as const),
      );
    });
    return new Map(offsets);
  };
  // The ends come first, so that a record written in between does not look like a gap.
  const [ends, stables] = [await latest(0), await latest(1)];
  return partitions.flatMap((each) => {
    const [stable, end] = [stables.get(nameOf(each)), ends.get(nameOf(each))];
    return stable !== undefined && end !== undefined && stable < end ? { ...each, stable, end } : [];
  });
}

/** By partition name, the producer whose transaction blocks it, where the leader tells. */
async function writersOf({ cluster, bootstrap }: ClusterContext, blocked: Blocked[]) {
  const canAsk = bootstrap.versions.maxVersion(DescribeProducers) !== undefined;
  const starts = new Map(blocked.map((each) => [nameOf(each), each.stable]));
  const writers = await askLeaders(canAsk ? blocked : [], async (leader, led) => {
    const topics = led.map(([name, each]) => ({ name, partitionIndexes: each.map(({ partition }) => partition) }));
    const answer = await cluster.network.send(leader, DescribeProducers, { topics });
    return answer.topics.flatMap(({ name: topic, partitions }) =>
      partitions.flatMap(({ partitionIndex: partition, activeProducers }) => {
        const name = nameOf({ topic, partition });
        // The start is below the last stable offset if the log's start has been moved past it.
        const writer = activeProducers.find(
          ({ currentTxnStartOffset: start }) => start >= 0n && start <= (starts.get(name) as bigint),
        );
        return writer ? [[name, writer] as const] : [];
      }),
    );
  });
  return new Map(writers);
}

/** The transactions of these producers, by the name of each partition in them and the producer's id. */
async function ownersOf(context: ClusterContext, producerIdFilters: bigint[]) {
  const { network } = context.cluster;
  const described = (producerIdFilters.length > 0 ? reachableNodes(context) : []).map(async (node) => {
    const listed = await network.send(node, ListTransactions, { stateFilters: [], producerIdFilters });
    throwIfError(listed.errorCode, { what: ListTransactions.name, node });
    const transactionalIds = listed.transactionStates.map(({ transactionalId }) => transactionalId);
    return (await network.send(node, DescribeTransactions, { transactionalIds })).transactionStates;
  });
  return new Map<string, ResponseOf<typeof DescribeTransactions>["transactionStates"][number]>(
    (await Promise.all(described))
      .flat()
      .flatMap((owner) => flatten(owner.topics).map((each) => [`${nameOf(each)} ${owner.producerId}`, owner] as const)),
  );
}

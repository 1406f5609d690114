import { hasCode } from "../../common/errors.ts";
import { nameOf, type TopicPartition, toTopicPartition } from "../../common/topic-partition.ts";
import { type AdminClient, KafkaError, type ProducerState } from "../../index.ts";
import { liveBrokers } from "../brokers.ts";
import { atMostOne, exactlyOne, required } from "../flag-rules.ts";
import { parseInt32, usageError } from "../flags.ts";
import { outcomesOf } from "../outcomes.ts";
import { partitionOf, placementsOf, placementsOfTopics } from "../partitions.ts";
import type { Report } from "../report.ts";
import { tabbedTable } from "../table.ts";
import type { Flags } from "./flags.ts";

const MINUTE_MS = 60_000;

type Writer = TopicPartition & { readonly producerId: bigint };
const keyOf = (writer: Writer) => `${nameOf(writer)} ${writer.producerId}`;

/** A transaction hangs if it is open in a partition, and no coordinator knows of that (KIP-664). */
export async function findHanging(admin: AdminClient, flags: Flags, report: Report): Promise<void> {
  const idleMinutes = parseInt32("--max-transaction-timeout", flags["max-transaction-timeout"] ?? "15", 0);
  const brokerId = flags["broker-id"] === undefined ? undefined : parseInt32("--broker-id", flags["broker-id"], 0);
  const openIn = async (partitions: TopicPartition[]) => {
    const distinct = [...new Map(partitions.map((each) => [nameOf(each), toTopicPartition(each)])).values()];
    return report
      .successes(await outcomesOf(admin.describeProducers(distinct, { brokerId })))
      .flatMap(({ activeProducers, ...partition }) => activeProducers.map((state) => ({ ...partition, ...state })))
      .filter((each) => each.currentTransactionStartOffset !== null);
  };

  const open = await openIn(await partitionsToSearch(admin, flags, brokerId));
  const idle = open.filter(({ lastTimestamp }) => Date.now() - lastTimestamp > idleMinutes * MINUTE_MS);
  const owners = await transactionalIdsOf(admin, idle);
  const unowned = idle.filter((each) => !owners.has(keyOf(each)));
  // A transaction that ended between those two looks has no owner either, so look again.
  const starts = new Map(unowned.map((each) => [keyOf(each), each.currentTransactionStartOffset]));
  const rows = (await openIn(unowned))
    .filter((each) => starts.get(keyOf(each)) === each.currentTransactionStartOffset)
    .map((each) => ({ ...each, durationMs: Date.now() - each.lastTimestamp }));

  await report.print(rows, () =>
    tabbedTable(
      [
        ["Topic", (row) => row.topic],
        ["Partition", (row) => row.partition],
        ["ProducerId", (row) => row.producerId],
        ["ProducerEpoch", (row) => row.producerEpoch],
        ["CoordinatorEpoch", (row) => row.coordinatorEpoch ?? -1],
        ["StartOffset", (row) => row.currentTransactionStartOffset],
        ["LastTimestamp", (row) => row.lastTimestamp],
        ["Duration(min)", (row) => Math.trunc(row.durationMs / MINUTE_MS)],
      ],
      rows,
    ),
  );
}

async function partitionsToSearch(admin: AdminClient, flags: Flags, brokerId: number | undefined) {
  const one = flags.partition === undefined ? undefined : partitionOf(flags, "--partition");
  if (brokerId !== undefined) await liveBrokers(admin, [brokerId]);
  if (one) return placementsOf(admin, [one]);
  const all = async () => (await admin.listTopics({ listInternal: true })).map(({ name }) => name);
  const placements = await (flags.topic === undefined
    ? placementsOfTopics(admin, await all(), "skip")
    : placementsOfTopics(admin, [flags.topic]));
  return placements.filter(({ replicas }) => brokerId === undefined || replicas.includes(brokerId));
}

/** By `keyOf`, the id of each transaction that its coordinator knows to include the partition. */
async function transactionalIdsOf(admin: AdminClient, writers: readonly Writer[]): Promise<Map<string, string>> {
  if (writers.length === 0) return new Map();
  const listed = await admin.listTransactions({ producerIds: writers.map(({ producerId }) => producerId) });
  const outcomes = await outcomesOf(admin.describeTransactions(listed.map((each) => each.transactionalId)));
  return new Map(
    outcomes.flatMap((outcome) => {
      if (hasCode(outcome, "TRANSACTIONAL_ID_NOT_FOUND")) return [];
      if (outcome instanceof KafkaError) throw outcome;
      const { partitions, producerId, transactionalId } = outcome;
      return partitions.map((partition) => [keyOf({ ...partition, producerId }), transactionalId] as const);
    }),
  );
}

export async function abort(admin: AdminClient, flags: Flags, report: Report): Promise<void> {
  const partition = partitionOf(flags, "abort");
  const { producerId, producerEpoch, coordinatorEpoch } = await producerToAbort(admin, flags, partition);
  const spec = { ...partition, producerId, producerEpoch, coordinatorEpoch };
  if (!flags.force) await refuseIfLive(admin, spec);
  await admin.abortTransaction(spec);
  await report.print([{ ...spec, aborted: true }]);
}

async function producerToAbort(
  admin: AdminClient,
  flags: Flags,
  partition: TopicPartition,
): Promise<Pick<ProducerState, "producerId" | "producerEpoch" | "coordinatorEpoch">> {
  const by = exactlyOne(flags, ["start-offset", "producer-id"], "abort needs one of");
  const text = required(flags, by, "abort");
  if (!/^\d{1,19}$/.test(text)) throw usageError(`--${by} takes a whole number, 0 or more.`);
  if (by === "producer-id") {
    const epoch = (name: "producer-epoch" | "coordinator-epoch", least: number) =>
      parseInt32(`--${name}`, required(flags, name, "--producer-id"), least);
    // find-hanging prints -1 where no coordinator has written to the partition.
    const coordinatorEpoch = Math.max(0, epoch("coordinator-epoch", -1));
    return { producerId: BigInt(text), producerEpoch: epoch("producer-epoch", 0), coordinatorEpoch };
  }
  for (const epoch of ["producer-epoch", "coordinator-epoch"] as const) atMostOne(flags, [by, epoch]);
  await placementsOf(admin, [partition]);
  const producers = (await admin.describeProducers([partition])).flatMap((each) => each.activeProducers);
  const found = producers.find((each) => each.currentTransactionStartOffset === BigInt(text));
  if (found) return found;
  const starts = producers.flatMap((each) => each.currentTransactionStartOffset ?? []);
  throw usageError(
    `Could not find any open transactions starting at offset ${text} on partition ${nameOf(partition)}. ` +
      (starts.length > 0 ? `Those that are open start at ${starts.join(", ")}.` : "None is open there."),
  );
}

/** An abort marker bypasses the coordinator. The producer could still commit, and never learn that it lost records. */
async function refuseIfLive(admin: AdminClient, writer: Writer): Promise<void> {
  const owners = await transactionalIdsOf(admin, [writer]).catch((error: unknown) => {
    // Before Kafka 3.0, coordinators cannot be asked.
    if (hasCode(error, "UNSUPPORTED_VERSION")) return undefined;
    throw error;
  });
  const id = owners?.get(keyOf(writer));
  if (id === undefined) return;
  throw usageError(
    `That transaction is not hanging: its coordinator knows it as "${id}". If it were aborted in ${nameOf(writer)} ` +
      "alone, its producer could still commit the rest. End all of it with forceTerminateTransaction, or add --force.",
  );
}

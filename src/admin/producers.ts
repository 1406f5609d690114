import { checkPartition, checkPartitions, invalidArgument } from "../cluster/arguments.ts";
import type { CallOptions, IfWanted } from "../cluster/calls.ts";
import type { Cluster } from "../cluster/cluster.ts";
import { indexAnswers } from "../cluster/each.ts";
import { askBrokers } from "../cluster/routing/brokers.ts";
import { askLeaders } from "../cluster/routing/leaders.ts";
import { INT16_MAX } from "../common/config/settings.ts";
import { checkFields } from "../common/fields.ts";
import { withJson } from "../common/json.ts";
import { allResults } from "../common/results.ts";
import { nameOf, type TopicPartition } from "../common/topic-partition.ts";
import type { Node } from "../network/node.ts";
import type { ResponseOf } from "../protocol/api.ts";
import { DescribeProducers } from "../protocol/apis/describe-producers.ts";
import { WriteTxnMarkers } from "../protocol/apis/write-txn-markers.ts";
import { checkBrokerId, checkInteger } from "./arguments.ts";
import { answersOf, callLeaders, nest } from "./partitions.ts";
import { type FinalErrors, throwIfError } from "./response-errors.ts";

export interface ProducerState {
  readonly producerId: bigint;
  readonly producerEpoch: number;
  /** -1 if it has written no record in this epoch. */
  readonly lastSequence: number;
  readonly lastTimestamp: number;
  /** That of the last coordinator to end one of its transactions here. Null if none has. */
  readonly coordinatorEpoch: number | null;
  /** Null if it has no open transaction in this partition. */
  readonly currentTransactionStartOffset: bigint | null;
}

export interface PartitionProducers extends TopicPartition {
  readonly activeProducers: ProducerState[];
}

export interface DescribeProducersOptions extends CallOptions {
  /** Asks the replica on this broker, and not the leader. */
  brokerId?: number;
}

/** A partition, and one of the producers that `describeProducers` gives for it. */
export interface AbortTransactionSpec extends TopicPartition {
  readonly producerId: bigint | number;
  readonly producerEpoch: number;
  readonly coordinatorEpoch: number | null;
}

type Answer = ResponseOf<typeof DescribeProducers>["topics"][number]["partitions"][number] & TopicPartition;

const NO_REPLICA: FinalErrors = { NOT_LEADER_OR_FOLLOWER: "That broker has no replica of the partition." };
const STALE_SPEC = "Take the epochs from describeProducers: the producer or its coordinator has moved on.";
const ABORT_ERRORS: FinalErrors = { INVALID_PRODUCER_EPOCH: STALE_SPEC, TRANSACTION_COORDINATOR_FENCED: STALE_SPEC };

export function checkProducerId(id: bigint | number, what: string): bigint {
  const exact = typeof id === "bigint" || Number.isSafeInteger(id) ? BigInt(id) : -1n;
  if (exact >= 0n && exact < 2n ** 63n) return exact;
  throw invalidArgument(`${what} must be a bigint or a safe integer, from 0 to 2^63 - 1.`);
}

export function describeProducers(
  cluster: Cluster,
  partitions: readonly TopicPartition[],
  options: DescribeProducersOptions,
): Promise<PartitionProducers[]> {
  const items = checkPartitions(partitions);
  const what = "Describing producers";
  const send = (node: Node, batch: TopicPartition[]) => {
    const topics = nest(batch).map(({ topic, partitions }) => ({ name: topic, partitionIndexes: partitions }));
    return cluster.network
      .send(node, DescribeProducers, { topics })
      .compose((response) => response.topics.flatMap(({ name, partitions }) => answersOf(name, partitions)));
  };
  if (options.brokerId === undefined) {
    return callLeaders(cluster, what, items, options, (pending) =>
      askLeaders(cluster.metadata, DescribeProducers.name, pending, send).map((answer) =>
        answer.compose(readProducers),
      ),
    );
  }

  const brokerId = checkBrokerId(options.brokerId);
  const askReplica = (node: Node, batch: TopicPartition[]) => {
    const operation = { what: DescribeProducers.name, node };
    const answers = send(node, batch).compose((each) => indexAnswers(each, nameOf, operation));
    return batch.map((partition) =>
      answers.compose((answerFor) => {
        const answer = answerFor(nameOf(partition));
        throwIfError(answer, { ...operation, ...partition }, NO_REPLICA);
        return readProducers(answer);
      }),
    );
  };
  const attempt = (pending: TopicPartition[]) =>
    askBrokers(cluster, "its replicas", pending, () => brokerId, askReplica);
  return allResults(cluster.calls.runEach({ ...options, what, items, attempt }));
}

function readProducers({ topic, partition, activeProducers }: Answer): PartitionProducers {
  const states = activeProducers.map((producer) =>
    withJson({
      producerId: producer.producerId,
      producerEpoch: producer.producerEpoch,
      lastSequence: producer.lastSequence,
      lastTimestamp: Number(producer.lastTimestamp),
      coordinatorEpoch: producer.coordinatorEpoch < 0 ? null : producer.coordinatorEpoch,
      currentTransactionStartOffset: producer.currentTxnStartOffset < 0n ? null : producer.currentTxnStartOffset,
    }),
  );
  return { topic, partition, activeProducers: states };
}

/** Writes the abort marker that a coordinator should have written (KIP-664). */
export async function abortTransaction(
  cluster: Cluster,
  spec: AbortTransactionSpec,
  options: CallOptions,
): Promise<void> {
  checkFields(
    spec,
    ["topic", "partition", "producerId", "producerEpoch", "coordinatorEpoch"],
    "A transaction to abort",
    ["activeProducers", "lastSequence", "lastTimestamp", "currentTransactionStartOffset"],
  );
  const { topic, partition } = checkPartition(spec);
  const marker = {
    producerId: checkProducerId(spec.producerId, "producerId"),
    producerEpoch: checkInteger(spec.producerEpoch, "producerEpoch", 0, INT16_MAX),
    // The lowest epoch, so that the marker fences no coordinator.
    coordinatorEpoch: spec.coordinatorEpoch === null ? 0 : checkInteger(spec.coordinatorEpoch, "coordinatorEpoch", -1),
    transactionResult: false,
    topics: [{ name: topic, partitionIndexes: [partition] }],
  };
  const send = (node: Node, ifWanted: IfWanted) =>
    cluster.network
      // The response waits for the replicas, and lookups must not queue behind it.
      .send(node, WriteTxnMarkers, () => ifWanted({ markers: [marker] }), { connection: "markers" })
      .compose(({ markers }) => {
        const answers = markers.flatMap(({ topics }) =>
          topics.flatMap(({ name, partitions }) => answersOf(name, partitions)),
        );
        const operation = { what: WriteTxnMarkers.name, node, topic, partition };
        for (const answer of answers) throwIfError(answer, operation, ABORT_ERRORS);
        return answers;
      });
  await callLeaders(cluster, "Aborting a transaction", [{ topic, partition }], options, (pending, ifWanted) =>
    askLeaders(cluster.metadata, WriteTxnMarkers.name, pending, (leader) => send(leader, ifWanted)),
  );
}

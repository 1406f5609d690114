import { checkArray } from "../cluster/arguments.ts";
import type { CallOptions, IfWanted } from "../cluster/calls.ts";
import type { Cluster } from "../cluster/cluster.ts";
import { indexAnswers } from "../cluster/each.ts";
import { listOnEveryBroker } from "../cluster/routing/brokers.ts";
import { askCoordinators } from "../cluster/routing/find-coordinators.ts";
import { withJson } from "../common/json.ts";
import { allResults } from "../common/results.ts";
import { flatten, type TopicPartition } from "../common/topic-partition.ts";
import type { Node } from "../network/node.ts";
import type { RequestFuture } from "../network/request-future.ts";
import { DescribeTransactions } from "../protocol/apis/describe-transactions.ts";
import { InitProducerId } from "../protocol/apis/init-producer-id.ts";
import { ListTransactions } from "../protocol/apis/list-transactions.ts";
import { checkDistinct, checkDuration, checkNonEmpty, checkOneOf } from "./arguments.ts";
import { byName } from "./partitions.ts";
import { checkProducerId } from "./producers.ts";
import { throwIfError } from "./response-errors.ts";

const STATES = [
  "Empty",
  "Ongoing",
  "PrepareCommit",
  "PrepareAbort",
  "CompleteCommit",
  "CompleteAbort",
  "PrepareEpochFence",
  "Dead",
] as const;

export type TransactionState = (typeof STATES)[number];

export interface TransactionListing {
  readonly transactionalId: string;
  readonly producerId: bigint;
  readonly state: TransactionState;
  readonly coordinator: Node;
}

export interface TransactionDescription extends TransactionListing {
  readonly producerEpoch: number;
  readonly transactionTimeoutMs: number;
  /** When the latest transaction began. Null if there has been none. */
  readonly transactionStartTimeMs: number | null;
  /** The partitions in the open transaction. */
  readonly partitions: TopicPartition[];
}

export interface ListTransactionsOptions extends CallOptions {
  states?: readonly TransactionState[];
  producerIds?: readonly (bigint | number)[];
  /** Only those whose latest transaction began longer ago than this. Needs Kafka 3.8. */
  minDurationMs?: number;
  /** A regular expression in RE2's syntax, which the whole id must match. Needs Kafka 4.1. */
  transactionalIdPattern?: string;
}

export interface FencedProducer {
  readonly transactionalId: string;
  /** The id and epoch that the coordinator now expects, which no producer has. */
  readonly producerId: bigint;
  readonly producerEpoch: number;
}

export function listTransactions(
  cluster: Cluster,
  options: ListTransactionsOptions,
): RequestFuture<TransactionListing[]> {
  const { states = [], producerIds = [], minDurationMs, transactionalIdPattern: pattern } = options;
  const body = {
    stateFilters: checkArray(states, "states").map((state) => checkOneOf(state, "A state", STATES)),
    producerIdFilters: checkArray(producerIds, "producer ids").map((id) => checkProducerId(id, "Each of producerIds")),
    durationFilter: minDurationMs === undefined ? -1n : checkDuration(minDurationMs, "minDurationMs"),
    transactionalIdPattern: pattern === undefined ? null : checkNonEmpty(pattern, "transactionalIdPattern"),
  };
  const send = (node: Node) =>
    cluster.network.send(node, ListTransactions, body).compose((response) => {
      throwIfError(response, { what: ListTransactions.name, node });
      return response.transactionStates.map(({ transactionalId, producerId, transactionState }) =>
        withJson({
          transactionalId,
          producerId,
          state: transactionState as TransactionState,
          coordinator: { ...node },
        }),
      );
    });
  const attempt = () => listOnEveryBroker(cluster, send, ({ transactionalId }) => transactionalId);
  return cluster.calls.run({ ...options, what: "Listing transactions", attempt });
}

export function describeTransactions(
  cluster: Cluster,
  transactionalIds: readonly string[],
  options: CallOptions,
): Promise<TransactionDescription[]> {
  const items = checkIds(transactionalIds);
  const what = DescribeTransactions.name;
  const send = (node: Node, ids: string[]) => {
    const answers = cluster.network
      .send(node, DescribeTransactions, { transactionalIds: [...new Set(ids)] })
      .compose(({ transactionStates }) =>
        indexAnswers(transactionStates, (each) => each.transactionalId, { what, node }),
      );
    return ids.map((transactionalId) =>
      answers.compose((answerFor) => {
        const answer = answerFor(transactionalId);
        throwIfError(answer, { what: `${what} for ${describe(transactionalId)}`, node });
        return withJson({
          transactionalId,
          producerId: answer.producerId,
          producerEpoch: answer.producerEpoch,
          state: answer.transactionState as TransactionState,
          coordinator: { ...node },
          transactionTimeoutMs: answer.transactionTimeoutMs,
          transactionStartTimeMs: answer.transactionStartTimeMs < 0n ? null : Number(answer.transactionStartTimeMs),
          partitions: flatten(answer.topics).sort(byName),
        });
      }),
    );
  };
  const attempt = (pending: string[]) => askCoordinators(cluster, pending, send, "transactional id");
  return allResults(cluster.calls.runEach({ ...options, what: "Describing transactions", items, attempt }));
}

/** Starts as a new producer would. The coordinator answers CONCURRENT_TRANSACTIONS until it has aborted what was open. */
export function fenceProducers(
  cluster: Cluster,
  transactionalIds: readonly string[],
  options: CallOptions,
): Promise<FencedProducer[]> {
  const items = checkDistinct(checkIds(transactionalIds), describe);
  // No transaction will begin. The coordinator gives itself this long to write the new epoch.
  const transactionTimeoutMs = cluster.context.settings["request.timeout.ms"];
  const send = (node: Node, transactionalId: string, ifWanted: IfWanted) =>
    cluster.network
      .send(node, InitProducerId, () => ifWanted({ transactionalId, transactionTimeoutMs }), {
        connection: "coordinator",
      })
      .compose((response) => {
        throwIfError(response, { what: `${InitProducerId.name} for ${describe(transactionalId)}`, node });
        return withJson({ transactionalId, producerId: response.producerId, producerEpoch: response.producerEpoch });
      });
  const attempt = (pending: string[], ifWanted: IfWanted) =>
    askCoordinators(cluster, pending, (node, ids) => ids.map((id) => send(node, id, ifWanted)), "transactional id");
  return allResults(cluster.calls.runEach({ ...options, what: "Fencing producers", items, attempt }));
}

function checkIds(transactionalIds: readonly string[]): string[] {
  return checkArray(transactionalIds, "transactional ids").map((id) => checkNonEmpty(id, "A transactional id"));
}

function describe(transactionalId: string): string {
  return `transactional id "${transactionalId}"`;
}

import type { ExplicitOffset } from "../../cluster/arguments.ts";
import { brokerError, type Operation, throwIfError } from "../../cluster/broker-error.ts";
import type { IfWanted } from "../../cluster/calls.ts";
import { toCommitPartition } from "../../cluster/committed-offsets.ts";
import { Coordinator, type GroupMetadata } from "../../cluster/routing/coordinator.ts";
import { KafkaError } from "../../common/errors.ts";
import { byTopic, type TopicPartition } from "../../common/topic-partition.ts";
import type { RequestFuture } from "../../network/request-future.ts";
import type { Silence } from "../../network/silence.ts";
import { CLIENT_SOFTWARE, OPENING_VERSION } from "../../network/versions.ts";
import { AddOffsetsToTxn } from "../../protocol/apis/add-offsets-to-txn.ts";
import { AddPartitionsToTxn } from "../../protocol/apis/add-partitions-to-txn.ts";
import { ApiVersions } from "../../protocol/apis/api-versions.ts";
import { EndTxn } from "../../protocol/apis/end-txn.ts";
import { InitProducerId } from "../../protocol/apis/init-producer-id.ts";
import { TxnOffsetCommit } from "../../protocol/apis/txn-offset-commit.ts";
import { errorCodes } from "../../protocol/error-codes.ts";
import type { ProducerIdentity } from "../../protocol/records/batch-writer.ts";
import type { ProducerCluster } from "../config.ts";

/**
 * The version of a request is how a producer opts in to KIP-890, under which the brokers add partitions to the
 * transaction themselves, and every transaction has an epoch of its own.
 */
export const TRANSACTION_VERSIONS = {
  1: { produce: 11, endTxn: 4, txnOffsetCommit: 4 },
  // TxnOffsetCommit 6 needs topic ids, which a producer does not have for the topics that a consumer has read.
  2: { produce: Infinity, endTxn: Infinity, txnOffsetCommit: 5 },
};
export type TransactionVersion = keyof typeof TRANSACTION_VERSIONS;

/** Later versions are for brokers. */
const LAST_CLIENT_ADD_PARTITIONS = 3;
const EPOCH_BUMP_SINCE = 3;
const FENCES_MEMBERS_SINCE = 3;

/** One try at each request of a transaction. */
export class TransactionRequests {
  readonly #cluster: ProducerCluster;
  readonly #coordinator: Coordinator;
  #groupCoordinator: Coordinator | undefined;

  constructor(cluster: ProducerCluster, transactionalId: string) {
    this.#cluster = cluster;
    this.#coordinator = new Coordinator(cluster, transactionalId, "transactional id");
  }

  get coordinatorSilence(): Silence {
    return this.#coordinator.silence;
  }

  findVersion(): RequestFuture<TransactionVersion> {
    return this.#coordinator.send({
      api: ApiVersions,
      maxVersion: OPENING_VERSION,
      body: CLIENT_SOFTWARE,
      handle: ({ finalizedFeatures }) =>
        finalizedFeatures.some(({ name, maxVersionLevel }) => name === "transaction.version" && maxVersionLevel >= 2)
          ? 2
          : 1,
    });
  }

  /** With `current`, the coordinator bumps the epoch only if no other producer has taken over the id (KIP-360). */
  initProducerId(current: ProducerIdentity | undefined, ifWanted: IfWanted): RequestFuture<ProducerIdentity> {
    const transactionTimeoutMs = this.#cluster.context.settings["transaction.timeout.ms"];
    return this.#coordinator.send({
      api: InitProducerId,
      body: (version) =>
        ifWanted({
          transactionalId: this.#coordinator.key,
          transactionTimeoutMs,
          ...(version >= EPOCH_BUMP_SINCE && current),
        }),
      handle({ errorCode, producerId, producerEpoch }, operation) {
        throwIfError(fenced(errorCode), operation);
        return { producerId, producerEpoch };
      },
    });
  }

  addPartitions(
    identity: ProducerIdentity,
    partitions: readonly TopicPartition[],
    ifWanted: IfWanted,
  ): RequestFuture<void> {
    return this.#coordinator.send({
      api: AddPartitionsToTxn,
      maxVersion: LAST_CLIENT_ADD_PARTITIONS,
      body: () =>
        ifWanted({
          v3AndBelowTransactionalId: this.#coordinator.key,
          v3AndBelowProducerId: identity.producerId,
          v3AndBelowProducerEpoch: identity.producerEpoch,
          v3AndBelowTopics: byTopic(partitions).map(([name, ofTopic]) => ({
            name,
            partitions: ofTopic.map(({ partition }) => partition),
          })),
        }),
      handle: ({ resultsByTopicV3AndBelow }, operation) =>
        throwRootCause(
          resultsByTopicV3AndBelow.flatMap(({ name: topic, resultsByPartition }) =>
            resultsByPartition.map((each) => ({
              topic,
              partition: each.partitionIndex,
              code: each.partitionErrorCode,
            })),
          ),
          operation,
        ),
    });
  }

  addOffsets(identity: ProducerIdentity, groupId: string, ifWanted: IfWanted): RequestFuture<void> {
    return this.#coordinator.send({
      api: AddOffsetsToTxn,
      body: () => ifWanted({ transactionalId: this.#coordinator.key, ...identity, groupId }),
      handle: ({ errorCode }, operation) => throwIfError(fenced(errorCode), operation),
    });
  }

  commitOffsets(
    identity: ProducerIdentity,
    version: TransactionVersion,
    offsets: readonly ExplicitOffset[],
    { groupId, generationId, memberId, groupInstanceId }: GroupMetadata,
    ifWanted: IfWanted,
  ): RequestFuture<void> {
    if (this.#groupCoordinator?.key !== groupId) this.#groupCoordinator = new Coordinator(this.#cluster, groupId);
    const topics = byTopic(offsets).map(([name, ofTopic]) => ({ name, partitions: ofTopic.map(toCommitPartition) }));
    return this.#groupCoordinator.send({
      api: TxnOffsetCommit,
      maxVersion: TRANSACTION_VERSIONS[version].txnOffsetCommit,
      body: (apiVersion) => {
        if (apiVersion < FENCES_MEMBERS_SINCE && memberId !== "") throw cannotFenceMembers();
        const member = { generationIdOrMemberEpoch: generationId, memberId, groupInstanceId };
        return ifWanted({ transactionalId: this.#coordinator.key, ...identity, groupId, ...member, topics });
      },
      handle: ({ topics }, operation) =>
        throwRootCause(
          topics.flatMap(({ name: topic, partitions }) =>
            partitions.map((each) => ({ topic, partition: each.partitionIndex, code: each.errorCode })),
          ),
          operation,
        ),
    });
  }

  /** Returns the producer id and epoch for the next transaction. */
  end(identity: ProducerIdentity, version: TransactionVersion, committed: boolean): RequestFuture<ProducerIdentity> {
    return this.#coordinator.send({
      api: EndTxn,
      maxVersion: TRANSACTION_VERSIONS[version].endTxn,
      body: { transactionalId: this.#coordinator.key, ...identity, committed },
      handle({ errorCode, producerId, producerEpoch }, operation) {
        throwIfError(fenced(errorCode), operation);
        return producerId < 0n ? identity : { producerId, producerEpoch };
      },
    });
  }
}

/** Dropping the member id silently would let a consumer commit for partitions that it has lost (KIP-447). */
function cannotFenceMembers(): KafkaError {
  const message =
    "Before Kafka 2.5, a transaction cannot check a group's member. " +
    "Give sendOffsetsToTransaction only { groupId }, and use one transactional.id for each input partition.";
  return new KafkaError("UNSUPPORTED_VERSION", message);
}

/** From a coordinator, INVALID_PRODUCER_EPOCH is the older name for PRODUCER_FENCED. */
function fenced(code: number): number {
  return code === errorCodes.INVALID_PRODUCER_EPOCH ? errorCodes.PRODUCER_FENCED : code;
}

/** Throws the most useful of the partitions' errors: a non-retriable one first, and OPERATION_NOT_ATTEMPTED last. */
function throwRootCause(answers: (TopicPartition & { code: number })[], operation: Operation): void {
  const errors = answers
    .filter(({ code }) => code !== errorCodes.NONE)
    .map(({ code, topic, partition }) => brokerError(fenced(code), { ...operation, topic, partition }));
  const causes = errors.filter(({ code }) => code !== "OPERATION_NOT_ATTEMPTED");
  const worst = causes.find(({ retriable }) => !retriable) ?? causes[0] ?? errors[0];
  if (worst) throw worst;
}

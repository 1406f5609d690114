import { throwIfError } from "../../cluster/broker-error.ts";
import { hasCode, isRetriable, KafkaError } from "../../common/errors.ts";
import type { TopicPartition } from "../../common/topic-partition.ts";
import { InitProducerId } from "../../protocol/apis/init-producer-id.ts";
import type { ProducerIdentity } from "../../protocol/records/batch-writer.ts";
import { NO_IDENTITY } from "../batching/sequences.ts";
import type { ProducerCluster } from "../config.ts";

/** Under what identity batches are written: all that the sender knows of idempotence and transactions. */
export interface Session {
  readonly maxProduceVersion: number;
  /** Why there is no identity yet. */
  readonly lastError: KafkaError | undefined;
  /** Undefined if the partition may not be written to yet. The sender is woken when that changes. */
  identityFor(partition: TopicPartition): ProducerIdentity | undefined;
  /** The identity's epochs are used up. */
  renew(): void;
  /** Some records have failed for good. */
  onFailure(error: unknown): void;
}

/** The session of a producer without transactions. If it is idempotent, it asks any broker for a producer id. */
export class PlainSession implements Session {
  readonly maxProduceVersion = Infinity;
  lastError: KafkaError | undefined;
  readonly #cluster: ProducerCluster;
  readonly #failUnsent: (error: unknown) => void;
  #identity: ProducerIdentity | undefined;
  #isAsking = false;

  constructor(cluster: ProducerCluster, failUnsent: (error: unknown) => void) {
    this.#cluster = cluster;
    this.#failUnsent = failUnsent;
    if (!cluster.context.settings["enable.idempotence"]) this.#identity = NO_IDENTITY;
  }

  identityFor(): ProducerIdentity | undefined {
    if (!this.#identity && !this.#isAsking) this.#ask();
    return this.#identity;
  }

  renew(): void {
    this.#identity = undefined;
    this.#cluster.scheduler.wake();
  }

  onFailure(): void {}

  #ask(): void {
    const { network, calls, scheduler, context } = this.#cluster;
    const attempt = () => {
      const node = network.leastLoadedNode();
      const granted = network
        .send(node, InitProducerId, { transactionalId: null, transactionTimeoutMs: -1 })
        .compose(({ errorCode, producerId, producerEpoch }) => {
          throwIfError(errorCode, { what: InitProducerId.name, node });
          return { producerId, producerEpoch };
        });
      granted.addListener({ onFailure: (error) => (this.lastError = error as KafkaError) });
      return granted;
    };
    this.#isAsking = true;
    const timeoutMs = context.settings["delivery.timeout.ms"];
    calls.run({ what: "Getting a producer id", attempt, timeoutMs }).addListener({
      onSuccess: (identity) => {
        this.#isAsking = false;
        this.#identity = identity;
        this.lastError = undefined;
        scheduler.wake();
      },
      onFailure: (error) => {
        this.#isAsking = false;
        // After a timeout, each batch has its own deadline, and those with time left ask again.
        if (isRetriable(error)) scheduler.wake();
        else this.#failUnsent(withAdvice(error));
      },
    });
  }
}

function withAdvice(error: unknown): unknown {
  if (!hasCode(error, "CLUSTER_AUTHORIZATION_FAILED", "UNSUPPORTED_VERSION")) return error;
  const advice =
    error.code === "UNSUPPORTED_VERSION"
      ? 'Set "enable.idempotence" to false.'
      : "An idempotent producer needs Write on some topic (before Kafka 2.8, IdempotentWrite on the cluster).";
  return new KafkaError(error.code, `${error.message} ${advice}`, { cause: error });
}

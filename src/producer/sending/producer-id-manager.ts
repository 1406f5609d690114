import { throwIfError } from "../../cluster/broker-error.ts";
import { hasCode, isRetriable, KafkaError } from "../../common/errors.ts";
import type { TopicPartition } from "../../common/topic-partition.ts";
import type { Lookup } from "../../network/hedged-lookup.ts";
import type { Node } from "../../network/node.ts";
import type { RequestFuture } from "../../network/request-future.ts";
import { InitProducerId } from "../../protocol/apis/init-producer-id.ts";
import type { ProducerIdentity } from "../../protocol/records/batch-writer.ts";
import { type IdentityOwner, NO_IDENTITY } from "../batching/sequences.ts";
import type { ProducerCluster } from "../config.ts";

/** Supplies the producer id and epoch for batches. The sender knows nothing else of idempotence or transactions. */
export interface ProducerIdSource extends IdentityOwner {
  readonly maxProduceVersion: number;
  /** Why there is no identity yet. */
  readonly lastError: KafkaError | undefined;
  /** Grows when `identityFor` should be called again for the partitions that got undefined. */
  readonly version: number;
  /** Undefined if the partition may not be written to yet. */
  identityFor(partition: TopicPartition): ProducerIdentity | undefined;
  /** Called when a topic comes into use, which may be before its metadata is asked for. */
  askEarly?(): void;
  /** Called when records have failed and will not be retried. */
  onFailure(error: unknown): void;
}

/** For a producer without transactions. If the producer is idempotent, this asks any broker for a producer id. */
export class ProducerIdManager implements ProducerIdSource {
  readonly maxProduceVersion = Infinity;
  lastError: KafkaError | undefined;
  version = 0;
  readonly #cluster: ProducerCluster;
  readonly #failUnsent: (error: unknown) => void;
  #identity: ProducerIdentity | undefined;
  #isAsking = false;
  #early: { readonly node: Node; readonly granted: RequestFuture<ProducerIdentity> } | undefined;
  /** The metadata's `clusterChanges` when the producer id was granted. */
  #grantedIn = 0;

  constructor(cluster: ProducerCluster, failUnsent: (error: unknown) => void) {
    this.#cluster = cluster;
    this.#failUnsent = failUnsent;
    if (!cluster.context.settings["enable.idempotence"]) this.#identity = NO_IDENTITY;
  }

  get identity(): ProducerIdentity | undefined {
    return this.#identity;
  }

  identityFor(): ProducerIdentity | undefined {
    // In another cluster, our id is another producer's, and our batches could be dropped as its duplicates.
    if (this.#grantedIn !== this.#cluster.metadata.clusterChanges && this.#identity !== NO_IDENTITY)
      this.#identity = undefined;
    if (!this.#identity && !this.#isAsking) this.#ask();
    return this.#identity;
  }

  /** Asks together with the first metadata, which saves a round trip. */
  askEarly(): void {
    const { network, metadata } = this.#cluster;
    if (this.#identity || this.#early || metadata.brokers.length > 0) return;
    const node = network.leastLoadedNode();
    this.#early = { node, granted: this.#request(node, (body) => body) };
  }

  renew(): void {
    this.#identity = undefined;
    this.#cluster.scheduler.wake();
  }

  onFailure(): void {}

  readonly #request: Lookup<ProducerIdentity> = (node, ifWanted) =>
    this.#cluster.network
      .send(node, InitProducerId, () => ifWanted({ transactionalId: null, transactionTimeoutMs: -1 }))
      .compose(({ errorCode, producerId, producerEpoch }) => {
        throwIfError(errorCode, { what: InitProducerId.name, node });
        return { producerId, producerEpoch };
      });

  /** It counts only if it came together with the metadata. Otherwise it might be from another cluster. */
  #takeEarly(): RequestFuture<ProducerIdentity> | undefined {
    const early = this.#early;
    this.#early = undefined;
    if (!early?.granted.succeeded() || early.node !== this.#cluster.metadata.firstSource) return undefined;
    return early.granted;
  }

  #ask(): void {
    const { network, calls, scheduler, context } = this.#cluster;
    const attempt = () => {
      // If two brokers answer, the second id is never used, which costs nothing.
      const granted = this.#takeEarly() ?? network.askAnyBroker(InitProducerId, this.#request);
      granted.addListener({ onFailure: (error) => (this.lastError = error as KafkaError) });
      return granted;
    };
    this.#isAsking = true;
    const timeoutMs = context.settings["delivery.timeout.ms"];
    calls.run({ what: "Getting a producer id", attempt, timeoutMs }).addListener({
      onSuccess: (identity) => {
        this.#isAsking = false;
        this.version++;
        this.#identity = identity;
        this.#grantedIn = this.#cluster.metadata.clusterChanges;
        this.lastError = undefined;
        scheduler.wake();
      },
      onFailure: (error) => {
        this.#isAsking = false;
        this.version++;
        // A timeout fails no batch here. Each has its own deadline, and the sender asks again for those that remain.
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

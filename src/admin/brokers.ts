import type { CallOptions } from "../cluster/calls.ts";
import type { Cluster } from "../cluster/cluster.ts";
import type { BrokerInfo } from "../cluster/metadata.ts";
import type { RequestFuture } from "../network/request-future.ts";

export interface ClusterDescription {
  readonly clusterId: string | null;
  /** The controller's id, or null if there is none. Under KRaft this is a random broker, which forwards requests. */
  readonly controller: number | null;
  /** The live brokers, sorted by id, with their advertised addresses. */
  readonly brokers: BrokerInfo[];
}

/** Uses Metadata, which every broker has. DescribeCluster needs Kafka 2.8. */
export function describeCluster({ calls, metadata }: Cluster, options: CallOptions): RequestFuture<ClusterDescription> {
  const attempt = () =>
    metadata.load([]).compose(() => ({
      clusterId: metadata.clusterId,
      controller: metadata.controllerId < 0 ? null : metadata.controllerId,
      brokers: metadata.brokers.map((broker) => ({ ...broker })).sort((a, b) => a.id - b.id),
    }));
  return calls.run({ ...options, what: "Describing the cluster", attempt });
}

import type { CallOptions } from "../cluster/calls.ts";
import type { Cluster } from "../cluster/cluster.ts";
import type { BrokerInfo } from "../cluster/metadata.ts";
import type { RequestFuture } from "../network/request-future.ts";

export interface ClusterDescription {
  readonly clusterId: string | null;
  /** The broker that takes changes; null if there is none. Under KRaft any broker does, and one is named at random. */
  readonly controller: number | null;
  /** Those that are up, by id, with the addresses that they advertise. */
  readonly brokers: BrokerInfo[];
}

/** Metadata tells all this on every version, and DescribeCluster only from Kafka 2.8. */
export function describeCluster({ calls, metadata }: Cluster, options: CallOptions): RequestFuture<ClusterDescription> {
  const attempt = () =>
    metadata.load([]).compose(() => ({
      clusterId: metadata.clusterId,
      controller: metadata.controllerId < 0 ? null : metadata.controllerId,
      brokers: metadata.brokers.map((broker) => ({ ...broker })).sort((a, b) => a.id - b.id),
    }));
  return calls.run({ ...options, what: "Describing the cluster", attempt });
}

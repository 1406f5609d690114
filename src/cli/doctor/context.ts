import type { Cluster } from "../../cluster/cluster.ts";
import type { Node } from "../../network/node.ts";
import type { BrokerVersions } from "../../network/versions.ts";
import type { ResponseOf } from "../../protocol/api.ts";
import type { Metadata } from "../../protocol/apis/metadata.ts";

/**
 * What the doctor checks, and the cluster connection. Each request goes to a chosen address, never to any free broker.
 */
export interface DoctorContext {
  readonly cluster: Cluster;
  /** Resolves a host name to its IP addresses. */
  readonly resolve: (host: string) => Promise<string[]>;
  /** The timeout of each request or lookup. */
  readonly timeoutMs: number;
  readonly groupId: string | undefined;
  readonly groupProtocol: string | undefined;
  readonly topics: readonly string[];
}

/** An address that is being probed. */
export interface ProbeTarget {
  readonly context: DoctorContext;
  readonly node: Node;
  readonly address: string;
}

/** An address at which a broker has answered. */
export interface ReachedBroker {
  readonly node: Node;
  readonly versions: BrokerVersions;
  readonly metadata: ResponseOf<typeof Metadata>;
}

/** The context of the topic and coordinator checks, which run once a bootstrap server has responded. */
export interface ClusterContext extends DoctorContext {
  /** The bootstrap server that is asked about the cluster. */
  readonly bootstrap: ReachedBroker;
  /** The ids of the live brokers that this machine can reach at their advertised addresses. */
  readonly reachable: ReadonlySet<number>;
}

export function reachableNodes({ bootstrap, reachable }: ClusterContext): Node[] {
  return bootstrap.metadata.brokers.flatMap(({ nodeId: id, host, port }) =>
    reachable.has(id) ? { id, host, port } : [],
  );
}

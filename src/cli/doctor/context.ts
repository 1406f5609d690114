import type { Cluster } from "../../cluster/cluster.ts";
import type { Node } from "../../network/node.ts";
import type { BrokerVersions } from "../../network/versions.ts";
import type { ResponseOf } from "../../protocol/api.ts";
import type { Metadata } from "../../protocol/apis/metadata.ts";

/** What is to be examined, and the means. Requests go to chosen addresses, never to whichever broker answers. */
export interface DoctorContext {
  readonly cluster: Cluster;
  /** The addresses of a host name. */
  readonly resolve: (host: string) => Promise<string[]>;
  /** How long any one answer is waited for. */
  readonly timeoutMs: number;
  readonly groupId: string | undefined;
  readonly groupProtocol: string | undefined;
  readonly topics: readonly string[];
}

/** An address under examination. */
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

/** What the checks of the cluster's insides build on. */
export interface ClusterContext extends DoctorContext {
  /** The bootstrap server that is asked about the cluster. */
  readonly bootstrap: ReachedBroker;
  /** The ids of the brokers that are up, and that a client here reaches at the address that they advertise. */
  readonly reachable: ReadonlySet<number>;
}

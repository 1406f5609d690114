import type { Cluster } from "../cluster/cluster.ts";
import type { ConsumerSettings } from "./config.ts";

/** The cluster as the consumer's parts get it, with the consumer's settings in its context. */
export type ConsumerCluster = Cluster<ConsumerSettings>;

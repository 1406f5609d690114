import type { Cluster } from "../cluster/cluster.ts";
import type { ConsumerSettings } from "./config.ts";

/** The cluster as the consumer's parts get it, with the consumer's settings in its context. */
export type ConsumerCluster = Cluster<ConsumerSettings>;

/** Rejects the caller's next read with an error from background work, unless `stillMatters` is false by then. */
export type Report = (error: unknown, stillMatters?: () => boolean) => void;

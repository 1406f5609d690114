import type { Cluster } from "../../cluster/cluster.ts";
import type { ShareSettings } from "./config.ts";

export type ShareCluster = Cluster<ShareSettings>;

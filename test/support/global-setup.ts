import type { TestProject } from "vitest/node";
import { type ClusterInfo, startCluster } from "../../tools/kafka/cluster.ts";

declare module "vitest" {
  export interface ProvidedContext {
    cluster: ClusterInfo;
  }
}

/** The one broker that all *.broker.test.ts files share, through `inject("cluster")`. */
export default async function setup(project: TestProject): Promise<() => Promise<void>> {
  const cluster = await startCluster();
  project.provide("cluster", cluster.info);
  return cluster.stop;
}

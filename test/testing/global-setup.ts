import type { TestProject } from "vitest/node";
import { clusterInfoOf, likeTheTestCluster } from "./cluster.ts";

/** Puts an in-memory Kafka in the place of the broker that the *.broker.test.ts files share. */
export default async function setup(project: TestProject): Promise<() => Promise<void>> {
  const kafka = likeTheTestCluster();
  project.provide("cluster", await clusterInfoOf(kafka));
  return () => kafka.close();
}

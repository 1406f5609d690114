import { afterAll, beforeAll } from "vitest";
import { type Cluster, type ClusterOptions, startCluster } from "../../tools/kafka/index.ts";
import { Admin } from "../support/admin.ts";

/** The cluster of the `describe` that is running, and an admin of it. */
export let cluster: Cluster;
export let admin: Admin;

export function useCluster(options: ClusterOptions) {
  beforeAll(async () => {
    cluster = await startCluster(options);
    admin = new Admin(cluster.bootstrapServers);
  });
  afterAll(() => {
    admin.close();
    return cluster.stop();
  });
}

import { afterAll, beforeAll, expect, vi } from "vitest";
import type { ClusterOptions } from "../../tools/kafka/index.ts";
import { type ProxiedCluster, startProxiedCluster } from "../../tools/kafka/proxied.ts";
import { Admin, uniqueName } from "../support/admin.ts";

/** Short enough to wait for, and long enough for a healthy broker on a busy machine. */
export const TIMEOUTS = {
  "request.timeout.ms": 2000,
  "socket.connection.setup.timeout.ms": 2000,
  "socket.connection.setup.timeout.max.ms": 2000,
};
export const PATIENTLY = { timeout: 60_000, interval: 50 };
export const BROKER_IDS = [1, 2, 3];
const MAX_GROUPS_TRIED = 1000;

/** Three brokers behind proxies for one test file, and an admin that goes round the proxies. */
export class Stage {
  cluster: ProxiedCluster;
  admin: Admin;

  constructor(properties: ClusterOptions["properties"]) {
    beforeAll(async () => {
      // Leaders move only when a test moves them.
      const fixed = { "auto.leader.rebalance.enable": false, ...properties };
      this.cluster = await startProxiedCluster({ brokers: 3, properties: fixed });
      const bootstrap = this.cluster.info.bootstrapServers;
      this.admin = new Admin(bootstrap, { ...TIMEOUTS, transport: this.cluster.direct });
    });
    afterAll(async () => {
      this.admin?.close();
      await this.cluster?.stop();
    });
  }

  broker(id: number) {
    return this.cluster.brokers[id - 1];
  }

  /** Some broker that coordinates groups, and the other two. All three must be running. */
  async roles(): Promise<{ coordinator: number; others: number[] }> {
    const groupId = uniqueName("group");
    // A broker that was just thawed still names itself for the groups that it has lost, so all must agree.
    const coordinator = await vi.waitFor(async () => {
      const named = await Promise.all(this.cluster.info.brokers.map((each) => this.admin.coordinatorOf(groupId, each)));
      expect(new Set(named).size).toBe(1);
      return named[0];
    }, PATIENTLY);
    return { coordinator, others: BROKER_IDS.filter((id) => id !== coordinator) };
  }

  /** A new group id that this broker coordinates. */
  async groupAt(coordinator: number): Promise<string> {
    for (let tries = 0; tries < MAX_GROUPS_TRIED; tries++) {
      const groupId = uniqueName("group");
      if ((await this.admin.coordinatorOf(groupId)) === coordinator) return groupId;
    }
    throw new Error(`Broker ${coordinator} coordinates none of ${MAX_GROUPS_TRIED} new groups.`);
  }

  /** Waits until every replica of these topics is in sync, so that any broker may fail next. */
  async untilInSync(...topics: string[]): Promise<void> {
    const lagging = async () => {
      const partitions = (await Promise.all(topics.map((topic) => this.admin.describe(topic)))).flat();
      return partitions.filter(({ replicas, inSyncReplicas }) => inSyncReplicas.length < replicas.length);
    };
    await vi.waitFor(async () => expect(await lagging()).toEqual([]), PATIENTLY);
  }
}

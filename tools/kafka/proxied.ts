import { platform } from "#platform";
import type { Transport } from "../../src/common/transport.ts";
import { type Cluster, type ClusterOptions, startCluster } from "./cluster.ts";
import { HOST } from "./plan.ts";
import { FaultyProxy } from "./proxy.ts";

export interface ProxiedCluster extends Cluster {
  /** In the brokers' order. Each broker advertises its proxy, and `bootstrapServers` names the proxies. */
  proxies: FaultyProxy[];
  /** Goes round the proxies, for clients that their faults must not touch. */
  direct: Transport;
}

export async function startProxiedCluster(options: ClusterOptions): Promise<ProxiedCluster> {
  const proxies: FaultyProxy[] = [];
  const closeProxies = () => {
    for (const proxy of proxies) proxy.close();
  };
  async function advertise({ port }) {
    proxies.push(await FaultyProxy.open(port));
    return proxies.at(-1).port;
  }
  const cluster = await startCluster({ ...options, advertise }).catch((error) => {
    closeProxies();
    throw error;
  });
  return {
    ...cluster,
    proxies,
    bootstrapServers: proxies.map(({ port }) => `${HOST}:${port}`).join(","),
    direct: {
      connect({ host, port }, listener) {
        const proxy = proxies.find((each) => each.port === port);
        return platform.transport.connect({ host, port: proxy?.brokerPort ?? port }, listener);
      },
    },
    stop() {
      closeProxies();
      return cluster.stop();
    },
  };
}

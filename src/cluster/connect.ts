import { hasCode, KafkaError } from "../common/errors.ts";
import type { RequestFuture } from "../network/request-future.ts";
import type { CallOptions } from "./calls.ts";
import type { Cluster } from "./cluster.ts";

/**
 * Completes once a broker has accepted the client at an address that the cluster advertises. A bootstrap server alone
 * proves too little: all real work goes to the advertised listeners.
 */
export function connect(cluster: Cluster, options: CallOptions): RequestFuture<void> {
  const { calls, context, metadata, network } = cluster;
  const { settings } = context;
  const {
    signal,
    timeoutMs = Math.min(settings["socket.connection.setup.timeout.ms"], settings["default.api.timeout.ms"]),
  } = options;
  const attempt = () =>
    metadata
      .load([])
      .compose(() => (network.hasReachedCluster ? [] : metadata.load([])))
      .compose(() => {
        if (network.hasReachedCluster) return;
        const { message = "No advertised listener has answered.", cause } = network.lastError() ?? {};
        throw new KafkaError("NETWORK_EXCEPTION", message, { retriable: true, cause });
      });
  const call = calls.run({ what: "Connecting to the cluster", attempt, timeoutMs, signal });
  // An interruption says nothing of the brokers.
  call.addListener({ onFailure: (error) => hasCode(error, "ABORTED", "WAKEUP") || cluster.noteFailedConnect(error) });
  return call;
}

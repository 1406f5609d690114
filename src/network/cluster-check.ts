import { KafkaError } from "../common/errors.ts";
import { formatAddress } from "../common/transport.ts";
import type { ResponseOf } from "../protocol/api.ts";
import { ApiVersions } from "../protocol/apis/api-versions.ts";
import { Metadata } from "../protocol/apis/metadata.ts";
import { errorCodes } from "../protocol/error-codes.ts";
import type { QueuedRequest } from "./in-flight-requests.ts";
import type { Node } from "./node.ts";
import { RequestFuture } from "./request-future.ts";
import { type BrokerVersions, CLIENT_SOFTWARE } from "./versions.ts";

/** From this version on, ApiVersions names the cluster and the broker that the client expects (KIP-1242). */
const CHECKS_SINCE = 5;

/**
 * The request that checks whether a new connection has reached the expected cluster, before anything else is sent on
 * it. An address may pass to another cluster's broker, which would accept our records.
 *
 * It is sent after authentication, because a broker skips the check in the ApiVersions that comes before SASL. A broker
 * without KIP-1242 is asked for its cluster id with Metadata instead.
 */
export function clusterCheck(
  node: Node,
  clusterId: string,
  versions: BrokerVersions,
  timeoutMs: number,
  onResult: (mismatch: KafkaError | undefined) => void,
): QueuedRequest {
  const future = new RequestFuture<unknown>();
  const request = { maxVersion: Infinity, timeoutMs, future };
  if ((versions.maxVersion(ApiVersions) ?? 0) >= CHECKS_SINCE) {
    future.addListener({
      onSuccess(response) {
        const isMismatch = (response as ResponseOf<typeof ApiVersions>).errorCode === errorCodes.REBOOTSTRAP_REQUIRED;
        onResult(isMismatch ? mismatchError(node, `is not broker ${node.id} of cluster ${clusterId}`) : undefined);
      },
    });
    return { ...request, api: ApiVersions, build: () => ({ ...CLIENT_SOFTWARE, clusterId, nodeId: node.id }) };
  }
  future.addListener({
    onSuccess(response) {
      const found = (response as ResponseOf<typeof Metadata>).clusterId;
      onResult(found && found !== clusterId ? otherClusterError(node, found, clusterId) : undefined);
    },
  });
  return { ...request, api: Metadata, build: () => ({ topics: [] }) };
}

export function otherClusterError(node: Node, found: string, expected: string): KafkaError {
  return mismatchError(node, `is in cluster ${found}, not ${expected}`);
}

/** A NETWORK_EXCEPTION, because the cure is that for any broker that is gone: new metadata, from another broker. */
function mismatchError(node: Node, fact: string): KafkaError {
  const message =
    `The broker at ${formatAddress(node)} ${fact}, so it is not used. ` +
    "Its address may have passed to another broker; if this lasts, check advertised.listeners.";
  return new KafkaError("NETWORK_EXCEPTION", message, { retriable: true });
}

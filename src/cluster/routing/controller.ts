import { KafkaError } from "../../common/errors.ts";
import type { RequestBody } from "../../network/network-client.ts";
import { RequestFuture } from "../../network/request-future.ts";
import type { Api, ResponseOf } from "../../protocol/api.ts";
import type { Operation } from "../broker-error.ts";
import type { Cluster } from "../cluster.ts";

/**
 * Sends to the controller that the latest metadata names, so each try begins by loading some. Under KRaft that is any
 * broker, which passes the request on.
 */
export function askController<A extends Api>(
  { metadata, network }: Cluster,
  api: A,
  body: RequestBody<A>,
): RequestFuture<{ response: ResponseOf<A>; operation: Operation }> {
  const node = metadata.node(metadata.controllerId);
  if (!node) {
    const message = `${api.name} failed: the cluster names no controller. One may be being elected.`;
    return RequestFuture.failure(new KafkaError("NOT_CONTROLLER", message, { retriable: true }));
  }
  // The answer waits for the change to be made, and lookups must not queue behind it.
  return network
    .send(node, api, body, { connection: "controller" })
    .compose((response) => ({ response, operation: { what: api.name, node } }));
}

import { hasCode } from "../../common/errors.ts";
import { whenDone } from "../../network/futures.ts";
import type { RequestBody } from "../../network/network-client.ts";
import type { Node } from "../../network/node.ts";
import type { RequestFuture } from "../../network/request-future.ts";
import { Silence } from "../../network/silence.ts";
import type { Api, ResponseOf } from "../../protocol/api.ts";
import type { Operation } from "../broker-error.ts";
import type { Cluster } from "../cluster.ts";
import { type CoordinatorKind, findCoordinator } from "./find-coordinators.ts";

/** The errors after which the coordinator is looked for again. */
export const MAY_HAVE_MOVED = [
  "NOT_COORDINATOR",
  "COORDINATOR_NOT_AVAILABLE",
  "NETWORK_EXCEPTION",
  "REQUEST_TIMED_OUT",
  // Its address may have passed to another server, which refuses us before the cluster id can be checked.
  "SASL_AUTHENTICATION_FAILED",
  "UNSUPPORTED_SASL_MECHANISM",
  "SSL_AUTHENTICATION_FAILED",
  "WRONG_PROTOCOL",
];

export interface CoordinatorRequest<A extends Api, T> {
  readonly api: A;
  readonly body: RequestBody<A>;
  readonly timeoutMs?: number;
  readonly maxVersion?: number;
  /** The coordinator holds the answer back until the whole group is ready. */
  readonly parks?: boolean;
  /** Reads the response, and throws its error. `operation` is for making that error. */
  handle(response: ResponseOf<A>, operation: Operation): T;
}

/** Who a consumer is in its group, as `sendOffsetsToTransaction` needs to know. */
export interface GroupMetadata {
  readonly groupId: string;
  /** -1, and the member id empty, while not a member. Under `group.protocol` "consumer", the member's epoch. */
  readonly generationId: number;
  readonly memberId: string;
  readonly groupInstanceId: string | null;
  /** Whether the consumer commits by itself, which would defeat a transaction's abort. */
  readonly autoCommit?: boolean;
}

/** The way to one coordinator: finds it, keeps a connection to it, and forgets it when it may have moved. */
export class Coordinator {
  /** The id of the group, or the transactional id. */
  readonly key: string;
  readonly silence: Silence;
  readonly #of: CoordinatorKind;
  readonly #cluster: Cluster;
  /** The coordinator, known or being looked for. */
  #lookup: RequestFuture<Node> | undefined;
  #parked = 0;

  constructor(cluster: Cluster, key: string, of: CoordinatorKind = "group") {
    this.#cluster = cluster;
    this.key = key;
    this.silence = new Silence(cluster.context.clock, cluster.context.settings["request.timeout.ms"]);
    this.#of = of;
  }

  /** One try: FindCoordinator if need be, then the request. */
  send<A extends Api, T>({ api, body, parks, handle, ...options }: CoordinatorRequest<A, T>): RequestFuture<T> {
    if (!this.#lookup || this.#lookup.failed()) this.#lookup = findCoordinator(this.#cluster, this.#of, this.key);
    const lookup = this.#lookup;
    const result = lookup.compose((node) => {
      // Nothing queues behind a parked request: commits and LeaveGroup are most needed during a rebalance.
      const connection = parks || this.#parked === 0 ? "coordinator" : undefined;
      const response = this.#cluster.network.send(node, api, body, { ...options, connection });
      if (parks) {
        this.#parked++;
        // For those requests, and for the metadata that a group's leader needs next.
        this.#cluster.network.connectForLookups(node);
        whenDone(response, () => this.#parked--);
      }
      return response.compose((answer) => handle(answer, { what: `${api.name} for ${this.#of} "${this.key}"`, node }));
    });
    const end = this.silence.begin();
    result.addListener({
      onSuccess: () => end(),
      onFailure: (error) => {
        end(error);
        if (this.#lookup === lookup && hasCode(error, ...MAY_HAVE_MOVED)) this.#lookup = undefined;
      },
    });
    return result;
  }
}

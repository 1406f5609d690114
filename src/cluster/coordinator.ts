import { hasCode } from "../common/errors.ts";
import { whenDone } from "../network/futures.ts";
import type { RequestBody } from "../network/network-client.ts";
import type { Node } from "../network/node.ts";
import { RequestFuture } from "../network/request-future.ts";
import type { Api, ResponseOf } from "../protocol/api.ts";
import { FindCoordinator } from "../protocol/apis/find-coordinator.ts";
import { errorCodes } from "../protocol/error-codes.ts";
import { brokerError, type Operation, throwIfError } from "./broker-error.ts";
import type { Cluster } from "./cluster.ts";
import { explainMissingCoordinator, OFFSETS_TOPIC } from "./offsets-topic.ts";

/** The errors after which the coordinator is looked for again. */
export const MAY_HAVE_MOVED = [
  "NOT_COORDINATOR",
  "COORDINATOR_NOT_AVAILABLE",
  "NETWORK_EXCEPTION",
  "REQUEST_TIMED_OUT",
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
}

const TRANSACTION_LOG_ADVICE =
  "Brokers create __transaction_state on first use, which needs as many of them as " +
  "transaction.state.log.replication.factor.";

const KEY_TYPES = { group: 0, "transactional id": 1 };

/** The way to one coordinator: finds it, keeps a connection to it, and forgets it when it may have moved. */
export class Coordinator {
  /** The id of the group, or the transactional id. */
  readonly key: string;
  readonly #of: keyof typeof KEY_TYPES;
  readonly #cluster: Cluster;
  /** The coordinator, known or being looked for. */
  #lookup: RequestFuture<Node> | undefined;
  #parked = 0;

  constructor(cluster: Cluster, key: string, of: keyof typeof KEY_TYPES = "group") {
    this.#cluster = cluster;
    this.key = key;
    this.#of = of;
  }

  /** One try: FindCoordinator if need be, then the request. */
  send<A extends Api, T>({ api, body, parks, handle, ...options }: CoordinatorRequest<A, T>): RequestFuture<T> {
    if (!this.#lookup || this.#lookup.failed()) this.#lookup = this.#find();
    const lookup = this.#lookup;
    const result = lookup.compose((node) => {
      // Nothing queues behind a parked request: commits and LeaveGroup are most needed during a rebalance.
      const connection = parks || this.#parked === 0 ? "coordinator" : undefined;
      const response = this.#cluster.network.send(node, api, body, { ...options, connection });
      if (parks) {
        this.#parked++;
        whenDone(response, () => this.#parked--);
      }
      return response.compose((answer) => handle(answer, { what: `${api.name} for ${this.#of} "${this.key}"`, node }));
    });
    result.addListener({
      onFailure: (error) => {
        if (this.#lookup === lookup && hasCode(error, ...MAY_HAVE_MOVED)) this.#lookup = undefined;
      },
    });
    return result;
  }

  #find(): RequestFuture<Node> {
    const { network, metadata } = this.#cluster;
    const node = network.leastLoadedNode();
    const operation = { what: `FindCoordinator for ${this.#of} "${this.key}"`, node };
    return network
      .send(node, FindCoordinator, (version) => ({
        keyType: KEY_TYPES[this.#of],
        ...(version >= 4 ? { coordinatorKeys: [this.key] } : { key: this.key }),
      }))
      .compose((response) => {
        const { errorCode, nodeId: id, host, port } = response.coordinators[0] ?? response;
        if (errorCode === errorCodes.COORDINATOR_NOT_AVAILABLE) {
          if (this.#of !== "group") throw brokerError(errorCode, { ...operation, detail: TRANSACTION_LOG_ADVICE });
          return metadata.load([OFFSETS_TOPIC], false).compose(([topic]) => {
            const detail = explainMissingCoordinator(this.key, topic);
            return RequestFuture.failure(brokerError(errorCode, { ...operation, detail }));
          });
        }
        throwIfError(errorCode, operation);
        return { id, host, port };
      });
  }
}

import { Cancellation } from "../common/cancellation.ts";
import type { ClientSettings } from "../common/config/client-config.ts";
import type { Context } from "../common/context.ts";
import type { KafkaError } from "../common/errors.ts";
import type { Backoff } from "../common/time/backoff.ts";
import { Deadline } from "../common/time/deadline.ts";
import { Scheduler } from "../common/time/scheduler.ts";
import { closedError, NetworkClient } from "../network/network-client.ts";
import { Calls } from "./calls.ts";
import { ClusterMetadata } from "./metadata.ts";

/** An election or a new topic costs a few tries. More than that is worth a warning. */
const QUIET_FAILURES = 4;

/** One client's hold on a Kafka cluster: connections, metadata, retries and background work. */
export class Cluster<S extends ClientSettings = ClientSettings> {
  readonly context: Context<S>;
  readonly scheduler: Scheduler;
  readonly network: NetworkClient;
  readonly metadata: ClusterMetadata;
  readonly calls: Calls;
  readonly #closed = new Cancellation();
  #failedConnect: { readonly error: unknown; readonly at: number } | undefined;

  /**
   * `allowAutoCreate` says whether asking for a missing topic creates it: any topic, or the one given.
   * `authenticationRetryMs` says for how long a client that has been accepted before retries when it is refused.
   */
  constructor(
    context: Context<S>,
    allowAutoCreate: boolean | ((topic: string) => boolean),
    authenticationRetryMs = context.settings["default.api.timeout.ms"],
  ) {
    const mayCreate = typeof allowAutoCreate === "boolean" ? () => allowAutoCreate : allowAutoCreate;
    this.context = context;
    this.scheduler = new Scheduler(context.clock);
    this.network = new NetworkClient(context, authenticationRetryMs);
    this.metadata = new ClusterMetadata(context, this.network, mayCreate, () => this.scheduler.wake());
    this.calls = new Calls(context, this.network);
  }

  /** The error of the last `connect`, until a broker has answered. An idle client has no other sign of an outage. */
  get failedConnect(): { readonly error: unknown } | undefined {
    const { hasReachedCluster, silence } = this.network;
    const failed = this.#failedConnect;
    return failed && hasReachedCluster && silence.answeredAt > failed.at ? undefined : failed;
  }

  noteFailedConnect(error: unknown): void {
    this.#failedConnect = { error, at: this.context.clock.now() };
  }

  /** For background work, which has no caller to tell: backs it off, and warns if the failure lasts. */
  retryLater(backoff: Backoff, subject: string, error: KafkaError): void {
    backoff.fail();
    const message = `${error.message} Trying again.`;
    // The network layer has warned of its own failures, once for each address.
    const warned = error.code === "NETWORK_EXCEPTION" || error.code === "REQUEST_TIMED_OUT";
    if (warned || backoff.failures <= QUIET_FAILURES) this.context.log.debug(message);
    else this.context.log.warnOngoing(`${subject} ${error.code}`, message);
    this.scheduler.wake();
  }

  /** A deadline that also passes when the client is closed. */
  deadline(timeoutMs: number): Deadline {
    return new Deadline(this.context.clock, timeoutMs, this.#closed);
  }

  close(): void {
    this.#closed.cancel(closedError());
    this.scheduler.stop();
    this.calls.failAll(closedError());
    this.network.close();
  }
}

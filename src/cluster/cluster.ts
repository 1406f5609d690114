import type { Backoff } from "../common/backoff.ts";
import type { ClientSettings } from "../common/client-config.ts";
import { Alarm } from "../common/clock.ts";
import type { Context } from "../common/context.ts";
import type { KafkaError } from "../common/errors.ts";
import { Scheduler } from "../common/scheduler.ts";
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

  constructor(context: Context<S>, allowAutoCreate: boolean) {
    this.context = context;
    this.scheduler = new Scheduler(context.clock);
    this.network = new NetworkClient(context);
    this.metadata = new ClusterMetadata(context, this.network, allowAutoCreate, () => this.scheduler.wake());
    this.calls = new Calls(context, this.network);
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

  /** Gives a way to wait for steps that may never end. Once the time is up, every wait is over at once. */
  deadline(timeoutMs: number): (step: PromiseLike<unknown> | undefined) => Promise<void> {
    const { clock } = this.context;
    const endsAt = clock.now() + timeoutMs;
    return (step) =>
      new Promise((resolve, reject) => {
        const alarm = new Alarm(clock, resolve);
        alarm.set(endsAt);
        Promise.resolve(step)
          .then(() => resolve(), reject)
          .finally(() => alarm.clear());
      });
  }

  close(): void {
    this.scheduler.stop();
    this.calls.failAll(closedError());
    this.network.close();
  }
}

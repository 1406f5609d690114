import type { ClientSettings } from "../common/config/client-config.ts";
import type { Context } from "../common/context.ts";
import type { KafkaError } from "../common/errors.ts";
import type { Backoff } from "../common/time/backoff.ts";
import { Alarm } from "../common/time/clock.ts";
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
  /** What ends each wait that `deadline` has begun. */
  readonly #waits = new Set<() => void>();
  #isClosed = false;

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

  /** Gives a way to wait for steps that may never end. Once the time is up, or the client closed, every wait is over. */
  deadline(timeoutMs: number): (step: PromiseLike<unknown> | undefined) => Promise<void> {
    const { clock } = this.context;
    const endsAt = clock.now() + timeoutMs;
    return (step) =>
      new Promise((resolve, reject) => {
        const end = () => {
          alarm.clear();
          this.#waits.delete(end);
          resolve();
        };
        const alarm = new Alarm(clock, end);
        alarm.set(endsAt);
        this.#waits.add(end);
        Promise.resolve(step).then(end, reject).finally(end);
        if (this.#isClosed) end();
      });
  }

  close(): void {
    this.#isClosed = true;
    for (const end of this.#waits) end();
    this.scheduler.stop();
    this.calls.failAll(closedError());
    this.network.close();
  }
}

import { resolveAdminSettings } from "../../admin/config.ts";
import type { CallOptions } from "../../cluster/calls.ts";
import { Cluster } from "../../cluster/cluster.ts";
import { connect } from "../../cluster/connect.ts";
import { Context, type Platform } from "../../common/context.ts";
import { type Client, wholeMs } from "../client.ts";
import { KafkaJSNumberOfRetriesExceeded, KafkaJSRequestTimeoutError } from "../errors.ts";
import { STOP_GRACE_MS } from "../grace.ts";
import type { Logger } from "../logger.ts";
import { firstFailure, translateError } from "../translate-error.ts";

/** What our admin functions work on, in the form that `Client.open` takes. */
function createConnection(config: object, platform: Platform) {
  const cluster = new Cluster(new Context(resolveAdminSettings(config), platform), false);
  return {
    cluster,
    connect: async (options: CallOptions) => await connect(cluster, options),
    close: async () => cluster.close(),
  };
}

/** An admin's hold on the cluster. As in kafkajs, a call connects if the program has not. */
export class Session {
  readonly logger: Logger;
  readonly #client: Client;
  readonly #pending = new Set<Promise<unknown>>();
  #opened: Promise<ReturnType<typeof createConnection>> | undefined;

  constructor(client: Client) {
    this.#client = client;
    this.logger = client.logger;
  }

  /** Runs one of our admin functions. It needs no `this`, and its errors are kafkajs's. */
  readonly call = async <T>(work: (cluster: Cluster) => PromiseLike<T>): Promise<T> => {
    const pending = this.#open().then(({ cluster }) => work(cluster));
    this.#pending.add(pending);
    try {
      return await pending;
    } catch (error) {
      const translated = translateError(firstFailure(error), this.#client.retry.exhausted);
      // kafkajs's admin reports a request that got no answer as just that.
      const cause = translated instanceof KafkaJSNumberOfRetriesExceeded && translated.cause;
      throw cause instanceof KafkaJSRequestTimeoutError ? cause : translated;
    } finally {
      this.#pending.delete(pending);
    }
  };

  /** kafkajs's `timeout` is for one attempt, so it never shortens a call. */
  readonly within = (timeout: number | undefined): CallOptions => ({
    timeoutMs: Math.max(wholeMs(timeout ?? 0), this.#client.callTimeoutMs),
  });

  /** The calls that have begun get a moment to finish. */
  async close(): Promise<void> {
    const opened = this.#opened;
    this.#opened = undefined;
    const settled = Promise.allSettled(this.#pending);
    this.#client.connecting.start();
    const connection = await opened?.catch(() => undefined);
    await connection?.cluster.deadline(STOP_GRACE_MS).wait(settled);
    await connection?.close();
  }

  #open(): Promise<ReturnType<typeof createConnection>> {
    if (this.#opened) return this.#opened;
    const opened = this.#client.open(createConnection);
    this.#opened = opened;
    opened.catch(() => {
      if (this.#opened === opened) this.#opened = undefined;
    });
    return opened;
  }
}

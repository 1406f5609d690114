import { messageOf } from "../common/errors.ts";
import type { Clock } from "../common/time/clock.ts";
import { type Address, parseAddress } from "../common/transport.ts";
import { KafkaJSConnectionError, KafkaJSNonRetriableError } from "./errors.ts";

export type BrokersFunction = () => string[] | Promise<string[]>;

/** While no broker answers, the function is called again at most this often. */
const REFRESH_INTERVAL_MS = 1000;

/** @internal The `brokers` option of one client. */
export class Bootstrap {
  readonly #brokers: string[] | BrokersFunction;
  readonly #clock: Clock;
  #addresses: readonly Address[] = [];
  #refreshesAt = Infinity;

  constructor(brokers: string[] | BrokersFunction, clock: Clock) {
    this.#brokers = brokers;
    this.#clock = clock;
  }

  get addresses(): readonly Address[] {
    return this.#addresses;
  }

  async load(): Promise<void> {
    this.#refreshesAt = Infinity;
    try {
      this.#addresses = addressesOf(await this.#list());
    } finally {
      if (typeof this.#brokers === "function") this.#refreshesAt = this.#clock.now() + REFRESH_INTERVAL_MS;
    }
  }

  /** After a connection has failed. The brokers may have moved, and the old addresses stay until the new ones are known. */
  refresh(onFailure: (error: unknown) => void): void {
    if (this.#clock.now() >= this.#refreshesAt) this.load().catch(onFailure);
  }

  async #list(): Promise<string[]> {
    if (typeof this.#brokers !== "function") return this.#brokers;
    try {
      return await this.#brokers();
    } catch (cause) {
      throw new KafkaJSConnectionError(`Failed to connect: "config.brokers" threw: ${messageOf(cause)}`, { cause });
    }
  }
}

function addressesOf(brokers: string[]): Address[] {
  const invalid = (reason: string) => new KafkaJSNonRetriableError(`Failed to connect: ${reason}`);
  if (!brokers) throw invalid("brokers should not be null");
  if (!Array.isArray(brokers)) throw invalid('brokers should be an array, such as ["localhost:9092"]');
  if (brokers.length === 0) throw invalid("brokers array is empty");
  return brokers.flatMap((entry, index) => {
    if (!entry || typeof entry !== "string") throw invalid(`broker at index ${index} is invalid "${typeof entry}"`);
    return entry.split(",").map((text) => {
      const address = parseAddress(text.trim());
      if (!address) throw invalid(`broker at index ${index} is not host:port`);
      return address;
    });
  });
}

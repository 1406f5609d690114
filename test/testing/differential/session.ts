import { setTimeout } from "node:timers/promises";
import { errorCodes, errorName } from "../../../src/protocol/error-codes.ts";
import { apis } from "../../../src/protocol/index.ts";
import { Random } from "../../simulation/random.ts";
import { uniqueName } from "../../support/admin.ts";
import { Wire } from "../wire.ts";
import { Normalizer } from "./normalize.ts";

/**
 * One run of a scenario against one cluster. Its choices come from the seed, so two clusters that answer alike are
 * sent the same requests, and leave the same transcript.
 */
export class Session extends Random {
  readonly transcript: { request: string; response: unknown }[] = [];
  readonly isReal: boolean;
  readonly #prefix = uniqueName("diff");
  readonly #normalizer = new Normalizer(this.#prefix);
  readonly #addresses: string[];
  #brokerId = 1;
  readonly #wires: Wire[] = [];
  /** By broker. */
  readonly #current = new Map<number, Wire>();
  #barriers = 0;

  constructor(servers: string, isReal: boolean, seed: number) {
    super(seed);
    this.#addresses = servers.split(",");
    this.isReal = isReal;
  }

  /** A name that no other run has. */
  name(short: string) {
    return `${this.#prefix}-${short}`;
  }

  /** Mostly `usual`, and now and then one of the others. */
  mostly<T>(usual: T, ...others: T[]): T {
    return this.chance(0.85) ? usual : this.pick(others);
  }

  /** The newest half of the time. */
  version(api: string, min = apis[api].minVersion, max = apis[api].maxVersion) {
    return this.chance(0.5) ? max : this.between(min, max);
  }

  some<T>(max: number, make: () => T): T[] {
    return Array.from({ length: this.between(1, max) }, make);
  }

  talkTo(brokerId: number) {
    this.#brokerId = brokerId;
  }

  connect() {
    this.#wires.push(new Wire(this.#addresses[this.#brokerId - 1]));
    return this.#wires.at(-1);
  }

  /** Sends a request that is not part of the transcript. */
  async quietly(api, body: object, version?: number) {
    if (!this.#current.has(this.#brokerId)) this.#current.set(this.#brokerId, this.connect());
    const response = await this.#current.get(this.#brokerId).send(api, body, version);
    if (response === "disconnected") this.#current.delete(this.#brokerId);
    return response;
  }

  /** `compared` takes out of a response what the two clusters need not agree on. */
  async ask(api: string, body: object, version = this.version(api), compared = (response) => response) {
    const response = await this.quietly(api, body, version);
    this.record(api, version, body, response === "disconnected" ? response : compared(response));
    return response;
  }

  record(api: string, version: number, body: object, response: unknown) {
    const request = `${api} v${version} ${JSON.stringify(this.#normalizer.request(body))}`;
    this.transcript.push({ request, response: this.#normalizer.response(response) });
  }

  /** Polls real Kafka's background work. The test's timeout bounds it. */
  async until(isDone: () => Promise<unknown>) {
    while (!(await isDone())) await setTimeout(2);
  }

  /** Waits until the broker has applied all that the controller has done. It applies changes in order. */
  async metadataSettled() {
    if (!this.isReal) return;
    const resource = { resourceType: 32, resourceName: this.name("barrier") };
    // The first shows that the broker has begun to apply the changes, and the second that it has finished.
    for (let round = 0; round < 2; round++) {
      const config = { name: "consumer.session.timeout.ms", value: String(45_001 + this.#barriers++) };
      await this.quietly("IncrementalAlterConfigs", { resources: [{ ...resource, configs: [config] }] });
      await this.until(async () => {
        const { results } = await this.quietly("DescribeConfigs", {
          resources: [{ ...resource, configurationKeys: [config.name] }],
        });
        return results[0].configs[0].value === config.value;
      });
    }
  }

  async markersWritten(transactionalId: string) {
    if (!this.isReal) return;
    await this.until(async () => {
      const { transactionStates } = await this.quietly("DescribeTransactions", { transactionalIds: [transactionalId] });
      return !transactionStates[0].transactionState.startsWith("Prepare");
    });
  }

  /** Waits until the coordinators of these groups and transactional ids have loaded, and producer ids can be had. */
  async coordinatorsReady(keys: string[]) {
    const isReady = ({ errorCode }) => !errorName(errorCode).includes("COORDINATOR");
    for (const key of keys) {
      for (const keyType of [0, 1])
        await this.until(async () => isReady(await this.quietly("FindCoordinator", { key, keyType }, 3)));
      await this.until(async () => isReady((await this.quietly("DescribeGroups", { groups: [key] })).groups[0]));
      await this.until(async () => isReady(await this.quietly("EndTxn", { transactionalId: key })));
    }
    await this.until(async () => isReady(await this.quietly("InitProducerId", { transactionalId: null })));
  }

  /** Gives the topic as requests name it, in both forms. */
  async createTopic(short: string, numPartitions: number, configs: Record<string, string> = {}) {
    const name = this.name(short);
    // A marker is years younger than the records, so Kafka would start a segment for it, and end fetches there.
    const entries = Object.entries({ "segment.ms": "4000000000000", ...configs }).map(([name, value]) => ({
      name,
      value,
    }));
    const body = { topics: [{ name, numPartitions, replicationFactor: 1, configs: entries }] };
    const [{ topicId, errorCode }] = (
      await this.ask("CreateTopics", body, 7, ({ topics }) => ({ ...topics[0], configs: [] }))
    ).topics;
    if (errorCode !== errorCodes.NONE) throw new Error(`Cannot create ${name}: ${errorName(errorCode)}`);
    await this.metadataSettled();
    return { name, topic: name, topicId };
  }

  get missingTopic() {
    return { name: this.name("missing"), topic: this.name("missing"), topicId: "bWlzc2luZy10b3BpYy1pZA" };
  }

  /** Takes one of the steps at random, so many times. A step's weight is the number before it. */
  async wander(count: number, steps: [weight: number, step: () => Promise<unknown>][]) {
    const weighted = steps.flatMap(([weight, step]) => Array(weight).fill(step));
    for (let taken = 0; taken < count; taken++) await this.pick(weighted)();
  }

  close() {
    for (const wire of this.#wires) wire.close();
  }
}

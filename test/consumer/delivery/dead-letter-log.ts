import { onTestFinished } from "vitest";
import { Producer } from "../../../src/producer/producer.ts";
import { errorCodes } from "../../../src/protocol/error-codes.ts";
import { decodeRecords } from "../../../src/protocol/index.ts";
import { recordingLogger } from "../../support/consumers.ts";
import { ScriptedLog, TOPIC, TOPIC_ID } from "../../support/scripted-log.ts";

/** A ScriptedLog whose broker also has topics to write to. */
export class DeadLetterLog extends ScriptedLog {
  /** The number of partitions of each. */
  topics: Record<string, number> = { "orders-dlt": 4 };
  readonly letters = [];
  /** Gives the name of an error for a batch, or a promise that delays the response. */
  onProduce: (bytes: Uint8Array) => unknown = () => {};

  constructor(...logs: Uint8Array[][]) {
    super(...logs);
    // Later versions name a topic by its id.
    this.versions.Produce = [3, 12];
    Object.assign(this.handlers, {
      Metadata: ({ body }) => ({
        brokers: [{ nodeId: 1, host: "broker.test", port: 9092 }],
        topics: (body.topics ?? [{ name: TOPIC }]).map(({ name }) => {
          const length = name === TOPIC ? logs.length : (this.topics[name] ?? 0);
          return {
            name,
            ...(name === TOPIC && { topicId: TOPIC_ID }),
            errorCode: length > 0 ? 0 : errorCodes.UNKNOWN_TOPIC_OR_PARTITION,
            partitions: Array.from({ length }, (_, partitionIndex) => ({ partitionIndex, leaderId: 1 })),
          };
        }),
      }),
      InitProducerId: () => ({ producerId: 7n, producerEpoch: 0 }),
      Produce: async ({ body }) => ({
        responses: await Promise.all(
          body.topicData.map(async ({ name, partitionData }) => ({
            name,
            partitionResponses: await Promise.all(partitionData.map((data) => this.#produce(name, data))),
          })),
        ),
      }),
    });
  }

  get letterValues() {
    return this.letters.map(({ value }) => textOf(value));
  }

  producer(config = {}) {
    const producer = new Producer(
      { "bootstrap.servers": "broker.test:9092", logger: recordingLogger(), ...config },
      this.platform,
    );
    onTestFinished(() => this.clock.until(producer.close(0)));
    return producer;
  }

  async #produce(topic: string, { index, records }) {
    const error = await this.onProduce(records);
    if (typeof error === "string") return { index, errorCode: errorCodes[error], baseOffset: -1n };
    const baseOffset = BigInt(this.letters.length);
    for (const record of decodeRecords(records)) this.letters.push({ ...record, topic, partition: index });
    return { index, baseOffset, logAppendTimeMs: -1n };
  }
}

export const textOf = (bytes: Uint8Array | null) => bytes && Buffer.from(bytes).toString();

/** Every value of one of Spring's headers. */
export const dltHeaders = ({ headers }, name: string): Buffer[] =>
  headers.filter(({ key }) => key === `kafka_dlt-${name}`).map(({ value }) => Buffer.from(value));

/** A handler of a record or a batch that throws on these values. It notes each call, as "0,1,2". */
export function failingOn(...poison: string[]) {
  const calls: string[] = [];
  const handler = (unit) => {
    const values = [unit].flat().map(({ value }) => value);
    calls.push(values.join());
    if (values.some((value) => poison.includes(value))) throw new RangeError(`secret ${values}`);
  };
  return Object.assign(handler, { calls });
}

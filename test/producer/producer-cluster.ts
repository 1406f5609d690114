import { errorCodes } from "../../src/protocol/error-codes.ts";
import type { InMemoryKafkaOptions } from "../../src/testing/index.ts";
import { StoredBatch } from "../../src/testing/model/log/stored-batch.ts";
import { RecordsRefusal } from "../../src/testing/model/log/validation.ts";
import { silence, TestCluster } from "../support/test-cluster.ts";

export const TOPIC = "orders";

/** An error's name; "after:" and a name, to append first; "cut" or "after:cut" to hang up; "silent" for no answer. */
export type Fate = string | undefined;

interface Options extends InMemoryKafkaOptions {
  readonly maxBatchBytes?: number;
  /** Whether a refusal says which records are to blame, as from Kafka 2.4 on. */
  readonly namesCulprits?: boolean;
  /** The leaders of the first partitions, in place of broker 1. */
  readonly leaders?: number[];
}

const text = (bytes) => bytes && Buffer.from(bytes).toString();
const recordsOf = (batch: StoredBatch) => batch.records().map((record) => ({ ...record, value: text(record.value) }));
const errorNameOf = (code) => Object.keys(errorCodes).find((name) => code && errorCodes[name] === code);

/**
 * Two brokers, at which a test can decide each batch's fate. Broker 1 starts as the coordinator, and as the leader of
 * "orders". That topic refuses a value that starts with "bad".
 */
export class ProducerCluster extends TestCluster {
  /** Every batch that a broker read, with the error or the fate that it met. */
  readonly arrivals = [];
  fateOf: (arrival) => Fate = () => undefined;

  constructor(
    partitionCount = 1,
    { maxBatchBytes = 1_048_588, namesCulprits = true, leaders = [], ...options }: Options = {},
  ) {
    const brokerConfigs = { "auto.create.topics.enable": false, "message.max.bytes": maxBatchBytes };
    super({ brokers: 2, brokerConfigs, ...options });
    for (const name of ["__consumer_offsets", "__transaction_state"]) this.createTopic(name);
    for (const partition of this.createTopic(TOPIC, partitionCount).partitions)
      refuseBadValues(partition, namesCulprits);
    for (const [partition, leaderId] of leaders.entries()) this.elect(partition, leaderId);
    this.hook("Produce", (request) => this.#produce(request));
  }

  get topic() {
    return this.model.topics.find({ name: TOPIC });
  }

  /** `outcomeOf(value)` sends to the topic, and never rejects. */
  producer(config = {}) {
    const producer = super.producer(config);
    const outcomeOf = (value, fields = {}) => producer.send({ topic: TOPIC, value, ...fields }).catch((error) => error);
    return Object.assign(producer, { outcomeOf });
  }

  /** What befalls the next batches, in order. */
  script(...fates: Fate[]) {
    this.fateOf = () => fates.shift();
  }

  /** All that was written, whether or not its transaction was committed. */
  records(partition = 0) {
    return [...this.topic.partitions[partition].log.batches()].filter(({ isControl }) => !isControl).flatMap(recordsOf);
  }

  values(partition = 0) {
    return this.records(partition).map(({ value }) => value);
  }

  /** -1 for no leader. */
  elect(partition: number, leaderId: number, name = TOPIC) {
    this.model.moveLeader(this.model.topics.partition({ name }, partition), leaderId);
  }

  createTopic(name: string, partitionCount = 1) {
    const { topics } = this.model;
    return topics.create(topics.plan({ name, assignments: Array(partitionCount).fill([1, 2]) }));
  }

  addPartition(leaderId: number) {
    this.model.topics.addPartitions(this.topic, [[leaderId]]);
  }

  /** Each batch goes to the broker alone, since each has a fate of its own. */
  async #produce(request) {
    const answers = [];
    for (const topic of request.body.topicData) {
      for (const data of topic.partitionData) {
        const body = { ...request.body, topicData: [{ ...topic, partitionData: [data] }] };
        answers.push(await this.#meetFate({ ...request, body }, data));
      }
    }
    if (answers.includes("cut")) return request.socket.hangUp();
    if (answers.includes("silent")) return silence();
    if (request.body.acks === 0) return undefined;
    return {
      responses: answers.flatMap(({ responses }) => responses),
      nodeEndpoints: answers.flatMap(({ nodeEndpoints }) => nodeEndpoints),
    };
  }

  async #meetFate(request, { index, records }) {
    const batch = new StoredBatch(records);
    const arrival = {
      partition: index,
      size: records.length,
      producerId: batch.producerId,
      epoch: batch.producerEpoch,
      sequence: batch.baseSequence,
      count: batch.count,
      broker: request.brokerId,
      time: this.clock.now(),
    };
    const [, isAfter, fate] = /^(after:)?(.*)/.exec(this.fateOf(arrival) ?? "after:");
    const isLost = fate === "cut" || fate === "silent";
    const answer = await (isAfter ? this.serve(request) : !isLost && this.refuse(request, fate));
    const part = answer?.responses?.[0].partitionResponses[0];
    if (part?.errorCode === 0 && fate in errorCodes)
      Object.assign(part, { errorCode: errorCodes[fate], baseOffset: -1n });
    this.arrivals.push({ ...arrival, answer: errorNameOf(part?.errorCode) ?? fate });
    return isLost ? fate : answer;
  }
}

/** As a broker does that checks values against a schema. */
function refuseBadValues(partition, namesCulprits: boolean) {
  const append = partition.append.bind(partition);
  partition.append = (batch) => {
    const errors = recordsOf(batch).flatMap(({ value }, batchIndex) =>
      value?.startsWith("bad") ? [{ batchIndex, batchIndexErrorMessage: `"${value}" will not do.` }] : [],
    );
    if (errors.length > 0) throw new RecordsRefusal("INVALID_RECORD", namesCulprits ? errors : []);
    return append(batch);
  };
}

/** A producer that has its metadata, its id and its connection, and has written "first". */
export async function warmedUp(config = {}, partitionCount = 1, options: Options = {}) {
  const brokers = new ProducerCluster(partitionCount, options);
  const producer = brokers.producer(config);
  await brokers.clock.until(producer.outcomeOf("first", { partition: 0 }));
  brokers.arrivals.length = 0;
  return { brokers, producer, clock: brokers.clock };
}

/** How many records each batch had. */
export const countsOf = ({ arrivals }) => arrivals.map(({ count }) => count);

import { onTestFinished } from "vitest";
import { Producer } from "../../src/producer/producer.ts";
import { errorCodes } from "../../src/protocol/error-codes.ts";
import { decodeRecords } from "../../src/protocol/index.ts";
import { recordingLogger } from "../support/consumers.ts";
import { ScriptedCluster } from "../support/scripted-cluster.ts";

export const TOPIC = "orders";
const TOPIC_ID = "AAAAAAAAAAAAAAAAAAAAAQ";
const BROKERS = [1, 2].map((nodeId) => ({ nodeId, host: `broker${nodeId}.test`, port: 9092 }));
const BATCHES_REMEMBERED = 5;
const text = (bytes) => bytes && Buffer.from(bytes).toString();

/** An error's name; "after:" and a name, to append first; "cut" or "after:cut" to hang up; "silent" for no answer. */
export type Fate = string | undefined;

/** Two brokers with one topic, which check sequences and epochs by Kafka's rules. */
export class ScriptedBrokers extends ScriptedCluster {
  readonly partitions;
  /** Every batch that arrived, with the answer that it got. */
  readonly arrivals = [];
  fateOf: (arrival) => Fate = () => undefined;
  maxBatchBytes = Infinity;
  /** Whether a refusal says which records are to blame, as from Kafka 2.4 on. */
  namesCulprits = true;
  transactionVersion = 2;
  firstEpoch = 0;
  #producerIds = 1000n;

  constructor(partitionCount = 1) {
    super();
    this.partitions = Array.from({ length: partitionCount }, () => ({
      leaderId: 1,
      leaderEpoch: 0,
      log: [],
      producers: new Map(),
    }));
    const versions = this.handlers.ApiVersions;
    Object.assign(this.handlers, {
      ApiVersions: (request) => ({
        ...versions(request),
        finalizedFeatures: [{ name: "transaction.version", maxVersionLevel: this.transactionVersion }],
      }),
      Metadata: ({ body }) => ({ brokers: BROKERS, topics: body.topics.map(({ name }) => this.#describe(name)) }),
      FindCoordinator: ({ version }) => (version >= 4 ? { coordinators: [BROKERS[0]] } : BROKERS[0]),
      InitProducerId: ({ body: { producerId, producerEpoch } }) =>
        producerId < 0n
          ? { producerId: this.#producerIds++, producerEpoch: this.firstEpoch }
          : { producerId, producerEpoch: producerEpoch + 1 },
      AddPartitionsToTxn: () => ({}),
      AddOffsetsToTxn: () => ({}),
      TxnOffsetCommit: () => ({}),
      EndTxn: ({ body, version }) =>
        version >= 5 ? { producerId: body.producerId, producerEpoch: body.producerEpoch + 1 } : {},
      Produce: (request) => this.#produce(request),
    });
  }

  /** It closes with the test. `send(value)` goes to the topic, and gives its outcome without ever rejecting. */
  producer(config = {}) {
    const logger = recordingLogger();
    const producer = new Producer({ "bootstrap.servers": "broker1.test:9092", logger, ...config }, this.platform);
    onTestFinished(() => this.clock.until(producer.close(0)));
    const outcomeOf = (value, fields = {}) => producer.send({ topic: TOPIC, value, ...fields }).catch((error) => error);
    return Object.assign(producer, { warnings: logger.warnings, outcomeOf });
  }

  /** What befalls the next batches, in order. */
  script(...fates: Fate[]) {
    this.fateOf = () => fates.shift();
  }

  values(partition = 0) {
    return this.partitions[partition].log.map(({ value }) => value);
  }

  elect(partition: number, leaderId: number) {
    this.partitions[partition].leaderId = leaderId;
    this.partitions[partition].leaderEpoch++;
  }

  #describe(name: string) {
    if (name !== TOPIC) return { name, errorCode: errorCodes.UNKNOWN_TOPIC_OR_PARTITION };
    const partitions = this.partitions.map((partition, partitionIndex) => ({ ...partition, partitionIndex }));
    return { name, topicId: TOPIC_ID, partitions };
  }

  #produce({ body, socket }) {
    // A broker takes one request at a time from a connection.
    if (socket.isStuck) return undefined;
    const partitionResponses = body.topicData[0].partitionData.map(({ index, records }) => {
      const header = Buffer.from(records);
      const arrival = {
        partition: index,
        size: records.length,
        producerId: header.readBigInt64BE(43),
        epoch: header.readInt16BE(51),
        sequence: header.readInt32BE(53),
        records: [...decodeRecords(records)].map((record) => ({ ...record, value: text(record.value) })),
        broker: BROKERS.find(({ host }) => host === socket.address.host).nodeId,
        time: this.clock.now(),
      };
      const [, isAfter, fate] = /^(after:)?(.*)/.exec(this.fateOf(arrival) ?? "after:");
      let answer = isAfter ? this.#append(arrival) : undefined;
      if (fate in errorCodes && !answer?.error) answer = { error: fate };
      if (fate === "cut") socket.hangUp();
      socket.isStuck ||= fate === "cut" || fate === "silent";
      this.arrivals.push({ ...arrival, answer: answer?.error ?? fate });
      return { index, baseOffset: -1n, ...answer, errorCode: errorCodes[answer?.error ?? "NONE"] };
    });
    if (socket.isStuck || body.acks === 0) return undefined;
    return { responses: [{ name: TOPIC, topicId: TOPIC_ID, partitionResponses }] };
  }

  #append({ partition, size, producerId, epoch, sequence, records, broker }) {
    const { leaderId, log, producers } = this.partitions[partition];
    if (broker !== leaderId) return { error: "NOT_LEADER_OR_FOLLOWER" };
    if (size > this.maxBatchBytes) return { error: "MESSAGE_TOO_LARGE" };
    const recordErrors = records.flatMap(({ value }, batchIndex) =>
      value?.startsWith("bad") ? [{ batchIndex, batchIndexErrorMessage: `"${value}" will not do.` }] : [],
    );
    if (recordErrors.length > 0)
      return { error: "INVALID_RECORD", recordErrors: this.namesCulprits ? recordErrors : [] };

    const baseOffset = BigInt(log.length);
    if (producerId >= 0n) {
      const known = producers.get(producerId);
      if (epoch < known?.epoch) return { error: "INVALID_PRODUCER_EPOCH" };
      const recent = epoch === known?.epoch ? known.recent : [];
      const original = recent.find((batch) => batch.sequence === sequence && batch.count === records.length);
      if (original) return { baseOffset: original.baseOffset };
      const last = recent.at(-1);
      // A producer that is not known may start anywhere.
      if (known && sequence !== (last ? last.sequence + last.count : 0))
        return { error: "OUT_OF_ORDER_SEQUENCE_NUMBER" };
      const batch = { sequence, count: records.length, baseOffset };
      producers.set(producerId, { epoch, recent: [...recent, batch].slice(-BATCHES_REMEMBERED) });
    }
    log.push(...records);
    return { baseOffset };
  }
}

/** A producer that has its metadata, its id and its connection, and has written "first". */
export async function warmedUp(config = {}, partitionCount = 1, prepare?: (brokers: ScriptedBrokers) => void) {
  const brokers = new ScriptedBrokers(partitionCount);
  prepare?.(brokers);
  const producer = brokers.producer(config);
  await brokers.clock.until(producer.outcomeOf("first", { partition: 0 }));
  brokers.arrivals.length = 0;
  return { brokers, producer, clock: brokers.clock };
}

/** How many records each batch had. */
export const countsOf = ({ arrivals }) => arrivals.map(({ records }) => records.length);

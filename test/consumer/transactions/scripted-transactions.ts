import { onTestFinished } from "vitest";
import { Producer } from "../../../src/producer/producer.ts";
import { errorCodes } from "../../../src/protocol/error-codes.ts";
import { decodeRecords } from "../../../src/protocol/index.ts";
import { batch } from "../../support/batches.ts";
import { recordingLogger } from "../../support/consumers.ts";
import { ScriptedGroup } from "../../support/scripted-group.ts";
import { TOPIC } from "../../support/scripted-log.ts";

const OUTPUTS = { out: "AAAAAAAAAAAAAAAAAAAABQ", "orders-dlt": "AAAAAAAAAAAAAAAAAAAABg" };

/** The values of an input partition: "a0", "a1", ... for the first, "b0", ... for the second. */
export const inputOf = (partition: number, count: number) =>
  Array.from({ length: count }, (_, at) => `${"abcdef"[partition]}${at}`);

export const without = (inputs: string[][], ...left: string[]) =>
  inputs.map((values) => values.filter((value) => !left.includes(value)));

/** A group's broker that is also the coordinator of one transactional id, and has two topics to write to. */
export class ScriptedTransactions extends ScriptedGroup {
  /** What a read_committed consumer would get. The broker refuses a value that starts with "bad". */
  readonly output = { out: [], "orders-dlt": [] };
  /** How each transaction ended, and when. */
  readonly ends = [];
  /** By API, what befalls its next requests: an error's name, "unheard", or "unanswered" once it has been carried out. */
  readonly fates: Record<string, string[]> = {};
  #epoch = 0;
  #open = { records: [], offsets: new Map(), sequences: new Set() };
  #lastEnd;

  constructor(transactionVersion: number, counts: number[]) {
    super(...counts.map((count, partition) => (count > 0 ? [batch(inputOf(partition, count))] : [])));
    const { ApiVersions, Metadata, OffsetFetch } = this.handlers;
    const outputs = Object.entries(OUTPUTS).map(([name, topicId]) => ({
      name,
      topicId,
      partitions: [{ leaderId: 1 }],
    }));
    Object.assign(this.handlers, {
      ApiVersions: (request) => ({
        ...ApiVersions(request),
        finalizedFeatures: [{ name: "transaction.version", maxVersionLevel: transactionVersion }],
      }),
      Metadata: (request) => {
        const { brokers, topics } = Metadata(request);
        return { brokers, topics: [...topics, ...outputs] };
      },
      OffsetFetch: (request) =>
        this.#open.offsets.size > 0
          ? { groups: [{ errorCode: errorCodes.UNSTABLE_OFFSET_COMMIT }] }
          : OffsetFetch(request),
      AddPartitionsToTxn: () => ({}),
      AddOffsetsToTxn: () => ({}),
    });
    this.#serve(
      "InitProducerId",
      (body) => this.#init(body),
      (errorCode) => ({ errorCode }),
    );
    this.#serve(
      "EndTxn",
      (body, version) => this.#endTxn(body, version),
      (errorCode) => ({ errorCode }),
    );
    this.#serve(
      "TxnOffsetCommit",
      (body) => this.#addOffsets(body),
      (errorCode) => ({ topics: [{ name: TOPIC, partitions: [{ errorCode }] }] }),
    );
    this.#serve(
      "Produce",
      (body) => this.#produce(body),
      (errorCode, { topicData }) => ({
        responses: topicData.map(({ name, topicId }) => ({ name, topicId, partitionResponses: [{ errorCode }] })),
      }),
    );
  }

  /** What the open transaction has been sent. */
  get pending() {
    return this.#open.records.map(({ value }) => value);
  }

  producer(config = {}) {
    const logger = recordingLogger();
    const settings = { "bootstrap.servers": "broker.test:9092", "transactional.id": "t", logger, ...config };
    const producer = new Producer(settings, this.platform);
    onTestFinished(() => this.clock.until(producer.close(0)));
    return producer;
  }

  /** Another producer takes the id. */
  fence() {
    this.#end(false);
    this.#epoch += 100;
  }

  /** The coordinator forgets its members, as when their sessions have ended. */
  evict() {
    this.coordinator.LeaveGroup(
      { body: { members: [...this.coordinator.members.keys()].map((memberId) => ({ memberId })) } },
      () => {},
    );
  }

  #serve(api: string, carryOut, refusal) {
    this.handlers[api] = ({ body, version, socket }) => {
      // A broker takes one request at a time from a connection.
      if (socket.isStuck) return undefined;
      const fate = this.fates[api]?.shift();
      socket.isStuck = fate === "unheard" || fate === "unanswered";
      if (fate === "unheard") return undefined;
      const answer = fate in errorCodes ? fate : carryOut(body, version);
      if (socket.isStuck) return undefined;
      return typeof answer === "string" ? refusal(errorCodes[answer], body) : answer;
    };
  }

  #init({ producerEpoch }) {
    if (producerEpoch >= 0 && producerEpoch < this.#epoch - 1) return "PRODUCER_FENCED";
    this.#end(false);
    return { producerId: 1n, producerEpoch: ++this.#epoch };
  }

  #produce({ topicData }) {
    const batches = topicData.map(({ name, topicId, partitionData: [{ records }] }) => ({
      topic: name || Object.keys(OUTPUTS).find((each) => OUTPUTS[each] === topicId),
      epoch: Buffer.from(records).readInt16BE(51),
      sequence: Buffer.from(records).readInt32BE(53),
      values: [...decodeRecords(records)].map(({ value }) => String(Buffer.from(value))),
    }));
    if (batches.some(({ epoch }) => epoch !== this.#epoch)) return "INVALID_PRODUCER_EPOCH";
    if (batches.some(({ values }) => values.some((value) => value.startsWith("bad")))) return "INVALID_RECORD";
    for (const { topic, sequence, values } of batches) {
      const id = `${topic} ${sequence}`;
      if (!this.#open.sequences.has(id))
        this.#open.records.push(...values.map((value) => ({ topic, value, sequence })));
      this.#open.sequences.add(id);
    }
    return { responses: topicData.map(({ name, topicId }) => ({ name, topicId, partitionResponses: [{}] })) };
  }

  #addOffsets({ producerEpoch, memberId, generationIdOrMemberEpoch, topics }) {
    if (producerEpoch !== this.#epoch) return "INVALID_PRODUCER_EPOCH";
    if (memberId !== "" && !this.coordinator.members.has(memberId)) return "UNKNOWN_MEMBER_ID";
    if (memberId !== "" && generationIdOrMemberEpoch !== this.coordinator.generation) return "ILLEGAL_GENERATION";
    for (const { partitionIndex, committedOffset } of topics[0].partitions)
      this.#open.offsets.set(partitionIndex, committedOffset);
    return {};
  }

  #endTxn({ producerEpoch, committed }, version) {
    const isRepeat = version >= 5 && producerEpoch === this.#epoch - 1 && this.#lastEnd === committed;
    if (!isRepeat && producerEpoch !== this.#epoch) return "PRODUCER_FENCED";
    if (!isRepeat) this.#end(committed);
    if (version < 5) return {};
    if (!isRepeat) this.#epoch++;
    return { producerId: 1n, producerEpoch: this.#epoch };
  }

  #end(isCommit: boolean) {
    const { records, offsets } = this.#open;
    this.#open = { records: [], offsets: new Map(), sequences: new Set() };
    this.#lastEnd = isCommit;
    if (records.length + offsets.size > 0) this.ends.push({ isCommit, time: this.clock.now() });
    if (!isCommit) return;
    // A real broker would have made the batches come in this order.
    for (const { topic, value } of records.sort((a, b) => a.sequence - b.sequence)) this.output[topic].push(value);
    for (const [partition, offset] of offsets) this.committed.set(partition, offset);
  }
}

/** A consumer with auto commit, a producer that is not initialized, and a broker with `counts` records in its partitions. */
export function pipeline(transactionVersion: number, counts: number[], consumerConfig = {}, producerConfig = {}) {
  const broker = new ScriptedTransactions(transactionVersion, counts);
  const consumer = broker.member({
    "auto.offset.reset": "earliest",
    "auto.commit.interval.ms": 10,
    "retry.backoff.ms": 10,
    ...consumerConfig,
  });
  const producer = broker.producer(producerConfig);
  const stop = new AbortController();
  const outcomeOf = (run) => run.then(() => "resolved").catch((error) => error);
  const withDefaults = (options) => ({ transaction: producer, signal: stop.signal, ...options });
  return {
    broker,
    consumer,
    producer,
    stop,
    send: (value) => producer.send({ topic: "out", value }),
    /** These two give "resolved" or the error. */
    run: (handler, options = {}) => outcomeOf(consumer.run(handler, withDefaults(options))),
    runBatches: (handler, options = {}) => outcomeOf(consumer.runBatches(handler, withDefaults(options))),
    drained: (withinMs = 20_000) =>
      broker.until(() => counts.every((_, at) => (broker.committed.get(at) ?? 0n) === broker.endOf(at)), withinMs),
    /** The committed output, partition by partition. */
    copies: () => counts.map((_, at) => broker.output.out.filter((value) => value[0] === "abcdef"[at])),
    inputs: counts.map((count, at) => inputOf(at, count)),
  };
}

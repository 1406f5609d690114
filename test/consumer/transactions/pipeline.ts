import { decodeRecords } from "../../../src/protocol/index.ts";
import { outcomeOf as attempt } from "../../../src/testing/apis/handler.ts";
import { batch } from "../../support/batches.ts";
import { valuesOf } from "../../support/consumers.ts";
import { OrdersCluster } from "../../support/orders-cluster.ts";
import { silence } from "../../support/test-cluster.ts";

const OUTPUTS = ["out", "orders-dlt"];
const textOf = ({ value }) => String(Buffer.from(value));

/** The values of an input partition: "a0", "a1", ... for the first, "b0", ... for the second. */
export const inputOf = (partition: number, count: number) =>
  Array.from({ length: count }, (_, at) => `${"abcdef"[partition]}${at}`);

export const without = (inputs: string[][], ...left: string[]) =>
  inputs.map((values) => values.filter((value) => !left.includes(value)));

/** An OrdersCluster with two topics to write to. It refuses a value that starts with "bad". */
class PipelineCluster extends OrdersCluster {
  /** By API, what befalls its next requests: an error's name, "unheard", or "unanswered" once it has been carried out. */
  readonly fates: Record<string, string[]> = {};

  constructor(transactionVersion: 1 | 2, counts: number[]) {
    const logs = counts.map((count, partition) => (count > 0 ? [batch(inputOf(partition, count))] : []));
    super(...logs, { transactionVersion, topics: Object.fromEntries(OUTPUTS.map((name) => [name, 1])) });
    this.hook("Produce", (request, usual) => {
      const bad = request.body.topicData.find(({ partitionData: [{ records }] }) =>
        [...decodeRecords(records)].some((record) => textOf(record).startsWith("bad")),
      );
      return bad ? this.refuse(request, "INVALID_RECORD", this.model.topics.get(bad).name) : usual();
    });
    for (const api of ["InitProducerId", "Produce", "TxnOffsetCommit", "EndTxn"]) {
      this.hook(api, (request, usual) => {
        const fate = this.fates[api]?.shift();
        if (fate === "unheard") return silence();
        if (fate === "unanswered") return usual().then(silence);
        return fate ? this.refuse(request, fate) : usual();
      });
    }
  }

  /** What a read_committed consumer would get, by topic. */
  get output() {
    const read = (name) => valuesOf(this.kafka.records(name, { "value.deserializer": "string" }));
    return Object.fromEntries(OUTPUTS.map((name) => [name, read(name)]));
  }

  /** What the open transaction has been sent. */
  get pending() {
    return OUTPUTS.map((name) => this.#logOf(name))
      .flatMap((log) => [...log.batches(log.lastStableOffset)])
      .flatMap((stored) => stored.records().map(textOf));
  }

  /** How each transaction that wrote to "out" ended, and at what wall time. */
  get ends() {
    return [...this.#logOf("out").batches()]
      .filter(({ isControl }) => isControl)
      .map((marker) => ({ isCommit: marker.records()[0].key[3] === 1, time: marker.maxTimestamp }));
  }

  producer(config = {}) {
    return super.producer({ "transactional.id": "t", ...config });
  }

  /** Another producer takes the id. Its first try is refused if it has to abort a transaction. */
  fence() {
    const init = () => this.model.transactions.init("t", 60_000, undefined);
    if (attempt(init).errorCode) init();
  }

  #logOf(name: string) {
    return this.model.topics.partition({ name }, 0).log;
  }
}

/** A consumer with auto commit, a producer that is not initialized, and a broker with `counts` records in its partitions. */
export function pipeline(transactionVersion: 1 | 2, counts: number[], consumerConfig = {}, producerConfig = {}) {
  const broker = new PipelineCluster(transactionVersion, counts);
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

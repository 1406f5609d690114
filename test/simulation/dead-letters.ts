import type { ConsumerRecord } from "../../src/protocol/records/record.ts";
import type { InMemoryKafka } from "../../src/testing/index.ts";
import type { StoredBatch } from "../../src/testing/model/log/stored-batch.ts";

/** Watches what the members' producers write. */
export class DeadLetters {
  /** A record is in the log. Gives what to call when its producer has read an acknowledgement. */
  onWritten: (sender, topic: string, record: ConsumerRecord) => () => void = () => () => {};
  readonly #kafka: InMemoryKafka;
  /** A batch that is sent again is acknowledged again, and not written again. */
  readonly #acknowledgements = new Map<StoredBatch, (() => void)[]>();

  constructor(kafka: InMemoryKafka) {
    this.#kafka = kafka;
  }

  onProduced(request, { responses }) {
    const { topics } = this.#kafka.server.model;
    const due: (() => void)[] = [];
    for (const topic of responses) {
      for (const { index, errorCode, baseOffset } of topic.partitionResponses) {
        if (errorCode) continue;
        const partition = topics.partition(topic, index);
        const [batch] = partition.log.batches(Number(baseOffset));
        const written = (record: ConsumerRecord) => this.onWritten(request.member, partition.topic, record);
        if (!this.#acknowledgements.has(batch)) this.#acknowledgements.set(batch, batch.records().map(written));
        due.push(...this.#acknowledgements.get(batch));
      }
    }
    request.onAnswered = () => {
      for (const acknowledge of due) acknowledge();
    };
  }
}

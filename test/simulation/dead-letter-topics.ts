import { errorCodes } from "../../src/protocol/error-codes.ts";
import { type DecodedRecord, decodeRecords } from "../../src/protocol/index.ts";
import { formatUuid } from "../../src/protocol/types.ts";

const PARTITIONS = 2;
/** Where a batch has its producer id, epoch and base sequence, and then its count of records. */
const [PRODUCER_AT, SEQUENCE_AT, COUNT_AT] = [43, 53, 57];

/** The topics that the simulation's producers write to: any whose name ends in "-dlt". No subscription sees them. */
export class DeadLetterTopics {
  /** A record is in the log. Gives what to call when its producer has read an acknowledgement. */
  onWritten: (sender, topic: string, record: DecodedRecord) => () => void = () => () => {};
  readonly #brokers;
  readonly #topics = new Map<string, { id: string; partitions }>();
  #producers = 0n;

  constructor(brokers) {
    this.#brokers = brokers;
  }

  topic(name: string) {
    if (name.endsWith("-dlt") && !this.#topics.has(name)) {
      const id = formatUuid(new Uint8Array(16).fill(128 + this.#topics.size));
      const partitions = Array.from({ length: PARTITIONS }, (_, partition) => ({
        name,
        partition,
        leaderId: partition + 1,
        leaderEpoch: 0,
        end: 0,
        nextSequences: new Map<string, number>(),
        written: new Map<string, { baseOffset: bigint; acknowledge: () => void }>(),
      }));
      this.#topics.set(name, { id, partitions });
    }
    return this.#topics.get(name);
  }

  newProducer() {
    return { producerId: ++this.#producers, producerEpoch: 0 };
  }

  produce(request, injected: number) {
    const acknowledgements: (() => void)[] = [];
    request.onAnswered = () => {
      for (const acknowledge of acknowledgements) acknowledge();
    };
    const responses = request.body.topicData.map(({ name, topicId, partitionData }) => {
      const { partitions } = this.#topics.get(name) ?? [...this.#topics.values()].find(({ id }) => id === topicId);
      const partitionResponses = partitionData.map(({ index, records }) => {
        const errorCode = injected || this.#brokers.leaderError(partitions[index], request.brokerId, -1);
        const written = errorCode ? undefined : this.#append(request.member, partitions[index], Buffer.from(records));
        if (!written) return { index, errorCode: errorCode || errorCodes.OUT_OF_ORDER_SEQUENCE_NUMBER };
        acknowledgements.push(written.acknowledge);
        return { index, baseOffset: written.baseOffset };
      });
      return { name, topicId, partitionResponses };
    });
    return { responses };
  }

  /** A batch that comes again is not written again. Gives nothing if an earlier batch of its producer is missing. */
  #append(sender, partition, batch: Buffer) {
    const producer = batch.toString("hex", PRODUCER_AT, SEQUENCE_AT);
    const sequence = batch.readInt32BE(SEQUENCE_AT);
    const id = `${producer} ${sequence}`;
    if (sequence === (partition.nextSequences.get(producer) ?? 0)) {
      const each = [...decodeRecords(batch)].map((record) => this.onWritten(sender, partition.name, record));
      const acknowledge = () => {
        for (const acknowledgeOne of each) acknowledgeOne();
      };
      partition.written.set(id, { baseOffset: BigInt(partition.end), acknowledge });
      partition.nextSequences.set(producer, sequence + batch.readInt32BE(COUNT_AT));
      partition.end += each.length;
    }
    return partition.written.get(id);
  }
}

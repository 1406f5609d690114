// Made-up share consumers and transactional producers, and what the report says of them.
import { analyse } from "../../src/debug/report/analysis.ts";
import { batch } from "../support/batches.ts";
import { fixture, Tale } from "./support.ts";

const TOPIC_ID = "AAAAAAAAAAAAAAAAAAAAAQ";

export const analysisOf = (source: Tale | string) => analyse(source instanceof Tale ? source.save() : fixture(source));

/** The problems and warnings, and with `notes` those too. */
export async function told(source: Tale | string, { notes = false } = {}) {
  const { findings } = await analysisOf(source);
  return findings
    .filter(({ severity }) => notes || severity !== "note")
    .map(({ severity, title, detail }) => `${severity}: ${title}. ${detail}`);
}

export function sharing() {
  const tale = new Tale();
  const client = tale.client("worker");
  const member = { groupId: "g", memberId: "m", shareSessionEpoch: 1 };
  const inTopic = (partition: object) => [{ topicId: TOPIC_ID, partitions: [partition] }];
  const range = (first: number, last: number) => ({ firstOffset: BigInt(first), lastOffset: BigInt(last) });
  client.ask(0, "Metadata", 12, {}, { topics: [{ name: "t", topicId: TOPIC_ID }] });
  client.ask(0, "ShareGroupHeartbeat", 1, { groupId: "g", memberId: "m" }, { memberEpoch: 1 });
  return {
    tale,
    client,
    fail: (time: number, errorCode: number) =>
      client.ask(time, "ShareFetch", 2, member, { responses: inTopic({ errorCode }) }),
    acquire(time: number, first: number, last: number) {
      const responses = inTopic({ acquiredRecords: [{ ...range(first, last), deliveryCount: 1 }] });
      client.ask(time, "ShareFetch", 2, member, { acquisitionLockTimeoutMs: 1000, responses });
    },
    acknowledge(time: number, first: number, last: number, acknowledgeTypes: number[], api = "ShareFetch") {
      const topics = inTopic({ acknowledgementBatches: [{ ...range(first, last), acknowledgeTypes }] });
      client.ask(time, api, 2, { ...member, topics }, {});
    },
    close: (time: number) => client.ask(time, "ShareAcknowledge", 2, { ...member, shareSessionEpoch: -1 }, {}),
    wait: (time: number) => client.ask(time, "Metadata", 12, {}, {}),
  };
}

export function producing(tale: Tale, clientId: string, transactionalId = "tx") {
  const client = tale.client(clientId);
  let identity = { producerId: 7n, producerEpoch: 0 };
  return {
    init(time: number, producerEpoch: number, errorCode = 0) {
      identity = { producerId: 7n, producerEpoch };
      client.ask(
        time,
        "InitProducerId",
        4,
        { transactionalId, transactionTimeoutMs: 5000 },
        { ...identity, errorCode },
      );
    },
    send(time: number, errorCode = 0) {
      const topicData = [{ name: "t", partitionData: [{ records: batch(["a"], { transaction: identity }) }] }];
      const responses = [{ name: "t", partitionResponses: [{ errorCode }] }];
      client.ask(time, "Produce", 9, { transactionalId, acks: -1, topicData }, { responses });
    },
    end: (time: number, errorCode = 0, committed = true) =>
      client.ask(time, "EndTxn", 3, { transactionalId, ...identity, committed }, { errorCode }),
  };
}

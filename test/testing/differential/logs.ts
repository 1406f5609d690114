import { compressorFor } from "../../../src/compression/compress.ts";
import { batch, concat, withCrc } from "../../support/batches.ts";
import { EPOCH, readingSteps } from "./reading.ts";
import type { Session } from "./session.ts";

const TOPIC_CONFIGS = [
  { "cleanup.policy": "compact" },
  { "max.message.bytes": "200" },
  { "message.timestamp.type": "LogAppendTime" },
  { "message.timestamp.before.max.ms": "1000" },
  { "compression.type": "gzip" },
  { "compression.type": "uncompressed" },
  { "min.insync.replicas": "2" },
];

function edited(bytes: Uint8Array, edit: (buffer: Buffer) => void) {
  const copy = Buffer.from(bytes);
  edit(copy);
  return withCrc(copy);
}

/** Writes good and bad batches, with and without sequence numbers, and reads and deletes them. */
export async function logs(s: Session) {
  const configs = s.pick(TOPIC_CONFIGS);
  const topics = [await s.createTopic("plain", 2), await s.createTopic("special", 2, configs)];
  await s.coordinatorsReady([]);
  const { producerId } = await s.ask("InitProducerId", { transactionalId: null });
  const sequences = new Map<string, { next: number; last: number }>();
  let epoch = 0;

  const goodBatch = (count: number) => {
    const records = Array.from({ length: count }, () => ({
      key: s.mostly("k", null),
      value: "v".repeat(s.mostly(10, 300)),
      timestamp: s.chance(0.03) ? 4_000_000_000_000 : EPOCH + s.between(0, 100),
    }));
    const type = s.pick([undefined, undefined, "gzip", "snappy", "lz4"] as const);
    return batch(records, { codec: type && { type, compress: compressorFor(type, undefined) } });
  };
  const send = async (topic, index: number, records: Uint8Array | null, acks = -1) => {
    const body = { acks, timeoutMs: 30_000, topicData: [{ ...topic, partitionData: [{ index, records }] }] };
    return (await s.ask("Produce", body)).responses?.[0].partitionResponses[0];
  };
  const write = () =>
    send(
      s.mostly(s.pick(topics), s.missingTopic),
      s.mostly(s.between(0, 1), 2, -1),
      goodBatch(s.between(1, 3)),
      s.chance(0.05) ? 2 : -1,
    );
  const writeBadly = () => {
    const good = batch([
      { key: "a", timestamp: EPOCH },
      { key: "b", timestamp: EPOCH },
    ]);
    const bad = s.pick([
      new Uint8Array(),
      good.subarray(0, good.length - 1),
      concat(good, good),
      concat(good.subarray(0, -1), Uint8Array.of(1)),
      edited(good, (bytes) => bytes.writeBigInt64BE(5n, 0)),
      edited(good, (bytes) => bytes.writeInt32BE(3, 8)),
      edited(good, (bytes) => bytes.writeInt8(3, 16)),
      edited(good, (bytes) => bytes.writeInt16BE(0x20, 21)),
      edited(good, (bytes) => bytes.writeInt16BE(0x10, 21)),
      edited(good, (bytes) => bytes.writeInt32BE(5, 23)),
      edited(good, (bytes) => bytes.writeBigInt64BE(1n, 35)),
      edited(good, (bytes) => bytes.writeBigInt64BE(producerId, 43)),
      edited(good, (bytes) => bytes.writeInt32BE(0, 57)),
    ]);
    return send(topics[0], 0, bad);
  };
  const writeInSequence = async () => {
    if (s.chance(0.1)) epoch++;
    const index = s.between(0, 1);
    const usedEpoch = s.mostly(epoch, Math.max(0, epoch - 1));
    const state = sequences.get(`${index} ${usedEpoch}`) ?? { next: 0, last: 0 };
    const sequence = s.pick([state.next, state.next, state.next, state.last, 0, state.next + 2]);
    const records = edited(goodBatch(2), (bytes) => {
      bytes.writeBigInt64BE(producerId, 43);
      bytes.writeInt16BE(usedEpoch, 51);
      bytes.writeInt32BE(sequence, 53);
    });
    const { errorCode } = await send(topics[0], index, records);
    if (errorCode === 0 && sequence >= state.next)
      sequences.set(`${index} ${usedEpoch}`, { next: sequence + 2, last: sequence });
  };
  const deleteRecords = () => {
    const partitions = [{ partitionIndex: s.mostly(1, 2), offset: BigInt(s.pick([0, 1, 2, 3, -1, -2, 1000])) }];
    return s.ask("DeleteRecords", {
      timeoutMs: 30_000,
      topics: [{ ...s.mostly(s.pick(topics), s.missingTopic), partitions }],
    });
  };
  await s.wander(120, [
    [8, write],
    [2, writeBadly],
    [5, writeInSequence],
    [1, deleteRecords],
    ...readingSteps(s, topics, {
      hasKnownSizes: !configs["compression.type"],
      hasKnownTimes: !configs["message.timestamp.type"],
    }),
  ]);
}

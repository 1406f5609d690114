import { batch } from "../../support/batches.ts";
import { fetchOffsets, offsetsToCommit } from "./offsets.ts";
import { EPOCH, readingSteps } from "./reading.ts";
import type { Session } from "./session.ts";

/** Two producers, each of either version of transactions, that sometimes act as zombies or skip a step. */
export async function transactions(s: Session) {
  const topic = await s.createTopic("log", 2);
  const groupId = s.name("group");
  const producers = ["one", "two"].map((short) => ({
    transactionalId: s.name(short),
    isVersion2: s.chance(0.5),
    producerId: -1n,
    producerEpoch: -1,
    sequences: new Map<string, number>(),
  }));
  await s.coordinatorsReady([groupId, ...producers.map(({ transactionalId }) => transactionalId)]);

  const claimOf = ({ transactionalId, producerId, producerEpoch }) => ({
    transactionalId,
    producerId,
    producerEpoch: s.mostly(producerEpoch, producerEpoch, Math.max(0, producerEpoch - 1), producerEpoch + 1),
  });
  const versionOf = (api: string, { isVersion2 }, since: number) =>
    isVersion2 ? s.version(api, since) : s.version(api, undefined, since - 1);
  const adopt = async (producer, { errorCode, producerId, producerEpoch }) => {
    if (errorCode === 0 && producerId >= 0n) Object.assign(producer, { producerId, producerEpoch });
    await s.markersWritten(producer.transactionalId);
  };

  const init = async (producer = s.pick(producers), isFirst = false) => {
    const version = s.version("InitProducerId");
    const claim =
      version >= 3 && !isFirst && s.chance(0.5) ? claimOf(producer) : { transactionalId: producer.transactionalId };
    const transactionTimeoutMs = isFirst ? 600_000 : s.mostly(600_000, 0, 900_001);
    await adopt(producer, await s.ask("InitProducerId", { ...claim, transactionTimeoutMs }, version));
  };
  const addPartitions = (producer, partitions: number[]) => {
    const { transactionalId, producerId, producerEpoch } = claimOf(producer);
    return s.ask("AddPartitionsToTxn", {
      v3AndBelowTransactionalId: s.chance(0.05) ? s.name("group") : transactionalId,
      v3AndBelowProducerId: producerId,
      v3AndBelowProducerEpoch: producerEpoch,
      v3AndBelowTopics: [{ name: topic.name, partitions }],
    });
  };
  const write = async () => {
    const [producer, index] = [s.pick(producers), s.between(0, 1)];
    if (!producer.isVersion2 && s.chance(0.85)) await addPartitions(producer, s.mostly([index], [index, 2]));
    const { transactionalId, ...identity } = claimOf(producer);
    const key = `${index} ${identity.producerEpoch}`;
    const next = producer.sequences.get(key) ?? 0;
    const baseSequence = s.mostly(next, Math.max(0, next - 1), next + 1);
    const records = batch([{ value: "v", timestamp: EPOCH + s.between(0, 100) }], {
      transaction: { ...identity, baseSequence },
    });
    const body = {
      transactionalId,
      acks: -1,
      timeoutMs: 30_000,
      topicData: [{ ...topic, partitionData: [{ index, records }] }],
    };
    const { responses } = await s.ask("Produce", body, versionOf("Produce", producer, 12));
    if (responses[0].partitionResponses[0].errorCode === 0)
      producer.sequences.set(key, Math.max(next, baseSequence + 1));
  };
  const commitOffsets = async () => {
    const producer = s.pick(producers);
    if (!producer.isVersion2 && s.chance(0.85)) await s.ask("AddOffsetsToTxn", { ...claimOf(producer), groupId });
    const version = versionOf("TxnOffsetCommit", producer, 5);
    const member = version >= 3 && s.chance(0.1) ? { memberId: "nobody", generationIdOrMemberEpoch: 1 } : {};
    await s.ask(
      "TxnOffsetCommit",
      { ...claimOf(producer), ...member, groupId, topics: offsetsToCommit(s, topic) },
      version,
    );
  };
  const end = async () => {
    const producer = s.pick(producers);
    await adopt(
      producer,
      await s.ask("EndTxn", { ...claimOf(producer), committed: s.chance(0.6) }, versionOf("EndTxn", producer, 5)),
    );
  };

  for (const producer of producers) await init(producer, true);
  await s.wander(100, [
    [2, init],
    [10, write],
    [4, commitOffsets],
    [6, end],
    [3, () => fetchOffsets(s, groupId, topic)],
    [1, () => s.ask("OffsetCommit", { groupId, topics: offsetsToCommit(s, topic) })],
    ...readingSteps(s, [topic], { hasKnownTimes: false }),
  ]);
  // An open transaction would hold up other tests that read the offsets topic of the shared broker.
  for (const producer of producers) await init(producer, true);
}

import { decodeRecords } from "../../../src/protocol/index.ts";
import type { Session } from "./session.ts";

/** The timestamps of the scenarios' records start here. */
export const EPOCH = 1_600_000_000_000;

/** Kafka finds the aborted transactions through a sparse index, so it may also list some that start later. */
function withoutLaterAborts(response) {
  for (const partition of response.responses.flatMap(({ partitions }) => partitions)) {
    const last = [...decodeRecords(partition.records)].at(-1)?.offset ?? -1n;
    partition.abortedTransactions &&= partition.abortedTransactions.filter(({ firstOffset }) => firstOffset <= last);
  }
  return response;
}

/**
 * Steps that read topics of two partitions. Only with `hasKnownSizes` do fetches meet their limits, and only with
 * `hasKnownTimes` is the latest timestamp asked for: a broker's own timestamps may or may not be equal.
 */
export function readingSteps(s: Session, topics, { hasKnownSizes = true, hasKnownTimes = true }) {
  const topic = () => s.mostly(s.pick(topics), s.missingTopic);
  const partition = () => s.mostly(s.between(0, 1), 2);
  const currentLeaderEpoch = () => s.mostly(s.pick([-1, 0]), 1);
  const limit = () => (hasKnownSizes ? s.pick([1 << 20, 1 << 20, 0, 100, 250]) : 1 << 20);
  const session = { id: 0, epoch: 0, version: s.version("Fetch", 7) };
  const wanted = (topic, partition: number) => ({
    ...topic,
    partitions: [
      {
        partition,
        fetchOffset: BigInt(s.mostly(s.pick([0, 0, 1, 2, 4, 7]), -1, 1000)),
        partitionMaxBytes: limit(),
        currentLeaderEpoch: currentLeaderEpoch(),
      },
    ],
  });

  const fetch = () =>
    s.ask(
      "Fetch",
      { isolationLevel: s.between(0, 1), maxBytes: limit(), topics: [wanted(topic(), partition())] },
      undefined,
      withoutLaterAborts,
    );
  const fetchInSession = async () => {
    const sessionEpoch = s.mostly(session.epoch, 0, -1, session.epoch + 1);
    const body = {
      sessionId: session.id,
      sessionEpoch,
      isolationLevel: s.between(0, 1),
      topics: sessionEpoch <= 0 || s.chance(0.5) ? [wanted(s.pick(topics), s.between(0, 1))] : [],
      forgottenTopicsData: s.chance(0.2) ? [{ ...s.pick(topics), partitions: [s.between(0, 1)] }] : [],
    };
    const { errorCode, sessionId } = await s.ask("Fetch", body, session.version, withoutLaterAborts);
    if (errorCode === 0)
      Object.assign(session, { id: sessionId, epoch: sessionId ? Math.max(sessionEpoch, 0) + 1 : 0 });
  };
  const listOffsets = () => {
    const version = s.version("ListOffsets");
    const timestamp = BigInt(
      s.pick([
        -1,
        -1,
        -2,
        hasKnownTimes ? -3 : -1,
        s.between(-7, -4),
        0,
        EPOCH + s.between(0, 100),
        EPOCH + s.between(0, 100),
      ]),
    );
    const partitions = [{ partitionIndex: partition(), timestamp, currentLeaderEpoch: currentLeaderEpoch() }];
    const body = {
      replicaId: -1,
      isolationLevel: version >= 2 ? s.between(0, 1) : 0,
      timeoutMs: 30_000,
      topics: [{ ...topic(), partitions }],
    };
    return s.ask("ListOffsets", body, version);
  };
  const endOfEpoch = () => {
    const partitions = [
      { partition: partition(), currentLeaderEpoch: currentLeaderEpoch(), leaderEpoch: s.between(-1, 1) },
    ];
    return s.ask("OffsetForLeaderEpoch", { replicaId: -1, topics: [{ ...topic(), partitions }] });
  };
  return [
    [4, fetch],
    [3, fetchInSession],
    [3, listOffsets],
    [1, endOfEpoch],
  ] as [number, () => Promise<unknown>][];
}

import { ListOffsets } from "../../protocol/apis/list-offsets.ts";
import type { Partition } from "../model/partition.ts";
import { refuse } from "../model/refusal.ts";
import { handle, repeated } from "./handler.ts";

const [LATEST, EARLIEST, MAX_TIMESTAMP, EARLIEST_LOCAL, LATEST_TIERED, EARLIEST_PENDING_UPLOAD] = [
  -1, -2, -3, -4, -5, -6,
];

/** The first version that has each of the special timestamps. */
const SINCE = new Map([
  [LATEST, 1],
  [EARLIEST, 1],
  [MAX_TIMESTAMP, 7],
  [EARLIEST_LOCAL, 8],
  [LATEST_TIERED, 9],
  [EARLIEST_PENDING_UPLOAD, 11],
]);

export const listOffsets = handle(ListOffsets, {
  topicsOf: ({ topics }) => topics,
  answer({ isolationLevel, topics }, { model, brokerId, version, attempt }) {
    const twice = repeated(
      topics.flatMap(({ name, partitions }) => partitions.map((each) => `${name} ${each.partitionIndex}`)),
    );
    return {
      topics: topics.map((topic) => ({
        name: topic.name,
        partitions: topic.partitions.map(({ partitionIndex, currentLeaderEpoch, timestamp }) => {
          const list = () => {
            if (twice.has(`${topic.name} ${partitionIndex}`)) refuse("INVALID_REQUEST");
            if (timestamp < 0n && version < (SINCE.get(Number(timestamp)) ?? Infinity)) refuse("UNSUPPORTED_VERSION");
            const partition = model.topics.partition(topic, partitionIndex).checkLeader(brokerId, currentLeaderEpoch);
            const found = find(partition, Number(timestamp), isolationLevel === 1);
            return version >= 4 ? found : { ...found, leaderEpoch: -1 };
          };
          return { partitionIndex, ...attempt(list, { topic }) };
        }),
      })),
    };
  },
});

function find(partition: Partition, time: number, isReadCommitted: boolean) {
  const { log } = partition;
  const end = log.visibleEnd(isReadCommitted);
  if (time === LATEST) return { offset: BigInt(end), leaderEpoch: partition.leaderEpoch };
  if (time === EARLIEST || time === EARLIEST_LOCAL)
    return { offset: BigInt(log.startOffset), leaderEpoch: partition.epochAt(log.startOffset) };
  if (time < MAX_TIMESTAMP) return {};
  const latest = () => [...log.batches()].reduce((max, { maxTimestamp }) => Math.max(max, maxTimestamp), 0);
  const record = time === MAX_TIMESTAMP ? log.firstAtOrAfter(latest(), 0) : log.firstAtOrAfter(time);
  if (!record || record.offset >= end) return {};
  return { offset: record.offset, timestamp: BigInt(record.timestamp), leaderEpoch: record.leaderEpoch ?? -1 };
}

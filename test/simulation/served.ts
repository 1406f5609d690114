import { LENGTH_AT, LOG_OVERHEAD } from "../../src/protocol/records/layout.ts";
import type { Cluster } from "./cluster.ts";
import type { PartitionView } from "./partition-view.ts";

/** One partition's part in a fetch that is answered. */
export interface Served {
  readonly partition: PartitionView;
  readonly fetchOffset: number;
  /** The bytes of whole batches that it got. */
  readonly wholeBytes: number;
}

/** All the partitions that a fetch has read, with those that only its session names. */
export function servedIn(cluster: Cluster, { body, brokerId }, { errorCode, sessionId, responses }): Served[] {
  if (errorCode) return [];
  const answers = new Map();
  for (const topic of responses)
    for (const answer of topic.partitions) answers.set(cluster.find(topic, answer.partitionIndex), answer);
  const wanted = sessionId
    ? cluster.model.fetchSessionsOf(brokerId).wantedIn(sessionId)
    : body.topics.flatMap(({ partitions, ...topic }) => partitions.map((each) => ({ ...topic, ...each })));
  return wanted.flatMap((each) => {
    const partition = cluster.find(each, each.partition);
    const { errorCode, records } = answers.get(partition) ?? {};
    if (errorCode) return [];
    return { partition, fetchOffset: Number(each.fetchOffset), wholeBytes: records ? wholeBytesOf(records) : 0 };
  });
}

/** The last batch may be cut off. */
function wholeBytesOf(records: Uint8Array) {
  const bytes = Buffer.from(records.buffer, records.byteOffset, records.length);
  let end = 0;
  while (end + LOG_OVERHEAD <= bytes.length) {
    const next = end + LOG_OVERHEAD + bytes.readInt32BE(end + LENGTH_AT);
    if (next > bytes.length) break;
    end = next;
  }
  return end;
}

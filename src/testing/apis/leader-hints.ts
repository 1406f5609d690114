import { NO_LEADER } from "../model/partition.ts";
import type { TopicKey } from "../model/topics.ts";
import type { Call, Status } from "./handler.ts";

/** KIP-951: a client that asked the wrong broker is told the leader, so that it need not ask for metadata. */
export class LeaderHints {
  readonly #call: Call;
  readonly #isSupported: boolean;
  readonly #leaders = new Set<number>();

  constructor(call: Call, sinceVersion: number) {
    this.#call = call;
    this.#isSupported = call.version >= sinceVersion;
  }

  get nodeEndpoints() {
    return [...this.#leaders].map(this.#call.nodeOf);
  }

  currentLeader(topic: TopicKey, index: number, { refusal }: Status) {
    const isMisdirected = refusal?.error === "NOT_LEADER_OR_FOLLOWER" || refusal?.error === "FENCED_LEADER_EPOCH";
    const partition = this.#isSupported && isMisdirected && this.#call.model.topics.find(topic)?.partitions[index];
    if (!partition) return undefined;
    if (partition.leaderId !== NO_LEADER) this.#leaders.add(partition.leaderId);
    return { leaderId: partition.leaderId, leaderEpoch: partition.leaderEpoch };
  }
}

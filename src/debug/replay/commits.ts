import { eachStruct } from "../wire/fields.ts";
import type { Request, Response } from "../wire/frame.ts";
import type { Message } from "../wire/message.ts";
import type { TopicNames } from "../wire/topic-names.ts";
import type { Step } from "./script.ts";

type Topic = Response<"OffsetFetch">["topics"][number];
type Commit = Pick<Topic["partitions"][number], "committedOffset" | "metadata">;

/** Of a partition in which the live client is behind: the offsets that each client committed, and the group's. */
interface Lag {
  readonly partition: string;
  readonly live: bigint;
  readonly recorded: bigint;
  readonly group: bigint;
}

/**
 * What a live client and its recorded one have committed. A recorded OffsetFetch answer takes the recorded commits for
 * granted, and would make a slower client skip the records that it had not got to.
 */
export class Commits {
  readonly #names: TopicNames;
  /** The recorded commits that no answer has passed yet, with the next last. */
  readonly #ahead: Step[];
  readonly #recorded = new Map<string, Commit>();
  /** What the client last committed, or was told to start from. */
  readonly #live = new Map<string, Commit>();

  constructor(steps: readonly Step[], names: TopicNames) {
    this.#names = names;
    this.#ahead = steps.toReversed();
  }

  follow(request: Message): void {
    this.#note(request, this.#live);
  }

  /** Changes a copy of the answer of `step`: where the client is behind, it gets its own commit, as from a broker. */
  holdBack(answer: object, step: Step): Lag[] {
    while ((this.#ahead.at(-1)?.index ?? Infinity) < step.index) {
      this.#note((this.#ahead.pop() as Step).request, this.#recorded);
    }
    const lags: Lag[] = [];
    eachStruct(answer, (struct, field) => {
      if (field !== "topics") return;
      const topic = struct as Topic;
      for (const each of topic.partitions) {
        if (each.errorCode) continue;
        const partition = this.#names.ofPartition(topic, each.partitionIndex);
        const { committedOffset: group, metadata } = each;
        const [live, recorded] = [this.#live.get(partition), this.#recorded.get(partition)?.committedOffset];
        if (live && recorded !== undefined && live.committedOffset < recorded && live.committedOffset < group) {
          // With no epoch the client validates nothing, for which the capture might have no answer.
          Object.assign(each, live, { committedLeaderEpoch: -1 });
          lags.push({ partition, live: live.committedOffset, recorded, group });
        } else {
          // Both clients go on from here, so nothing is owed.
          this.#live.set(partition, { committedOffset: group, metadata });
          this.#recorded.delete(partition);
        }
      }
    });
    return lags;
  }

  #note({ body }: Message, commits: Map<string, Commit>): void {
    for (const topic of (body as Request<"OffsetCommit"> | null)?.topics ?? []) {
      for (const { partitionIndex, committedOffset, committedMetadata: metadata } of topic.partitions) {
        commits.set(this.#names.ofPartition(topic, partitionIndex), { committedOffset, metadata });
      }
    }
  }
}

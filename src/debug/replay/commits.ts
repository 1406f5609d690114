import type { Request, Response } from "../wire/frame.ts";
import type { Message } from "../wire/message.ts";
import type { TopicNames } from "../wire/topic-names.ts";
import type { Step } from "./script.ts";

export type CommittedOffset = Response<"OffsetFetch">["topics"][number]["partitions"][number];
type Commit = Pick<CommittedOffset, "committedOffset" | "metadata">;

/**
 * What a live client and its recorded one have committed. A recorded OffsetFetch answer takes the recorded commits for
 * granted, and would make a slower client skip the records that it had not got to.
 */
export class CommitTracker {
  readonly #names: TopicNames;
  /** The recorded commits that no answer has passed yet, with the next last. */
  readonly #futureCommits: Step[];
  readonly #recorded = new Map<string, Commit>();
  /** What the client last committed, or was told to start from. */
  readonly #live = new Map<string, Commit>();
  /** Of each partition, the index of the latest step that has answered for it. */
  readonly #answeredAt = new Map<string, number>();

  /** `steps` are the commits of every recorded client. */
  constructor(steps: readonly Step[], names: TopicNames) {
    this.#names = names;
    this.#futureCommits = steps.toReversed();
  }

  onRequest(request: Message): void {
    this.#storeCommits(request, this.#live);
  }

  /** The commits of both clients, if the live one is behind and would skip records by this answer of `step`. */
  lagAt(step: Step, key: string, { committedOffset, metadata }: CommittedOffset) {
    while ((this.#futureCommits.at(-1)?.index ?? Infinity) < step.index) {
      const { request } = this.#futureCommits.pop() as Step;
      if (request.clientId === step.request.clientId) this.#storeCommits(request, this.#recorded);
    }
    const [live, recorded] = [this.#live.get(key), this.#recorded.get(key)];
    if (live && recorded && live.committedOffset < recorded.committedOffset && live.committedOffset < committedOffset) {
      return { live, recorded };
    }
    // Both clients go on from here, so nothing is owed. An old answer that is given again says nothing of that.
    if (step.index > (this.#answeredAt.get(key) ?? -1)) {
      this.#answeredAt.set(key, step.index);
      this.#live.set(key, { committedOffset, metadata });
      this.#recorded.delete(key);
    }
    return undefined;
  }

  #storeCommits({ body }: Message, commits: Map<string, Commit>): void {
    for (const topic of (body as Request<"OffsetCommit"> | null)?.topics ?? []) {
      for (const { partitionIndex, committedOffset, committedMetadata: metadata } of topic.partitions) {
        commits.set(this.#names.ofPartition(topic, partitionIndex), { committedOffset, metadata });
      }
    }
  }
}

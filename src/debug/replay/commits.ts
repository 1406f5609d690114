import type { Request, Response } from "../wire/frame.ts";
import type { Message } from "../wire/message.ts";
import type { TopicNames } from "../wire/topic-names.ts";
import type { Step } from "./script.ts";

export type CommittedOffset = Response<"OffsetFetch">["topics"][number]["partitions"][number];
type Commit = Pick<CommittedOffset, "committedOffset" | "metadata">;

/**
 * Tracks the commits of a live client and of the recorded client. A recorded OffsetFetch response reflects the recorded
 * commits, so it would make a slower live client skip records that it has not read.
 */
export class CommitTracker {
  readonly #names: TopicNames;
  /** The recorded commits that come after every OffsetFetch replayed so far, in reverse order. */
  readonly #futureCommits: Step[];
  readonly #recorded = new Map<string, Commit>();
  /** By partition, the live client's last commit, or else the offset that it was told to start from. */
  readonly #live = new Map<string, Commit>();
  /** By partition, the index of the latest OffsetFetch step that was replayed. */
  readonly #answeredAt = new Map<string, number>();

  /** `steps` are the commits of every recorded client. */
  constructor(steps: readonly Step[], names: TopicNames) {
    this.#names = names;
    this.#futureCommits = steps.toReversed();
  }

  onRequest(request: Message): void {
    this.#storeCommits(request, this.#live);
  }

  /**
   * Returns both clients' commits if the live client is behind, and the OffsetFetch response of `step` would make it
   * skip records.
   */
  lagAt(step: Step, key: string, { committedOffset, metadata }: CommittedOffset) {
    while ((this.#futureCommits.at(-1)?.index ?? Infinity) < step.index) {
      const { request } = this.#futureCommits.pop() as Step;
      if (request.clientId === step.request.clientId) this.#storeCommits(request, this.#recorded);
    }
    const [live, recorded] = [this.#live.get(key), this.#recorded.get(key)];
    if (live && recorded && live.committedOffset < recorded.committedOffset && live.committedOffset < committedOffset) {
      return { live, recorded };
    }
    // Both clients continue from this offset, so the live client is not behind. Ignore an older response that is
    // repeated.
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

import { errorCodes } from "../../protocol/error-codes.ts";
import type { Request, Response } from "../wire/frame.ts";
import type { TopicNames } from "../wire/topic-names.ts";
import type { CommittedOffset } from "./commits.ts";
import { answersIn } from "./reshape.ts";

export type ListedOffset = Response<"ListOffsets">["topics"][number]["partitions"][number];

const LATEST_TIMESTAMP = -1n;

export function asksForEndOffsets({ topics }: Request<"ListOffsets">): boolean {
  return topics.every(({ partitions }) => partitions.every(({ timestamp }) => timestamp === LATEST_TIMESTAMP));
}

/**
 * The offsets that the replay has sent to one live client. They answer the routine requests that the recorded client
 * did not send: end offset lookups for lag, and the commit of a starting offset.
 */
export class KnownOffsets {
  readonly #names: TopicNames;
  /** By partition, the highest offset in any response. */
  readonly #highest = new Map<string, bigint>();
  /** By partition, the offset that ListOffsets told the client to start from. */
  readonly #starts = new Map<string, bigint>();

  constructor(names: TopicNames) {
    this.#names = names;
  }

  onResponse(api: string, body: object): void {
    if (api === "Fetch") {
      for (const topic of (body as Partial<Response<"Fetch">>).responses ?? []) {
        for (const { partitionIndex, highWatermark } of topic.partitions) {
          this.#raise(this.#names.ofPartition(topic, partitionIndex), highWatermark);
        }
      }
    } else if (api === "OffsetFetch") {
      for (const [key, { committedOffset }] of answersIn<CommittedOffset>(api, body, this.#names)) {
        this.#raise(key, committedOffset);
      }
    } else if (api === "ListOffsets") {
      for (const [key, { errorCode, offset }] of answersIn<ListedOffset>(api, body, this.#names)) {
        if (errorCode !== errorCodes.NONE) continue;
        if (!this.#highest.has(key)) this.#starts.set(key, offset);
        this.#raise(key, offset);
      }
    }
  }

  /** Undefined if the client has no position in the partition yet. */
  endOffset(key: string): bigint | undefined {
    return this.#highest.get(key);
  }

  commitsOnlyStartOffsets({ topics }: Request<"OffsetCommit">): boolean {
    return topics.every((topic) =>
      topic.partitions.every(
        ({ partitionIndex, committedOffset }) =>
          this.#starts.get(this.#names.ofPartition(topic, partitionIndex)) === committedOffset,
      ),
    );
  }

  #raise(key: string, offset: bigint): void {
    if (offset > (this.#highest.get(key) ?? -1n)) this.#highest.set(key, offset);
  }
}

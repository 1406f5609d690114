import type { TopicPartition } from "../../common/topic-partition.ts";
import { RequestFuture } from "../../network/request-future.ts";

/** What is known of one transaction, from its beginning to its end. */
export class Transaction {
  /** Under version 1, the partitions that the coordinator has added, and those that it has yet to. */
  readonly added = new Set<TopicPartition>();
  readonly wanted = new Set<TopicPartition>();
  isAdding = false;
  /** What must finish before it can end, beside its sends. None rejects. */
  readonly steps = new Set<PromiseLike<unknown>>();
  /** The last offsets that were sent. The next wait for them, or a retry could put older ones over newer. */
  offsets: RequestFuture<void> = RequestFuture.success(undefined);
  /** Whether its coordinator knows of it, and so must be told of its end. */
  isKnown: "no" | "perhaps" | "yes" = "no";
  /** The first failure, after which it can only be aborted. */
  failure: { readonly error: unknown } | undefined;
  /** Once set, the coordinator may have acted on it, and it cannot be changed. */
  decision: "commit" | "abort" | undefined;
  /** Whether the coordinator has acknowledged the decision. */
  hasEnded = false;
}

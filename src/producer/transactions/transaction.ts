import type { TopicPartition } from "../../common/topic-partition.ts";
import { RequestFuture } from "../../network/request-future.ts";

/** What is known of one transaction, from its beginning to its end. */
export class Transaction {
  /** The holder of a lease ends it, so the user's code must not be told to. */
  isLeased = false;
  /** How many records were given to `send`. */
  records = 0;
  hasOffsets = false;
  /** For transaction version 1: the partitions that AddPartitionsToTxn has added, and those still to add. */
  readonly addedPartitions = new Set<TopicPartition>();
  readonly pendingPartitions = new Set<TopicPartition>();
  isAdding = false;
  /** Requests other than Produce that must finish before the transaction can end. They never reject. */
  readonly steps = new Set<PromiseLike<unknown>>();
  /** The last `sendOffsets` call. The next call waits for it, or a retry could overwrite newer offsets with older. */
  offsets: RequestFuture<void> = RequestFuture.success(undefined);
  /** EndTxn is needed only if the coordinator may know of the transaction. */
  isKnownToCoordinator: "no" | "maybe" | "yes" = "no";
  /** The first failure, after which the transaction can only be aborted. */
  failure: { readonly error: unknown } | undefined;
  /** Once set, the coordinator may have acted on it, and it cannot be changed. */
  decision: "commit" | "abort" | undefined;
  /** Whether the coordinator has acknowledged the decision. */
  hasEnded = false;
}

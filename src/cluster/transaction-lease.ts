import { hasCode, isRetriable, KafkaError } from "../common/errors.ts";
import type { ExplicitOffset } from "./arguments.ts";
import type { GroupMetadata } from "./routing/coordinator.ts";

/** The same symbol in every copy of this package, so that a consumer and a producer may come from two. */
export const LEASE_TRANSACTIONS = Symbol.for("kafka-wire.leaseTransactions");

/** What a consumer knows of a producer, since the clients do not import each other. */
export interface TransactionLessor {
  /** Throws if the producer has no `transactional.id`, or its transactions are in use. */
  [LEASE_TRANSACTIONS](): TransactionLease;
}

/** One call of the user's code in a transaction, with all the asynchronous work that it starts. */
export interface TransactionWork {
  /** Its records must not be written, since it has thrown or its transaction is aborted. */
  readonly hasFailed: boolean;
}

/** The sole right to begin and end a producer's transactions, until `release`. Each call may take `max.block.ms`. */
export interface TransactionLease {
  /** `transaction.timeout.ms`. */
  readonly timeoutMs: number;
  /** How many records the last transaction has been given. */
  readonly records: number;
  /** Why the last transaction cannot be committed, if a send or a request of it has failed. */
  readonly failure: { readonly error: unknown } | undefined;
  /** The coordinator may have acted on a commit that has rejected. Only another `commit` can tell. */
  readonly mayHaveCommitted: boolean;
  /** The topics that have sends with no outcome yet. */
  unsettledTopics(): string[];
  /** Initializes transactions if need be, and ends one whose commit or abort was given up. */
  prepare(signal?: AbortSignal): Promise<void>;
  begin(): void;
  /** Calls `code`. Once `work` has failed, what is left of it cannot send into a later transaction. */
  runAs<T>(work: TransactionWork, code: () => T): T;
  /** Resolves when every send so far has settled. */
  flush(): Promise<void>;
  sendOffsets(offsets: readonly ExplicitOffset[], group: GroupMetadata): Promise<void>;
  commit(): Promise<void>;
  abort(): Promise<void>;
  release(): void;
}

/** The error for a commit that `mayHaveCommitted`. It is never retriable: doing the work again could write it twice. */
export function outcomeOfCommit(cause: unknown): unknown {
  if (!isRetriable(cause) && !hasCode(cause, "CLOSED")) return cause;
  const message = `The transaction may have been committed, so do not repeat its work. ${cause.message}`;
  return new KafkaError("TRANSACTION_IN_DOUBT", message, { cause });
}

import type { ExplicitOffset } from "../../cluster/arguments.ts";
import type { CallOptions, IfWanted } from "../../cluster/calls.ts";
import type { GroupMetadata } from "../../cluster/routing/coordinator.ts";
import { hasCode, KafkaError, messageOf } from "../../common/errors.ts";
import { counted } from "../../common/text.ts";
import { inMicrotask } from "../../common/time/microtask.ts";
import type { TopicPartition } from "../../common/topic-partition.ts";
import { whenDone } from "../../network/futures.ts";
import { RequestFuture } from "../../network/request-future.ts";
import type { Silence } from "../../network/silence.ts";
import type { ProducerIdentity } from "../../protocol/records/batch-writer.ts";
import { NO_IDENTITY } from "../batching/sequences.ts";
import type { ProducerCluster } from "../config.ts";
import type { ProducerIdSource } from "../sending/producer-id-manager.ts";
import { Transaction } from "./transaction.ts";
import { TRANSACTION_VERSIONS, TransactionRequests, type TransactionVersion } from "./transaction-requests.ts";

/** What a transaction needs to do with the producer's sends. */
export interface SendControl {
  /** Resolves when every send so far has settled. */
  flush(): Promise<void>;
  failUnsent(error: unknown): void;
  failAll(error: unknown): void;
}

/** One try at a call. */
type Attempt<T> = (ifWanted: IfWanted) => RequestFuture<T>;

type State = "uninitialized" | "ready" | "open" | "ending";

const ILLEGAL_STATE_REASONS: Record<State, string> = {
  uninitialized: "call initTransactions first, and await it",
  ready: "no transaction is open: call beginTransaction first",
  open: "a transaction is open: commit or abort it first",
  ending: "the last transaction has not ended: a commit or an abort must succeed first",
};

const NO_TRANSACTION =
  'no transaction is open, and a producer with a "transactional.id" sends only in one. ' +
  "For a handler of run, pass { transaction: producer } to run. Elsewhere, send inside transaction(work), " +
  'or use a second producer with no "transactional.id". With Java\'s methods, call initTransactions once, and call beginTransaction first';

/** After these, the producer can only be closed. */
const FATAL = ["PRODUCER_FENCED", "TRANSACTIONAL_ID_AUTHORIZATION_FAILED", "INVALID_PRODUCER_ID_MAPPING"];

/** A coordinator is busy with the last transaction's markers for a few milliseconds after each commit. */
const FIRST_BACKOFF_MS = 10;

/** The transaction state machine of a producer with a `transactional.id`. */
export class TransactionManager implements ProducerIdSource {
  lastError: KafkaError | undefined;
  version = 0;
  readonly #cluster: ProducerCluster;
  readonly #sends: SendControl;
  readonly #requests: TransactionRequests;
  #state: State = "uninitialized";
  #transactionVersion: TransactionVersion = 1;
  #identity = NO_IDENTITY;
  #current = new Transaction();
  #fatal: KafkaError | undefined;
  /** The init, commit or abort that is running. Never rejects. */
  #call: PromiseLike<unknown> | undefined;

  constructor(cluster: ProducerCluster, transactionalId: string, sends: SendControl) {
    this.#cluster = cluster;
    this.#sends = sends;
    this.#requests = new TransactionRequests(cluster, transactionalId);
  }

  get maxProduceVersion(): number {
    return TRANSACTION_VERSIONS[this.#transactionVersion].produce;
  }

  /** The error after which the producer can only be closed. */
  get fatal(): KafkaError | undefined {
    return this.#fatal;
  }

  get coordinatorSilence(): Silence {
    return this.#requests.coordinatorSilence;
  }

  get identity(): ProducerIdentity {
    return this.#identity;
  }

  /** What would be dropped if the producer ended now, in words. Undefined if nothing, or if the end is decided. */
  get uncommitted(): string | undefined {
    const { records, hasOffsets, decision } = this.#current;
    if (this.#state === "ready" || decision || (records === 0 && !hasOffsets)) return undefined;
    return `${counted(records, "record")}${hasOffsets ? " and its offsets" : ""}`;
  }

  /** Whether a failure now would be reported by `commit`. */
  get isOpen(): boolean {
    return this.#state === "open";
  }

  /** How many records the last transaction has been given. */
  get records(): number {
    return this.#current.records;
  }

  /** Why the last transaction cannot be committed. */
  get failure(): { readonly error: unknown } | undefined {
    return this.#fatal ? { error: this.#fatal } : this.#current.failure;
  }

  get mayHaveCommitted(): boolean {
    return this.#state === "ending" && this.#current.decision === "commit";
  }

  get wasAborted(): boolean {
    return this.#current.decision === "abort";
  }

  /** Does what is left to do before `begin`: the initialization, or the end of the last transaction. */
  async prepare(options: CallOptions): Promise<void> {
    while (this.#call) await this.#call;
    if (this.#state === "uninitialized") await this.init(options);
    else if (this.#state === "ending") await this.#end(this.#current.decision ?? "abort", options);
    this.#require("transaction or run", "ready");
  }

  init(options: CallOptions): RequestFuture<void> {
    if (this.#state !== "uninitialized") throw illegalState("initTransactions", "it has been called already");
    const tryOnce = (ifWanted: IfWanted) =>
      this.#requests.findVersion().compose((version) => {
        this.#transactionVersion = version;
        return this.#requests.initProducerId(undefined, ifWanted);
      });
    return this.#exclusively("initTransactions", () =>
      this.#run("Initializing transactions", tryOnce, options).compose((identity) => this.#becomeReady(identity)),
    );
  }

  begin(isLeased = false): void {
    this.#require("beginTransaction", "ready");
    this.#current = new Transaction();
    this.#current.isLeased = isLeased;
    this.#state = "open";
  }

  /** Throws unless a record may be added. */
  addRecord(): void {
    if (this.#current.isLeased && this.wasAborted && !this.#fatal)
      throw new KafkaError(
        "TRANSACTION_ABORTED",
        "The record was not sent: the last transaction was aborted, and no other is open.",
      );
    if (!this.#fatal && (this.#state === "uninitialized" || this.#state === "ready"))
      throw illegalState("send", NO_TRANSACTION);
    this.#requireOpen("send");
    this.#current.records++;
  }

  sendOffsets(offsets: readonly ExplicitOffset[], group: GroupMetadata, options: CallOptions): RequestFuture<void> {
    this.#requireOpen("sendOffsetsToTransaction");
    if (offsets.length === 0) return RequestFuture.success(undefined);
    const transaction = this.#current;
    const identity = this.#identity;
    const earlier = transaction.offsets;
    transaction.hasOffsets = true;
    const tryOnce = (ifWanted: IfWanted) =>
      earlier
        .compose(
          () =>
            this.#transactionVersion === 1 ? this.#requests.addOffsets(identity, group.groupId, ifWanted) : undefined,
          (error) => RequestFuture.failure(mustAbort(transaction, error)),
        )
        .compose(() => this.#requests.commitOffsets(identity, this.#transactionVersion, offsets, group, ifWanted));
    transaction.offsets = this.#step(transaction, "Sending offsets to the transaction", tryOnce, options);
    return transaction.offsets;
  }

  commit(options: CallOptions): RequestFuture<void> {
    return this.#end("commit", options);
  }

  abort(options: CallOptions): RequestFuture<void> {
    return this.#end("abort", options);
  }

  /** For `close`: lets a running commit finish, and aborts what is left open. */
  async finishForClose(timeoutMs: number): Promise<void> {
    await this.#call;
    const { uncommitted } = this;
    if (uncommitted) {
      const advice = "To keep a transaction, await commitTransaction() before close().";
      this.#cluster.context.log.warn(`close() drops the open transaction, with ${uncommitted}. ${advice}`);
    }
    const isUnfinished = this.#state === "open" || this.#state === "ending";
    if (!isUnfinished || this.#fatal) return;
    await this.#end(this.#current.decision ?? "abort", { timeoutMs });
  }

  identityFor(partition: TopicPartition): ProducerIdentity | undefined {
    const transaction = this.#current;
    if (this.#transactionVersion === 2) transaction.isKnownToCoordinator = "yes";
    else if (!transaction.addedPartitions.has(partition)) {
      transaction.pendingPartitions.add(partition);
      // Wait until the sender has finished this pass, so that one request adds all the new partitions.
      if (!transaction.isAdding) inMicrotask(() => this.#addPartitions(transaction));
      transaction.isAdding = true;
      return undefined;
    }
    return this.#identity;
  }

  /** Does nothing: only the end of a transaction may change the producer id or its epoch. */
  renew(): void {}

  onFailure(error: unknown): void {
    if (!this.#fatal && hasCode(error, ...FATAL)) {
      this.#fatal = error;
      this.#sends.failAll(error);
    }
    const transaction = this.#current;
    const isUnderWay = this.#state === "open" || this.#state === "ending";
    if (this.#fatal || !isUnderWay || transaction.failure || hasCode(error, "TRANSACTION_ABORTED")) return;
    transaction.failure = { error };
    const message = `The record was not sent, since its transaction has failed. ${messageOf(error)}`;
    this.#sends.failUnsent(new KafkaError("TRANSACTION_ABORTED", message, { cause: error }));
  }

  /** The transaction that is open now. Its `fail` does nothing once its end has been decided. */
  captureOpen(): { readonly fail: (error: unknown) => void } | undefined {
    if (!this.isOpen) return undefined;
    const transaction = this.#current;
    return {
      fail: (error) => {
        if (transaction === this.#current && !transaction.decision) this.onFailure(error);
      },
    };
  }

  #addPartitions(transaction: Transaction): void {
    if (this.#fatal || transaction.failure || transaction.decision) return;
    const partitions = [...transaction.pendingPartitions];
    const identity = this.#identity;
    const timeoutMs = this.#cluster.context.settings["delivery.timeout.ms"];
    const tryOnce = (ifWanted: IfWanted) => {
      const future = this.#requests.addPartitions(identity, partitions, ifWanted);
      future.addListener({ onFailure: (error) => (this.lastError = error as KafkaError) });
      return future;
    };
    this.#step(transaction, "Adding partitions to the transaction", tryOnce, { timeoutMs }).addListener({
      onSuccess: () => {
        for (const partition of partitions) transaction.addedPartitions.add(partition);
        transaction.pendingPartitions.clear();
        transaction.isAdding = false;
        this.version++;
        this.lastError = undefined;
        this.#cluster.scheduler.wake();
      },
    });
  }

  /** Runs a request as part of the transaction. The transaction waits for the request, and fails if it fails. */
  #step(transaction: Transaction, what: string, tryOnce: Attempt<void>, options: CallOptions): RequestFuture<void> {
    if (transaction.isKnownToCoordinator === "no") transaction.isKnownToCoordinator = "maybe";
    const tryUnlessAborted = (ifWanted: IfWanted) => {
      if (this.#fatal) throw this.#fatal;
      if (transaction.decision !== "abort") return tryOnce(ifWanted);
      const error = new KafkaError("TRANSACTION_ABORTED", `${what} was given up, since the transaction was aborted.`);
      // An earlier try may still be on its way, and only a new epoch keeps it out of the next transaction.
      transaction.failure ??= { error };
      throw error;
    };
    const request = this.#run(what, tryUnlessAborted, options);
    const done = request.compose(
      () => {
        transaction.isKnownToCoordinator = "yes";
      },
      (error) => this.onFailure(error),
    );
    transaction.steps.add(done);
    whenDone(done, () => transaction.steps.delete(done));
    return request;
  }

  #end(decision: "commit" | "abort", options: CallOptions): RequestFuture<void> {
    const method = `${decision}Transaction`;
    const transaction = this.#current;
    if (this.#state !== "ending") this.#require(method, "open");
    return this.#exclusively(method, () => {
      if (transaction.decision && transaction.decision !== decision) {
        const why = `the ${transaction.decision} may have gone through: call ${transaction.decision}Transaction again`;
        throw illegalState(method, why);
      }
      this.#state = "ending";
      if (decision === "abort") {
        transaction.decision = decision;
        this.#sends.failUnsent(new KafkaError("TRANSACTION_ABORTED", "The record's transaction was aborted."));
      }
      const settled = new RequestFuture<void>();
      void this.#sends
        .flush()
        .then(() => Promise.all(transaction.steps))
        .then(() => settled.complete());
      // The flush can finish after this call has timed out. `ifWanted` then stops it from ending the transaction.
      const tryOnce = (ifWanted: IfWanted) =>
        settled.compose(() => this.#finish(ifWanted(transaction), decision, ifWanted));
      const what = decision === "commit" ? "Committing the transaction" : "Aborting the transaction";
      return this.#run(what, tryOnce, options).compose((identity) => this.#becomeReady(identity));
    });
  }

  /** One attempt at EndTxn. Returns the producer id and epoch for the next transaction. */
  #finish(transaction: Transaction, decision: "commit" | "abort", ifWanted: IfWanted): RequestFuture<ProducerIdentity> {
    if (this.#fatal) throw this.#fatal;
    if (decision === "commit" && transaction.failure) throw mustAbort(transaction, transaction.failure.error);
    if (transaction.isKnownToCoordinator === "no") return RequestFuture.success(this.#identity);
    transaction.decision = decision;
    const ended = transaction.hasEnded
      ? RequestFuture.success(this.#identity)
      : this.#requests.end(this.#identity, this.#transactionVersion, decision === "commit").compose(
          (identity) => identity,
          (error) => this.#onEndTxnError(transaction, error),
        );
    // A failed batch leaves a gap in the sequence, so the epoch must be bumped. In version 2, EndTxn has done that.
    if (this.#transactionVersion === 2 || !transaction.failure) return ended;
    return ended.compose((identity) => {
      transaction.hasEnded = true;
      return this.#requests.initProducerId(identity, ifWanted);
    });
  }

  #onEndTxnError(transaction: Transaction, error: unknown): ProducerIdentity {
    const isAbort = transaction.decision === "abort";
    // The coordinator never got the request that starts the transaction, so there is nothing to abort.
    if (isAbort && transaction.isKnownToCoordinator === "maybe" && hasCode(error, "INVALID_TXN_STATE"))
      return this.#identity;
    if (!(error instanceof KafkaError) || error.retriable) throw error;
    if (isAbort || !hasCode(error, "TRANSACTION_ABORTABLE", "UNKNOWN_PRODUCER_ID", "INVALID_TXN_STATE")) {
      this.#fatal ??= error;
      throw error;
    }
    transaction.decision = undefined;
    this.onFailure(error);
    throw mustAbort(transaction, error);
  }

  #becomeReady(identity: ProducerIdentity): void {
    this.#identity = identity;
    this.#state = "ready";
    this.lastError = undefined;
  }

  #run<T>(what: string, tryOnce: Attempt<T>, options: CallOptions): RequestFuture<T> {
    const { calls, context } = this.#cluster;
    const { timeoutMs = context.settings["max.block.ms"], signal } = options;
    const lastError = () => this.lastError;
    const call = calls.run({ what, attempt: tryOnce, timeoutMs, signal, lastError, firstBackoffMs: FIRST_BACKOFF_MS });
    call.addListener({ onFailure: (error) => hasCode(error, "PRODUCER_FENCED") && this.onFailure(error) });
    return call;
  }

  #exclusively(method: string, start: () => RequestFuture<void>): RequestFuture<void> {
    if (this.#fatal) throw this.#fatal;
    if (this.#call) throw illegalState(method, "an earlier call has not finished: await it first");
    const call = start();
    const forget = () => {
      this.#call = undefined;
    };
    if (!call.isDone()) this.#call = call.compose(forget, forget);
    return call;
  }

  #requireOpen(method: string): void {
    this.#require(method, "open");
    if (this.#current.failure) throw mustAbort(this.#current, this.#current.failure.error);
  }

  #require(method: string, state: State): void {
    if (this.#fatal) throw this.#fatal;
    if (this.#state !== state) throw illegalState(method, ILLEGAL_STATE_REASONS[this.#state]);
  }
}

export function illegalState(method: string, why: string): KafkaError {
  return new KafkaError("ILLEGAL_STATE", `Cannot call ${method} now: ${why}.`);
}

/** The error has the code of its cause, but is never retriable: only a new transaction can try again. */
function mustAbort({ isLeased }: Transaction, cause: unknown): KafkaError {
  const {
    code = "TRANSACTION_ABORTABLE",
    topic,
    partition,
  } = cause instanceof KafkaError ? cause : ({} as Partial<KafkaError>);
  const message = `The transaction has failed${isLeased ? "" : ": call abortTransaction"}. ${messageOf(cause)}`;
  return new KafkaError(code, message, { cause, topic, partition });
}

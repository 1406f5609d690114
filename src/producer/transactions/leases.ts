import { outcomeOfCommit, type TransactionLease, type TransactionWork } from "../../cluster/transaction-lease.ts";
import { keepStack, withCallerStack } from "../../common/caller-stack.ts";
import type { AsyncScope } from "../../common/context.ts";
import { hasCode, KafkaError, messageOf } from "../../common/errors.ts";
import type { ProducerCluster } from "../config.ts";
import { illegalState, type TransactionManager } from "./transaction-manager.ts";

const HOLDERS = {
  transaction: "producer.transaction is running, and it commits or aborts by itself",
  run: "a consumer's run has this producer as its transaction option, and it commits or aborts by itself",
};

const SECOND_PRODUCER = 'Give other code a second producer, with no "transactional.id"';
const FROM_CALLBACK = "call send before it returns, and not from a library's callback";

/** Why a call from outside the open transaction's work is refused. */
const OUTSIDERS = {
  transaction:
    "producer.transaction is running, and this call is not from its work, so an abort would undo it unseen. " +
    `${SECOND_PRODUCER}, or a call of transaction of its own. In work, ${FROM_CALLBACK}`,
  run:
    "a consumer's run has this producer as its transaction option, and this call is not from a handler of the open " +
    `transaction, so an abort would undo it unseen. ${SECOND_PRODUCER}. In a handler, ${FROM_CALLBACK}`,
};

/** The work that the running code descends from, and the number of its transaction. */
interface Caller {
  readonly work: TransactionWork;
  readonly transaction: number;
}

export interface LeaseParts {
  readonly cluster: ProducerCluster;
  readonly transactions: TransactionManager;
  /** Undefined where the runtime cannot follow asynchronous code. */
  readonly scope: AsyncScope<Caller> | undefined;
  flush(): Promise<void>;
  unsettledTopics(): string[];
  /** Throws once the producer is closing. */
  requireOpen(): void;
}

/** Gives the producer's transactions to one user at a time: a call of `transaction`, or a consumer's `run`. */
export class Leases {
  readonly #parts: LeaseParts;
  /** The calls of `transaction` that wait for their turn, oldest first. */
  readonly #waiting = new Set<() => void>();
  #holder: keyof typeof HOLDERS | undefined;
  /** How many transactions the holders have begun. */
  #begun = 0;

  constructor(parts: LeaseParts) {
    this.#parts = parts;
  }

  /** Whether the running code is what is left of failed work, such as the other branch of a `Promise.all`. */
  get #isCallerFailed(): boolean {
    return this.#parts.scope?.current()?.work.hasFailed === true;
  }

  /** Whether the running code is no part of the holder's transaction, such as an HTTP route or a timer of earlier work. */
  get #isCallerOutside(): boolean {
    const { scope } = this.#parts;
    if (!this.#holder || !scope) return false;
    return !this.#isCallerFailed && scope.current()?.transaction !== this.#begun;
  }

  /**
   * Throws if a send comes from outside, or from failed work. In the second case the open transaction fails too,
   * because the send may be its own after all: a library that pools connections can run a callback in the context of an
   * earlier caller.
   */
  checkCaller(method = "send"): void {
    if (this.#holder && this.#isCallerOutside) throw illegalState(method, OUTSIDERS[this.#holder]);
    if (!this.#isCallerFailed) return;
    const message =
      "A send came from a handler or work that had already failed, so it was refused. If this goes on, a library is " +
      "running callbacks in the context of an earlier caller: await its result, and then call send.";
    this.#parts.transactions.captureOpen()?.fail(new KafkaError("TRANSACTION_ABORTABLE", message, { retriable: true }));
    throw new KafkaError("TRANSACTION_ABORTED", "Nothing was sent, since the handler or its transaction has failed.");
  }

  /** `checkCaller` for offsets. Under `run`, a handler's own would be committed even if it then failed. */
  checkOffsetsCaller(): void {
    if (this.#holder === "run") throw illegalState("sendOffsetsToTransaction", HOLDERS.run);
    this.checkCaller("sendOffsetsToTransaction");
  }

  /** Whether a send that fails now needs no `catch`: the commit fails too, or the holder has ended the transaction. */
  reportsFailedSend(isClosing: boolean): boolean {
    const { transactions } = this.#parts;
    if (this.#isCallerOutside) return false;
    if (transactions.isOpen || this.#isCallerFailed) return true;
    return this.#holder !== undefined && (transactions.wasAborted || transactions.failure !== undefined || isClosing);
  }

  /** Ends the cost of following asynchronous code. */
  close(): void {
    this.#parts.scope?.close();
  }

  requireFree(method: string): void {
    if (this.#holder) throw illegalState(method, HOLDERS[this.#holder]);
  }

  leaseToRun(): TransactionLease {
    this.requireFree("run");
    this.#holder = "run";
    return this.#newLease();
  }

  async transact<T>(code: () => T | PromiseLike<T>): Promise<T> {
    if (this.#holder === "transaction") await this.#waitForTurn();
    else this.requireFree("transaction");
    this.#holder = "transaction";
    const lease = this.#newLease();
    const work = { hasFailed: false };
    try {
      await lease.prepare();
      lease.begin();
      return await this.#commitAfter(() => lease.runAs(work, code), lease);
    } catch (error) {
      work.hasFailed = true;
      throw withCallerStack(error);
    } finally {
      lease.release();
    }
  }

  async #commitAfter<T>(work: () => T | PromiseLike<T>, lease: TransactionLease): Promise<T> {
    let result: T;
    try {
      result = await work();
    } catch (error) {
      await this.#abort(lease);
      throw keepStack(error);
    }
    try {
      await lease.commit();
      return result;
    } catch (error) {
      if (lease.mayHaveCommitted) throw outcomeOfCommit(error);
      const cause = lease.failure?.error ?? error;
      await this.#abort(lease);
      throw cause;
    }
  }

  /** Never rejects: the transaction will not commit either way, and the caller needs the error that led here. */
  async #abort(lease: TransactionLease): Promise<void> {
    try {
      await lease.abort();
    } catch (error) {
      if (hasCode(error, "CLOSED", "PRODUCER_FENCED")) return;
      this.#parts.cluster.context.log.warn(`A failed transaction has not been aborted yet. ${messageOf(error)}`);
    }
  }

  /** The wait has a limit, since a call that is made inside `work` would wait for itself. */
  #waitForTurn(): Promise<void> {
    const { clock, settings } = this.#parts.cluster.context;
    return new Promise((resolve, reject) => {
      const start = () => {
        cancel();
        resolve();
      };
      const cancel = clock.after(settings["max.block.ms"], () => {
        this.#waiting.delete(start);
        const message =
          `Earlier calls of transaction did not end within max.block.ms (${settings["max.block.ms"]} ms). ` +
          "A producer has one transaction at a time, so one cannot be nested in another.";
        reject(new KafkaError("TIMEOUT", message, { retriable: true }));
      });
      this.#waiting.add(start);
    });
  }

  #release(): void {
    const [next] = this.#waiting;
    if (!next) this.#holder = undefined;
    else this.#waiting.delete(next);
    next?.();
  }

  #newLease(): TransactionLease {
    const { cluster, transactions, scope, flush, unsettledTopics, requireOpen } = this.#parts;
    const ifOpen = () => {
      requireOpen();
      return transactions;
    };
    return {
      timeoutMs: cluster.context.settings["transaction.timeout.ms"],
      get records() {
        return transactions.records;
      },
      get failure() {
        return transactions.failure;
      },
      get mayHaveCommitted() {
        return transactions.mayHaveCommitted;
      },
      unsettledTopics,
      flush,
      prepare: async (signal) => ifOpen().prepare({ signal }),
      begin: () => {
        ifOpen().begin(true);
        this.#begun++;
      },
      runAs: (work, code) => (scope ? scope.run({ work, transaction: this.#begun }, code) : code()),
      sendOffsets: async (offsets, group) => ifOpen().sendOffsets(offsets, group, {}),
      commit: async () => ifOpen().commit({}),
      abort: async () => ifOpen().abort({}),
      release: () => this.#release(),
    };
  }
}

import type { Platform } from "../../common/context.ts";
import type { Log } from "../../common/log.ts";
import { counted } from "../../common/text.ts";
import type { Cancel } from "../../common/time/clock.ts";
import type { Manager } from "../../common/time/scheduler.ts";
import type { PendingSends } from "../batching/pending-sends.ts";
import type { RecordAccumulator } from "../batching/record-accumulator.ts";
import type { TransactionManager } from "../transactions/transaction-manager.ts";

export interface UnfinishedWork {
  readonly accumulator: RecordAccumulator;
  readonly pendingSends: PendingSends;
  readonly transactions: TransactionManager | undefined;
}

/** Warns if the process exits while records are unfinished. An idle producer does not listen, so it can be collected. */
export class ExitWarning implements Manager {
  readonly #platform: Platform;
  readonly #log: Log;
  readonly #work: UnfinishedWork;
  #stopListening: Cancel | undefined;

  constructor(platform: Platform, log: Log, work: UnfinishedWork) {
    this.#platform = platform;
    this.#log = log;
    this.#work = work;
  }

  /** Call this at each send, since the very next statement may end the process. */
  listen(): void {
    this.#stopListening ??= this.#platform.onExit?.(this.#warn);
  }

  advance(): number {
    if (this.#stopListening && !isUnfinished(this.#work)) this.close();
    return Infinity;
  }

  close(): void {
    this.#stopListening?.();
    this.#stopListening = undefined;
  }

  readonly #warn = () => {
    if (isUnfinished(this.#work)) this.#log.warn(describe(this.#work));
  };
}

function isUnfinished({ accumulator, pendingSends, transactions }: UnfinishedWork): boolean {
  return !pendingSends.isEmpty || !accumulator.isEmpty || Boolean(transactions?.uncommitted);
}

/** What the end of the process would drop, and what to do about it. */
function describe({ accumulator, pendingSends, transactions }: UnfinishedWork): string {
  const uncommitted = transactions?.uncommitted;
  if (uncommitted) {
    return `The process is exiting, which drops the open transaction, with ${uncommitted}. Await commitTransaction() first.`;
  }
  let [unsent, inDoubt] = [pendingSends.count(), 0];
  for (const { count, wasSent } of accumulator.unsettled()) {
    if (wasSent) inDoubt += count;
    else unsent += count;
  }
  return (
    `The process is exiting with ${counted(unsent + inDoubt, "unacknowledged record")}: ${unsent} not sent, and ` +
    `${inDoubt} that may have been written. Await producer.close() first.`
  );
}

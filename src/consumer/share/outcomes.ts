import type { CommitEvent } from "../../cluster/interceptor.ts";
import { type KafkaError, messageOf } from "../../common/errors.ts";
import { inMicrotask } from "../../common/time/microtask.ts";
import { toTopicPartition } from "../../common/topic-partition.ts";
import { allOf } from "../../network/futures.ts";
import type { RequestFuture } from "../../network/request-future.ts";
import { ACCEPT, RELEASE } from "./acquisition.ts";
import type { ShareCluster } from "./context.ts";
import type { Pending } from "./session-locks.ts";
import type { AcknowledgementCommitCallback, AcknowledgementResult, ShareConsumerMetrics } from "./types.ts";

/** Tells of what became of the caller's acknowledgements: in the metrics, the log, the callback and the interceptors. */
export class Outcomes {
  readonly counts: ShareConsumerMetrics["acknowledgements"] = { accepted: 0, released: 0, rejected: 0, failed: 0 };
  readonly #cluster: ShareCluster;
  readonly #onCommit: ((event: CommitEvent) => void) | undefined;
  #callback: AcknowledgementCommitCallback | null = null;

  constructor(cluster: ShareCluster, onCommit: ((event: CommitEvent) => void) | undefined) {
    this.#cluster = cluster;
    this.#onCommit = onCommit;
  }

  setCallback(callback: AcknowledgementCommitCallback | null): void {
    this.#callback = callback;
  }

  onSettled({ acquisition, locks, isRenewal, queuedAt }: Pending, error: KafkaError | null): void {
    const { log, clock } = this.#cluster.context;
    const { name } = acquisition.partition;
    if (isRenewal && error)
      log.warnOngoing(`renewal ${error.code}`, `Locks of ${name} were not renewed. ${error.message}`);
    const delivered = locks.filter(({ wasDelivered }) => wasDelivered);
    if (delivered.length === 0) return;
    if (error) {
      this.counts.failed += delivered.length;
      const message = `The acknowledgement of records of ${name} failed, so they may be delivered again. ${error.message}`;
      log.warnOngoing(`acknowledgement ${error.code}`, message);
    } else {
      for (const { type } of delivered)
        this.counts[type === ACCEPT ? "accepted" : type === RELEASE ? "released" : "rejected"]++;
    }

    const [callback, onCommit] = [this.#callback, this.#onCommit];
    if (!callback && !onCommit) return;
    const partition = toTopicPartition(acquisition.partition);
    const offsets = delivered.map(({ firstOffset }) => firstOffset);
    const durationMs = clock.now() - queuedAt;
    // Not inside the transition, since these are the caller's code.
    inMicrotask(async () => {
      onCommit?.({
        offsets: offsets.map((offset) => ({ ...partition, offset })),
        durationMs,
        error: error ?? undefined,
      });
      try {
        await callback?.({ ...partition, offsets }, error);
      } catch (thrown) {
        log.warnOngoing(
          "callback",
          `The acknowledgement commit callback failed, and was ignored: ${messageOf(thrown)}`,
        );
      }
    });
  }
}

/** For each partition that has the caller's acknowledgements among these, its first error. */
export function resultsOf(unanswered: readonly Pending[]): RequestFuture<AcknowledgementResult[]> {
  const own = unanswered.filter(({ locks, isRenewal }) => isRenewal || locks.some(({ wasDelivered }) => wasDelivered));
  return allOf(unanswered.map(({ result }) => result)).compose(() => {
    const results = new Map<string, AcknowledgementResult>();
    for (const { acquisition, result } of own) {
      const { partition } = acquisition;
      if (!results.get(partition.name)?.error)
        results.set(partition.name, { ...toTopicPartition(partition), error: result.value() });
    }
    return [...results.values()];
  });
}

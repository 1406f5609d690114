import type { Meter } from "../../common/time/meter.ts";
import type { ConsumerCluster } from "../context.ts";
import type { AnyRecord } from "../fetch/decoded-records.ts";
import type { FetchBuffer } from "../fetch/fetch-buffer.ts";
import type { PartitionState } from "../partition/partition-state.ts";
import type { FailurePolicy } from "./failure-policy.ts";
import type { FetchCollector } from "./fetch-collector.ts";
import type { PollLoop } from "./poll-loop.ts";
import type { HandlerContext, RunOptions } from "./run-options.ts";

/** What the handler gets in one call: a record for `run`, an array of them for `runBatches`. */
export type Unit = AnyRecord | AnyRecord[];

export interface DeliveryParts {
  readonly cluster: ConsumerCluster;
  readonly pollLoop: PollLoop;
  readonly buffers: FetchBuffer;
  readonly collector: FetchCollector;
  readonly meter: Meter;
}

/** What one call of `run` or `runBatches` was asked to do. */
export interface Job {
  readonly handler: (unit: Unit, context: HandlerContext) => unknown;
  readonly options: RunOptions<Unit>;
  readonly inBatches: boolean;
  /** When the partition's last wait for a transaction ended; Infinity while it lasts. The wait is not the handler's time. */
  readonly waitedUntil?: (state: PartitionState) => number | undefined;
  readonly policy: Pick<FailurePolicy, "newAttempts" | "handle" | "settle">;
}

import { setTimeout as sleep } from "node:timers/promises";
import { hasCode } from "../../common/errors.ts";
import { nameOf } from "../../common/topic-partition.ts";
import { type AdminClient, KafkaError, type ReplicaLogDirInfo } from "../../index.ts";
import { ascending, liveBrokers } from "../brokers.ts";
import { usageError } from "../flags.ts";
import { outcomesOf } from "../outcomes.ts";
import type { Placement } from "../partitions.ts";
import type { Report } from "../report.ts";
import { type LogDirMove, type Plan, replicaName } from "./plan.ts";

const RETRY_MS = 100;

/** The plan that would bring the partitions back to where they are now. A broker that is down is not asked. */
export async function currentPlan(admin: AdminClient, placements: Placement[]): Promise<Plan> {
  const live = new Set((await liveBrokers(admin)).map(({ id }) => id));
  const replicas = placements.flatMap(({ topic, partition, replicas }) =>
    replicas.filter((id) => live.has(id)).map((brokerId) => ({ topic, partition, brokerId })),
  );
  const moves = (await admin.describeReplicaLogDirs(replicas)).flatMap(({ currentLogDir: logDir, ...replica }) =>
    logDir === null ? [] : { ...replica, logDir },
  );
  return { placements, moves };
}

/** Throws if a broker lacks a directory. The broker would only say so once the partitions have begun to move. */
export async function checkLogDirs(admin: AdminClient, moves: LogDirMove[]): Promise<void> {
  const brokers = await admin.describeLogDirs(ascending(moves.map(({ brokerId }) => brokerId)), { partitions: [] });
  for (const { brokerId, logDirs } of brokers) {
    const paths = logDirs.flatMap(({ path, error }) => (error ? [] : path));
    const bad = moves.find((move) => move.brokerId === brokerId && !paths.includes(move.logDir));
    if (bad) throw usageError(`Broker ${brokerId} has no live log directory ${bad.logDir}, only ${paths.join(", ")}.`);
  }
}

/** A broker refuses a move until it has the replica, which it may only now be getting. */
export async function startMoves(admin: AdminClient, moves: LogDirMove[], timeoutMs: number, report: Report) {
  const deadline = performance.now() + timeoutMs;
  for (let pending = moves; pending.length > 0; ) {
    const outcomes = await outcomesOf(admin.alterReplicaLogDirs(pending));
    const started = pending.filter((_, at) => !(outcomes[at] instanceof KafkaError));
    await report.print(
      started.map((move) => ({ ...move, status: "started" })),
      () =>
        started.map(
          (move) =>
            `Successfully started moving log directory to ${move.logDir} for replica ${nameOf(move)} with broker ${move.brokerId} `,
        ),
    );
    const isEarly = (outcome: unknown) => hasCode(outcome, "REPLICA_NOT_AVAILABLE");
    report.successes(outcomes.filter((outcome) => !isEarly(outcome)));
    pending = pending.filter((_, at) => isEarly(outcomes[at]));
    if (pending.length === 0) return;
    if (performance.now() >= deadline) {
      const what = pending.length === 1 ? "move" : "moves";
      return report.fail(`Timed out before log directory ${what} could be started for: ${pending.map(replicaName)}`);
    }
    await sleep(RETRY_MS);
  }
}

/** Where each replica is, beside where the plan wants it. `text` is the line of Kafka's tool. */
export async function statesOfMoves(admin: AdminClient, moves: LogDirMove[]) {
  const infos = await admin.describeReplicaLogDirs(moves.map(({ logDir, ...replica }) => replica));
  return moves.map((move, at) => {
    const { currentLogDir, futureLogDir } = infos[at] as ReplicaLogDirInfo;
    const [status, text] = judge(move, currentLogDir, futureLogDir);
    return { ...move, currentLogDir, futureLogDir, status, text };
  });
}

function judge(move: LogDirMove, current: string | null, future: string | null): [status: string, text: string] {
  const partition = `Partition ${nameOf(move)}`;
  const broker = `on broker ${move.brokerId}`;
  if (current === null) {
    const guess = "There is likely an offline log directory on the broker.";
    return ["missing", `${partition} is not found in any live log dir ${broker}. ${guess}`];
  }
  const replica = `Reassignment of replica ${replicaName(move)}`;
  if (future === move.logDir) return ["in-progress", `${replica} is still in progress.`];
  if (future !== null) {
    return ["differs", `${partition} ${broker} is being moved to log dir ${future} instead of ${move.logDir}.`];
  }
  if (current === move.logDir) return ["completed", `${replica} completed successfully.`];
  return ["differs", `${partition} ${broker} is not being moved from log dir ${current} to ${move.logDir}.`];
}

import { byName } from "../../admin/partitions.ts";
import { nameOf } from "../../common/topic-partition.ts";
import { type AdminClient, KafkaError } from "../../index.ts";
import { liveBrokers, parseBrokerList } from "../brokers.ts";
import { required } from "../flag-rules.ts";
import { parseInt32, usageError } from "../flags.ts";
import { readJsonFile } from "../json-file.ts";
import { outcomesOf } from "../outcomes.ts";
import { placementsOf, placementsOfTopics } from "../partitions.ts";
import { jsonLine } from "../print.ts";
import type { Report } from "../report.ts";
import { printDiagnostic } from "../stderr.ts";
import type { Flags } from "./flags.ts";
import { checkLogDirs, currentPlan, startMoves, statesOfMoves } from "./log-dir-moves.ts";
import { placeReplicas } from "./place.ts";
import { beforeMoves, type Plan, planJson, readPlan, readTopics } from "./plan.ts";
import { clearThrottles, copiesOf, parseRate, throttleCopies, throttleMoves } from "./throttles.ts";

const planOf = (flags: Flags, action: string) =>
  readPlan(readJsonFile(required(flags, "reassignment-json-file", action)));
const timeoutOf = ({ timeout = "10000" }: Flags) => parseInt32("--timeout", timeout, 0);
const reassignments = ({ length }: readonly unknown[]) => `partition reassignment${length === 1 ? "" : "s"}`;

export async function generate(admin: AdminClient, flags: Flags, report: Report): Promise<void> {
  const topics = readTopics(readJsonFile(required(flags, "topics-to-move-json-file", "--generate")));
  const listed = await liveBrokers(admin, parseBrokerList(required(flags, "broker-list", "--generate")));
  const brokers = listed.map(({ id, rack }) => ({ id, rack: flags["disable-rack-aware"] ? null : rack }));
  if (new Set(brokers.map(({ rack }) => rack === null)).size > 1) {
    throw usageError("Not all brokers have rack information. Add --disable-rack-aware to ignore the racks.");
  }
  const placements = await placementsOfTopics(admin, topics);
  // While a partition moves, it lists both its old and its new replicas.
  const running = await admin.listPartitionReassignments();
  const leaving = new Map(running.map((each) => [nameOf(each), each.removingReplicas.length]));
  const sizes = placements.map((each) => {
    const size = each.replicas.length - (leaving.get(nameOf(each)) ?? 0);
    if (size <= brokers.length) return size;
    throw usageError(`${nameOf(each)} has ${size} replicas, and --broker-list names only ${brokers.length}.`);
  });
  const chosen = placeReplicas(sizes, brokers);

  const current = planJson(await currentPlan(admin, beforeMoves(placements, running)));
  const proposed = planJson({
    placements: placements.map((each, at) => ({ ...each, replicas: chosen[at] as number[] })),
    moves: [],
  });
  await report.print([{ current, proposed }], () => [
    "Current partition replica assignment",
    jsonLine(current),
    "",
    "Proposed partition reassignment configuration",
    jsonLine(proposed),
  ]);
}

export async function execute(admin: AdminClient, flags: Flags, report: Report): Promise<void> {
  const plan = planOf(flags, "--execute");
  if (plan.placements.length === 0) throw usageError(`${flags["reassignment-json-file"]} has no partitions in it.`);
  const rate = parseRate("--throttle", flags.throttle);
  const logDirRate = parseRate("--replica-alter-log-dirs-throttle", flags["replica-alter-log-dirs-throttle"]);
  const timeoutMs = timeoutOf(flags);

  const running = await admin.listPartitionReassignments();
  if (running.length > 0 && !flags.additional) {
    throw usageError(
      "Cannot execute because there is an existing partition assignment; see --list. " +
        "Add --additional to start this one beside it, or to change its throttle.",
    );
  }
  await liveBrokers(admin, [...new Set(plan.placements.flatMap(({ replicas }) => replicas))]);
  await checkLogDirs(admin, plan.moves);
  const current = await placementsOf(admin, plan.placements);
  const rollback = planJson(await currentPlan(admin, beforeMoves(current, running)));
  await report.print([{ rollback }], () => [
    "Current partition replica assignment",
    "",
    jsonLine(rollback),
    "",
    "Save this to use as the --reassignment-json-file option during rollback",
  ]);

  if (rate ?? logDirRate) {
    await report.notice(
      "Warning: You must run --verify periodically, until the reassignment completes, to ensure the throttle is removed.",
    );
  }
  if (rate) await throttleCopies(admin, copiesOf(running, current, plan.placements), rate, report);
  if (logDirRate) await throttleMoves(admin, plan, logDirRate, report);

  const allowReplicationFactorChange = !flags["disallow-replication-factor-change"];
  const outcomes = await outcomesOf(
    admin.alterPartitionReassignments(plan.placements, { allowReplicationFactorChange }),
  );
  report.successes(outcomes);
  const started = plan.placements.filter((_, at) => !(outcomes[at] instanceof KafkaError));
  if (started.length === 0) {
    // Throttles that stayed would slow down a replica that is catching up.
    if (rate ?? logDirRate) await clearThrottlesIfIdle(admin, plan, flags, report);
    return;
  }
  await report.print(
    started.map((each) => ({ ...each, status: "started" })),
    () => [`Successfully started ${reassignments(started)} for ${started.map(nameOf)}`],
  );
  const names = new Set(started.map(nameOf));
  const moves = plan.moves.filter((move) => names.has(nameOf(move)));
  await startMoves(admin, moves, timeoutMs, report);
}

export async function verify(admin: AdminClient, flags: Flags, report: Report): Promise<void> {
  const plan = planOf(flags, "--verify");
  const running = new Set((await admin.listPartitionReassignments()).map(nameOf));
  const topics = plan.placements.map(({ topic }) => topic);
  const now = new Map((await placementsOfTopics(admin, topics, "skip")).map((each) => [nameOf(each), each.replicas]));
  const partitions = plan.placements.map((target) => {
    const name = nameOf(target);
    const currentReplicas = now.get(name) ?? [];
    const state = (status: string, text: string) => ({ ...target, currentReplicas, status, text });
    if (running.has(name)) return state("in-progress", `Reassignment of partition ${name} is still in progress.`);
    const [is, wanted] = [currentReplicas.join(), target.replicas.join()];
    if (is === wanted) return state("completed", `Reassignment of partition ${name} is completed.`);
    const text = `There is no active reassignment of partition ${name}, but replica set is ${is} rather than ${wanted}.`;
    return state(now.has(name) ? "differs" : "missing", text);
  });
  const moves = await statesOfMoves(admin, plan.moves);

  await report.print(
    [...partitions, ...moves].map(({ text, ...state }) => state),
    () => [
      "Status of partition reassignment:",
      ...partitions.map(({ text }) => text),
      ...(moves.length > 0 ? moves.map(({ text }) => text) : [""]),
    ],
  );
  const isMoving = partitions.some(({ status }) => status === "in-progress") || moves.some((move) => move.futureLogDir);
  if (!isMoving) await clearThrottlesIfIdle(admin, plan, flags, report);
}

export async function cancel(admin: AdminClient, flags: Flags, report: Report): Promise<void> {
  const plan = planOf(flags, "--cancel");
  const timeoutMs = timeoutOf(flags);
  const names = new Set(plan.placements.map(nameOf));
  const active = (await admin.listPartitionReassignments()).filter((each) => names.has(nameOf(each))).sort(byName);
  const cancellations = active.map(({ topic, partition }) => ({ topic, partition, replicas: null }));
  const cancelled = report.successes(await outcomesOf(admin.alterPartitionReassignments(cancellations)));
  if (active.length === 0) await report.notice("None of the specified partition reassignments are active.");
  if (cancelled.length > 0) {
    await report.print(
      cancelled.map((each) => ({ ...each, status: "cancelled" })),
      () => [`Successfully cancelled ${reassignments(cancelled)} for: ${cancelled.map(nameOf)}`],
    );
  }

  // A move between directories is cancelled by a move to where the replica is.
  const back = (await statesOfMoves(admin, plan.moves)).flatMap(({ topic, partition, brokerId, ...state }) =>
    state.currentLogDir && state.futureLogDir ? { topic, partition, brokerId, logDir: state.currentLogDir } : [],
  );
  if (back.length === 0) await report.notice("None of the specified partition moves are active.");
  await startMoves(admin, back, timeoutMs, report);
  if (report.status === 0) await clearThrottlesIfIdle(admin, plan, flags, report);
}

/** A broker has one rate for all plans. Clearing it would let the partitions of another plan move at full speed. */
async function clearThrottlesIfIdle(admin: AdminClient, plan: Plan, flags: Flags, report: Report): Promise<void> {
  if (flags["preserve-throttles"]) return;
  if ((await admin.listPartitionReassignments()).length === 0) await clearThrottles(admin, plan, report);
  else printDiagnostic("Other partitions are still moving, so the throttles stay. Run --verify when --list is empty.");
}

export async function list(admin: AdminClient, _: Flags, report: Report): Promise<void> {
  const running = (await admin.listPartitionReassignments()).sort(byName);
  const part = (label: string, ids: number[]) => (ids.length > 0 ? ` ${label}: ${ids}.` : "");
  await report.print(running, () => [
    running.length > 0 ? "Current partition reassignments:" : "No partition reassignments found.",
    ...running.map(
      (each) =>
        `${nameOf(each)}:${part("replicas", each.replicas)}${part("adding", each.addingReplicas)}${part("removing", each.removingReplicas)}`,
    ),
  ]);
}

import { KafkaError } from "../../common/errors.ts";
import type { ClusterContext, DoctorContext } from "./context.ts";
import { checkCoordinator } from "./coordinator.ts";
import { type Check, type Finding, problem, type Verdict } from "./finding.ts";
import { checkBootstrap, checkListeners } from "./listeners.ts";
import { checkOffsetsTopic } from "./offsets-topic.ts";
import { checkShareGroups } from "./share-groups.ts";
import { checkTopic } from "./topic.ts";
import { checkTransactions } from "./transactions.ts";

/** Runs the checks in the order in which a client connects, and yields each stage's findings. See also `probe.ts`. */
export async function* runChecks(context: DoctorContext): AsyncGenerator<Finding[]> {
  const { findings, reachedBrokers } = await checkBootstrap(context);
  yield findings;
  const [bootstrap] = reachedBrokers;
  if (!bootstrap) return;

  const listeners = [...(await checkListeners(context, bootstrap, reachedBrokers))];
  yield listeners.map(([, verdict]) => ({ check: "listeners", ...verdict }));
  const reachable = new Set(listeners.flatMap(([id, { status }]) => (status === "problem" ? [] : id)));
  const clusterContext: ClusterContext = { ...context, bootstrap, reachable };

  // Run these stages concurrently, so that an unresponsive broker costs only one timeout.
  const stages = [
    stage("offsets-topic", checkOffsetsTopic(clusterContext)),
    ...(context.groupId === undefined ? [] : [stage("coordinator", checkCoordinator(clusterContext, context.groupId))]),
    ...context.topics.map((topic) => stage("topic", checkTopic(clusterContext, topic))),
    stage("transactions", checkTransactions(clusterContext)),
    stage("share-groups", checkShareGroups(clusterContext)),
  ];
  yield (await Promise.all(stages)).flat();
}

/** A failed request becomes a finding, and the other stages continue. */
async function stage(check: Check, verdicts: Promise<Verdict[]>): Promise<Finding[]> {
  try {
    return (await verdicts).map((verdict) => ({ check, ...verdict }));
  } catch (error) {
    if (!(error instanceof KafkaError)) throw error;
    return [{ check, ...problem(error.message, "Run this again, and if it fails again, read that broker's log.") }];
  }
}

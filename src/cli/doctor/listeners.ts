import { formatAddress } from "../../common/transport.ts";
import type { Node } from "../../network/node.ts";
import { brokerIdAt } from "./configs.ts";
import type { DoctorContext, ReachedBroker } from "./context.ts";
import { type Finding, ok, problem, type Verdict } from "./finding.ts";
import { probeAddress } from "./probe.ts";

/** Probes every bootstrap server. `reachedBrokers` are those in the same cluster as the first one that responds. */
export async function checkBootstrap(
  context: DoctorContext,
): Promise<{ findings: Finding[]; reachedBrokers: ReachedBroker[] }> {
  const nodes = context.cluster.context.settings["bootstrap.servers"].map((address, at) => ({
    id: -1 - at,
    ...address,
  }));
  const probes = await Promise.all(nodes.map((node) => probeAddress(context, node)));
  const findings = probes.flatMap((probe) => probe.findings);
  const answered = probes.flatMap(({ reached }) => reached ?? []);
  const reachedBrokers = answered.filter(({ metadata }) => metadata.clusterId === answered[0]?.metadata.clusterId);
  if (reachedBrokers.length < answered.length) {
    const places = answered.map(({ node, metadata }) => `${formatAddress(node)} in ${metadata.clusterId}`);
    const verdict = problem(
      `The bootstrap servers are in different clusters: ${places.join(", ")}. A client takes any one of them.`,
      "List the brokers of one cluster only. The checks below are of the first.",
    );
    findings.push({ check: "metadata", ...verdict });
  }
  return { findings, reachedBrokers };
}

/** Checks the advertised address of every live broker, as listed in the metadata from `bootstrap`. */
export async function checkListeners(
  context: DoctorContext,
  bootstrap: ReachedBroker,
  bootstrapBrokers: readonly ReachedBroker[],
): Promise<Map<number, Verdict>> {
  const brokers = bootstrap.metadata.brokers
    .map(({ nodeId: id, host, port }) => ({ id, host, port }))
    .sort((a, b) => a.id - b.id);
  const ids = await Promise.all(bootstrapBrokers.map(({ node }) => brokerIdAt(context, node, brokers[0]?.id ?? 0)));
  const verdicts = brokers.map(async (broker) => {
    const workingAddress = bootstrapBrokers[ids.indexOf(broker.id)]?.node;
    return [broker.id, await checkListener(context, bootstrap, broker, workingAddress)] as const;
  });
  return new Map(await Promise.all(verdicts));
}

async function checkListener(
  context: DoctorContext,
  bootstrap: ReachedBroker,
  broker: Node,
  workingAddress: Node | undefined,
): Promise<Verdict> {
  const address = formatAddress(broker);
  const advertises = `Broker ${broker.id} advertises ${address}`;
  const example = workingAddress ? `, such as ${formatAddress(workingAddress)}, where it has just answered` : "";
  const fix = `Set advertised.listeners on broker ${broker.id} to an address of its own that clients can reach${example}.`;

  const { findings, reached } = await probeAddress(context, broker);
  if (!reached) {
    const last = findings.at(-1) as Finding;
    const isLocalOnly = isLoopback(broker.host) && !isLoopback(bootstrap.node.host);
    const note = isLocalOnly ? ", which to a client means the client's own machine" : "";
    return problem(
      `${advertises}${note}. ${last.message}`,
      workingAddress ? fix : `${fix} If that address is right: ${last.fix}`,
    );
  }
  const { clusterId } = reached.metadata;
  if (clusterId !== bootstrap.metadata.clusterId) {
    return problem(`${advertises}, where another cluster answers: ${clusterId}.`, fix);
  }
  const id = await brokerIdAt(context, broker, broker.id);
  if (id === broker.id) return ok(`${advertises}, and answers there.`);
  if (id !== undefined) return problem(`${advertises}, where broker ${id} answers.`, fix);

  const duplicate = bootstrap.metadata.brokers.find(
    (other) => other.nodeId !== broker.id && formatAddress(other) === address,
  );
  if (duplicate) return problem(`${advertises}, and so does broker ${duplicate.nodeId}.`, fix);
  return ok(`${advertises}, and a broker of this cluster answers there. It does not tell this client its id.`);
}

function isLoopback(host: string): boolean {
  return /^(?:localhost|127\.[\d.]+|::1)$/i.test(host);
}

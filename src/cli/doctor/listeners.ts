import { formatAddress } from "../../common/transport.ts";
import type { Node } from "../../network/node.ts";
import { whoAnswers } from "./configs.ts";
import { type Finding, ok, problem, type Verdict } from "./finding.ts";
import type { Contact, Patient } from "./patient.ts";
import { probeAddress } from "./probe.ts";

/** Every entry of `bootstrap.servers`. The contacts are those in the cluster of the first that answers. */
export async function checkBootstrap(patient: Patient): Promise<{ findings: Finding[]; contacts: Contact[] }> {
  const nodes = patient.cluster.context.settings["bootstrap.servers"].map((address, at) => ({
    id: -1 - at,
    ...address,
  }));
  const probes = await Promise.all(nodes.map((node) => probeAddress(patient, node)));
  const findings = probes.flatMap((probe) => probe.findings);
  const answered = probes.flatMap(({ contact }) => contact ?? []);
  const contacts = answered.filter(({ metadata }) => metadata.clusterId === answered[0]?.metadata.clusterId);
  if (contacts.length < answered.length) {
    const places = answered.map(({ node, metadata }) => `${formatAddress(node)} in ${metadata.clusterId}`);
    const verdict = problem(
      `The bootstrap servers are in different clusters: ${places.join(", ")}. A client takes any one of them.`,
      "List the brokers of one cluster only. The checks below are of the first.",
    );
    findings.push({ check: "metadata", ...verdict });
  }
  return { findings, contacts };
}

/** The address of every broker that is up, as the cluster gives it to a client that came in at `entry`. */
export async function checkListeners(
  patient: Patient,
  entry: Contact,
  bootstrap: readonly Contact[],
): Promise<Map<number, Verdict>> {
  const brokers = entry.metadata.brokers
    .map(({ nodeId: id, host, port }) => ({ id, host, port }))
    .sort((a, b) => a.id - b.id);
  const ids = await Promise.all(bootstrap.map(({ node }) => whoAnswers(patient, node, brokers[0]?.id ?? 0)));
  const verdicts = brokers.map(async (broker) => {
    const workingAddress = bootstrap[ids.indexOf(broker.id)]?.node;
    return [broker.id, await checkListener(patient, entry, broker, workingAddress)] as const;
  });
  return new Map(await Promise.all(verdicts));
}

async function checkListener(
  patient: Patient,
  entry: Contact,
  broker: Node,
  workingAddress: Node | undefined,
): Promise<Verdict> {
  const address = formatAddress(broker);
  const advertises = `Broker ${broker.id} advertises ${address}`;
  const example = workingAddress ? `, such as ${formatAddress(workingAddress)}, where it has just answered` : "";
  const fix = `Set advertised.listeners on broker ${broker.id} to an address of its own that clients can reach${example}.`;

  const { findings, contact } = await probeAddress(patient, broker);
  if (!contact) {
    const last = findings.at(-1) as Finding;
    const isLocalOnly = isLoopback(broker.host) && !isLoopback(entry.node.host);
    const note = isLocalOnly ? ", which to a client means the client's own machine" : "";
    return problem(
      `${advertises}${note}. ${last.message}`,
      workingAddress ? fix : `${fix} If that address is right: ${last.fix}`,
    );
  }
  const { clusterId } = contact.metadata;
  if (clusterId !== entry.metadata.clusterId) {
    return problem(`${advertises}, where another cluster answers: ${clusterId}.`, fix);
  }
  const id = await whoAnswers(patient, broker, broker.id);
  if (id === broker.id) return ok(`${advertises}, and answers there.`);
  if (id !== undefined) return problem(`${advertises}, where broker ${id} answers.`, fix);

  const twin = entry.metadata.brokers.find((other) => other.nodeId !== broker.id && formatAddress(other) === address);
  if (twin) return problem(`${advertises}, and so does broker ${twin.nodeId}.`, fix);
  return ok(`${advertises}, and a broker of this cluster answers there. It does not tell this client its id.`);
}

function isLoopback(host: string): boolean {
  return /^(?:localhost|127\.[\d.]+|::1)$/i.test(host);
}

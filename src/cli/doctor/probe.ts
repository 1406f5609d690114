import { isIP } from "node:net";
import { hasCode, KafkaError, messageOf } from "../../common/errors.ts";
import { formatAddress, type TransportSocket } from "../../common/transport.ts";
import { VERSION } from "../../common/version.ts";
import type { Node } from "../../network/node.ts";
import { BrokerVersions, OPENING_VERSION } from "../../network/versions.ts";
import type { ResponseOf } from "../../protocol/api.ts";
import { ApiVersions } from "../../protocol/apis/api-versions.ts";
import { ConsumerGroupHeartbeat } from "../../protocol/apis/consumer-group-heartbeat.ts";
import { Fetch } from "../../protocol/apis/fetch.ts";
import { FindCoordinator } from "../../protocol/apis/find-coordinator.ts";
import { JoinGroup } from "../../protocol/apis/join-group.ts";
import { ListOffsets } from "../../protocol/apis/list-offsets.ts";
import { Metadata } from "../../protocol/apis/metadata.ts";
import { OffsetCommit } from "../../protocol/apis/offset-commit.ts";
import { OffsetFetch } from "../../protocol/apis/offset-fetch.ts";
import { Produce } from "../../protocol/apis/produce.ts";
import { type Check, counted, type Finding, ok, problem, type Verdict } from "./finding.ts";
import type { Contact, Patient } from "./patient.ts";

/** One address, and what the steps so far have learned of it. */
interface Probe {
  readonly patient: Patient;
  readonly node: Node;
  readonly address: string;
  versions?: BrokerVersions;
  metadata?: ResponseOf<typeof Metadata>;
}

/** What a client does with an address, in order. Each step needs those before it. */
const STEPS: [Check, (probe: Probe) => Promise<Verdict>][] = [
  ["dns", resolveName],
  ["tcp", openSocket],
  ["versions", agreeOnVersions],
  ["metadata", askForBrokers],
];

const ESSENTIAL_APIS = [Metadata, Produce, Fetch, ListOffsets, FindCoordinator, JoinGroup, OffsetCommit, OffsetFetch];
/** BrokerRegistration, which only controllers serve. */
const CONTROLLER_API_KEY = 62;

/** Takes an address through the steps. There is a contact unless the last finding is a problem. */
export async function probeAddress(patient: Patient, node: Node): Promise<{ findings: Finding[]; contact?: Contact }> {
  const probe: Probe = { patient, node, address: formatAddress(node) };
  const findings: Finding[] = [];
  for (const [check, step] of STEPS) {
    const verdict = await step(probe);
    findings.push({ check, ...verdict });
    if (verdict.status === "problem") break;
  }
  const { versions, metadata } = probe;
  return { findings, contact: versions && metadata && { node, versions, metadata } };
}

/** The value of `step`, or undefined once the time is up. */
async function inTime<T>({ cluster, timeoutMs }: Patient, step: Promise<T>): Promise<T | undefined> {
  let result: T | undefined;
  await cluster.deadline(timeoutMs)(
    step.then((value) => {
      result = value;
    }),
  );
  return result;
}

async function resolveName({ patient, node: { host } }: Probe): Promise<Verdict> {
  if (isIP(host)) return ok(`${host} needs no lookup.`);
  try {
    const addresses = await inTime(patient, patient.resolve(host));
    if (addresses) return ok(`${host} is ${addresses.join(", ")}.`);
    return problem(
      `The lookup of ${host} got no answer in ${patient.timeoutMs} ms.`,
      "Check this machine's DNS servers, and any VPN.",
    );
  } catch (error) {
    return problem(
      `The name ${host} does not resolve (${messageOf(error)}).`,
      "Check its spelling. The name of a container or a Kubernetes service resolves only inside its own network.",
    );
  }
}

async function openSocket({ patient, node: { host, port }, address }: Probe): Promise<Verdict> {
  let socket: TransportSocket | undefined;
  const connected = new Promise<true>((resolve, reject) => {
    socket = patient.cluster.context.transport.connect(
      { host, port },
      { onConnect: () => resolve(true), onClose: reject, onData() {}, nextBuffer: () => new Uint8Array(256) },
    );
  });
  try {
    if (await inTime(patient, connected)) return ok(`${address} accepts connections.`);
    return problem(
      `${address} neither accepted nor refused a connection in ${patient.timeoutMs} ms.`,
      "Check that the host is up, and that firewalls and security groups let this machine reach that port.",
    );
  } catch (error) {
    const reason = messageOf(error);
    return reason.includes("ECONNREFUSED")
      ? problem(
          `${address} refuses connections: nothing listens there.`,
          "Check the port, that the broker is running, and that a container's port is published.",
        )
      : problem(`Cannot connect to ${address} (${reason}).`, "Check the route from this machine to that host.");
  } finally {
    socket?.close();
  }
}

async function agreeOnVersions(probe: Probe): Promise<Verdict> {
  const { patient, node, address } = probe;
  // A body is asked for only after the connection's own, opening ApiVersions has been answered.
  let isKafka = false;
  const body = () => {
    isKafka = true;
    return { clientSoftwareName: "kafka-wire", clientSoftwareVersion: VERSION };
  };
  let response: ResponseOf<typeof ApiVersions>;
  try {
    response = await patient.cluster.network.send(node, ApiVersions, body, { maxVersion: OPENING_VERSION });
  } catch (error) {
    if (!(error instanceof KafkaError)) throw error;
    if (isKafka && error.code === "NETWORK_EXCEPTION") {
      return problem(
        `${address} is Kafka, and hangs up after the first request, as a listener that requires SASL does.`,
        "Use the port of a PLAINTEXT listener: SASL is not supported.",
      );
    }
    return problem(
      error.message,
      hasCode(error, "WRONG_PROTOCOL", "MALFORMED_MESSAGE")
        ? "Use the port of a broker's PLAINTEXT listener."
        : "The port is open, so look for a frozen broker, or a proxy or a container's port with no broker behind it.",
    );
  }

  const ranges = new Map(response.apiKeys.map((range) => [range.apiKey, range]));
  if (ranges.has(CONTROLLER_API_KEY) && !ranges.has(Metadata.key)) {
    return problem(
      `${address} is a KRaft controller's listener, which serves no clients.`,
      "Use the port of a broker's listener: one that controller.listener.names does not name.",
    );
  }
  const lacking = ESSENTIAL_APIS.filter(({ key, minVersion, maxVersion }) => {
    const range = ranges.get(key);
    return !range || range.maxVersion < minVersion || range.minVersion > maxVersion;
  });
  if (lacking.length > 0) {
    return problem(
      `${address} speaks no version of ${lacking.map(({ name }) => name).join(", ")} that kafka-wire does.`,
      "Use Kafka 2.1 or later, or a newer kafka-wire.",
    );
  }
  if (patient.groupProtocol === "consumer" && !ranges.has(ConsumerGroupHeartbeat.key)) {
    return problem(
      `${address} lacks ConsumerGroupHeartbeat, which group.protocol=consumer needs.`,
      "Set group.protocol=classic, or use Kafka 4.0 or later.",
    );
  }
  probe.versions = new BrokerVersions(response);
  return ok(`${address} speaks Kafka, in versions that kafka-wire has.`);
}

async function askForBrokers(probe: Probe): Promise<Verdict> {
  const { patient, node, address } = probe;
  const fix = "If the broker is starting, wait for it. If not, read its log: it may have lost its controller.";
  try {
    const metadata = await patient.cluster.network.send(node, Metadata, { topics: [] });
    if (metadata.brokers.length === 0) return problem(`${address} knows of no brokers, not even itself.`, fix);
    probe.metadata = metadata;
    return ok(`${address} is in cluster ${metadata.clusterId}, with ${counted(metadata.brokers.length, "broker")} up.`);
  } catch (error) {
    if (!(error instanceof KafkaError)) throw error;
    return problem(error.message, fix);
  }
}

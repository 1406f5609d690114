import { hasCode, KafkaError } from "../../common/errors.ts";
import { counted } from "../../common/text.ts";
import { formatAddress } from "../../common/transport.ts";
import type { Node } from "../../network/node.ts";
import { isSaslStageError } from "../../network/sasl/session.ts";
import { BrokerVersions, CLIENT_SOFTWARE, OPENING_VERSION } from "../../network/versions.ts";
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
import type { DoctorContext, ProbeTarget, ReachedBroker } from "./context.ts";
import { type Check, FIX_SECURITY, type Finding, ok, problem, type Verdict } from "./finding.ts";
import { checkTls, openSocket, resolveName } from "./socket.ts";

/** One address, and what the steps so far have learned of it. */
interface Probe extends ProbeTarget {
  versions?: BrokerVersions;
  metadata?: ResponseOf<typeof Metadata>;
}

/** The steps of connecting, in order. Each needs the ones before it, and returns undefined if it does not apply. */
const STEPS: [Check, (probe: Probe) => Promise<Verdict | Finding | undefined>][] = [
  ["dns", resolveName],
  ["tcp", openSocket],
  ["tls", checkTls],
  ["versions", agreeOnVersions],
  ["sasl", confirmAuthentication],
  ["metadata", askForBrokers],
];

const ESSENTIAL_APIS = [Metadata, Produce, Fetch, ListOffsets, FindCoordinator, JoinGroup, OffsetCommit, OffsetFetch];
/** BrokerRegistration, which only controllers serve. */
const CONTROLLER_API_KEY = 62;

/** Runs the steps for one address. `reached` is set unless the last finding is a problem. */
export async function probeAddress(
  context: DoctorContext,
  node: Node,
): Promise<{ findings: Finding[]; reached?: ReachedBroker }> {
  const probe: Probe = { context, node, address: formatAddress(node) };
  const findings: Finding[] = [];
  for (const [check, step] of STEPS) {
    const verdict = await step(probe);
    if (verdict) findings.push({ check, ...verdict });
    if (verdict?.status === "problem") break;
  }
  const { versions, metadata } = probe;
  return { findings, reached: versions && metadata && { node, versions, metadata } };
}

/**
 * Sends ApiVersions as a normal request. A response shows that version negotiation and authentication both succeeded.
 */
async function askForVersions({ context, node }: Probe): Promise<ResponseOf<typeof ApiVersions>> {
  let isKafka = false;
  const body = () => {
    isKafka = true;
    return CLIENT_SOFTWARE;
  };
  const ask = () => context.cluster.network.send(node, ApiVersions, body, { maxVersion: OPENING_VERSION });
  try {
    return await ask();
  } catch (error) {
    // A SASL listener disconnects a client that has not authenticated. The second connection probes for its mechanisms.
    if (isKafka && hasCode(error, "NETWORK_EXCEPTION")) return ask();
    throw error;
  }
}

function explainNoVersions(error: KafkaError): Verdict | Finding {
  const { message } = error;
  if (error.code === "SSL_AUTHENTICATION_FAILED") return { check: "tls", ...problem(message, FIX_SECURITY) };
  if (isSaslStageError(error)) return { check: "sasl", ...problem(message, FIX_SECURITY) };
  return problem(
    message,
    hasCode(error, "WRONG_PROTOCOL", "MALFORMED_MESSAGE")
      ? "Use the port of a broker's listener, with the security.protocol that it has."
      : "The port is open, so look for a frozen broker, or a proxy or a container's port with no broker behind it.",
  );
}

async function confirmAuthentication({ context, address }: Probe): Promise<Verdict | undefined> {
  const { mechanism } = context.cluster.network.security;
  return mechanism && ok(`${address} accepts the login, by ${mechanism.name}.`);
}

async function agreeOnVersions(probe: Probe): Promise<Verdict | Finding> {
  const { context, address } = probe;
  let response: ResponseOf<typeof ApiVersions>;
  try {
    response = await askForVersions(probe);
  } catch (error) {
    if (!(error instanceof KafkaError)) throw error;
    return explainNoVersions(error);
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
  if (context.groupProtocol === "consumer" && !ranges.has(ConsumerGroupHeartbeat.key)) {
    return problem(
      `${address} lacks ConsumerGroupHeartbeat, which group.protocol=consumer needs.`,
      "Set group.protocol=classic, or use Kafka 4.0 or later.",
    );
  }
  probe.versions = new BrokerVersions(response);
  return ok(`${address} speaks Kafka, in versions that kafka-wire has.`);
}

async function askForBrokers(probe: Probe): Promise<Verdict> {
  const { context, node, address } = probe;
  const fix = "If the broker is starting, wait for it. If not, read its log: it may have lost its controller.";
  try {
    const metadata = await context.cluster.network.send(node, Metadata, { topics: [] });
    if (metadata.brokers.length === 0) return problem(`${address} knows of no brokers, not even itself.`, fix);
    probe.metadata = metadata;
    return ok(`${address} is in cluster ${metadata.clusterId}, with ${counted(metadata.brokers.length, "broker")} up.`);
  } catch (error) {
    if (!(error instanceof KafkaError)) throw error;
    return problem(error.message, fix);
  }
}

import { isIP } from "node:net";
import { messageOf } from "../../common/errors.ts";
import type { Address, Transport, TransportSocket } from "../../common/transport.ts";
import type { DoctorContext, ProbeTarget } from "./context.ts";
import { FIX_SECURITY, ok, problem, type Verdict, warning } from "./finding.ts";

/** The value of `step`, or undefined once the time is up. */
function inTime<T>({ cluster, timeoutMs }: DoctorContext, step: Promise<T>): Promise<T | undefined> {
  return cluster.deadline(timeoutMs).wait(step);
}

export async function resolveName({ context, node: { host } }: ProbeTarget): Promise<Verdict> {
  if (isIP(host)) return ok(`${host} needs no lookup.`);
  try {
    const addresses = await inTime(context, context.resolve(host));
    if (addresses) return ok(`${host} is ${addresses.join(", ")}.`);
    return problem(
      `The lookup of ${host} got no answer in ${context.timeoutMs} ms.`,
      "Check this machine's DNS servers, and any VPN.",
    );
  } catch (error) {
    return problem(
      `The name ${host} does not resolve (${messageOf(error)}).`,
      "Check its spelling. The name of a container or a Kubernetes service resolves only inside its own network.",
    );
  }
}

/** Opens a connection and closes it again. Returns whether it opened within the timeout. */
async function opens(context: DoctorContext, transport: Transport, { host, port }: Address): Promise<boolean> {
  let socket: TransportSocket | undefined;
  const connected = new Promise<true>((resolve, reject) => {
    socket = transport.connect(
      { host, port },
      { onConnect: () => resolve(true), onClose: reject, onData() {}, nextBuffer: () => new Uint8Array(256) },
    );
  });
  return (await inTime(context, connected).finally(() => socket?.close())) ?? false;
}

export async function openSocket({ context, node, address }: ProbeTarget): Promise<Verdict> {
  try {
    if (await opens(context, context.cluster.context.transport, node)) return ok(`${address} accepts connections.`);
    return problem(
      `${address} neither accepted nor refused a connection in ${context.timeoutMs} ms.`,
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
  }
}

export async function checkTls({ context, node, address }: ProbeTarget): Promise<Verdict | undefined> {
  const { network } = context.cluster;
  const { settings } = context.cluster.context;
  if (!settings["security.protocol"].endsWith("SSL")) return undefined;
  try {
    if (!(await opens(context, network.security.transport, node))) {
      return problem(
        `${address} did not finish the TLS handshake in ${context.timeoutMs} ms.`,
        "Check that this port speaks TLS, and look for a frozen broker or a proxy with no broker behind it.",
      );
    }
  } catch (error) {
    return problem(`No TLS with ${address}: ${messageOf(error)}`, FIX_SECURITY);
  }
  if (!settings["enable.ssl.certificate.verification"]) {
    const fix = "Give the CA in ssl.ca.location, and drop enable.ssl.certificate.verification.";
    return warning(`${address} speaks TLS, but any certificate is accepted, an impostor's too.`, fix);
  }
  if (settings["ssl.endpoint.identification.algorithm"] !== "https") {
    const fix = "Put the broker's name in its certificate, and drop ssl.endpoint.identification.algorithm.";
    return warning(`${address} has a trusted certificate, but the host that it names is not checked.`, fix);
  }
  return ok(`${address} has a trusted certificate for that name.`);
}

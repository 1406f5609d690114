export type Check =
  | "dns"
  | "tcp"
  | "tls"
  | "sasl"
  | "versions"
  | "metadata"
  | "listeners"
  | "offsets-topic"
  | "coordinator"
  | "topic"
  | "transactions"
  | "share-groups";

/** What a check found, and what to change if anything. Only a problem makes the exit status 1. */
export interface Verdict {
  readonly status: "ok" | "warning" | "problem";
  readonly message: string;
  readonly fix: string | null;
}

export interface Finding extends Verdict {
  readonly check: Check;
}

export const ok = (message: string): Verdict => ({ status: "ok", message, fix: null });
export const warning = (message: string, fix: string): Verdict => ({ status: "warning", message, fix });
export const problem = (message: string, fix: string): Verdict => ({ status: "problem", message, fix });

/** A TLS or SASL error already names the config that is wrong. */
export const FIX_SECURITY = "Change what that names. The client's settings go in the file of --command-config.";

/** "broker 2", or "brokers 2, 3". */
export function brokersNamed(ids: Iterable<number>): string {
  const sorted = [...new Set(ids)].sort((a, b) => a - b);
  return `broker${sorted.length === 1 ? "" : "s"} ${sorted.join(", ")}`;
}

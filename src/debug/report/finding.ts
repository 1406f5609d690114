import { printable } from "../../common/text.ts";
import { showList, showMessage, showTime } from "../text/values.ts";
import type { Frame } from "../wire/frame.ts";

/** The worst first. */
export const SEVERITIES = ["problem", "warning", "note"] as const;

/** `report --json` prints these, and docs/captures.md lists them. */
export type FindingKind =
  | "rebalance"
  | "rebalance-loop"
  | "eviction"
  | "poll-timeout"
  | "no-progress"
  | "commit-failed"
  | "lock-expired"
  | "records-released"
  | "records-rejected"
  | "producer-fenced"
  | "transaction-timeout"
  | "transaction-aborted"
  | "unsupported-version"
  | "wrong-protocol"
  | "request-too-large"
  | "unanswered"
  | "throttled"
  | "error"
  | "malformed"
  | "corrupt-batch"
  | "not-decoded"
  | "extra-bytes"
  | "unmatched-response";

export interface Finding {
  readonly kind: FindingKind;
  readonly severity: (typeof SEVERITIES)[number];
  /** When it first happened. */
  readonly time: number;
  /** How often it happened. */
  readonly count: number;
  readonly title: string;
  readonly detail: string;
  /** The id of the exchange that shows the finding; see `anchorOf`. */
  readonly anchor?: string;
  /** What it reports, from `symptomOf`. It is left out of the report if other findings explain all of that. */
  readonly symptoms?: readonly string[];
  readonly explains?: readonly string[];
}

/** Names something that was seen, such as an error, together with the group, partition or transactional id. */
export function symptomOf(subject: string, seen: string): string {
  return `${seen} ${subject}`;
}

export function withoutSymptoms(findings: Finding[]): Finding[] {
  const explained = new Set(findings.flatMap(({ explains = [] }) => explains));
  return findings.filter(({ symptoms }) => !symptoms?.length || !symptoms.every((each) => explained.has(each)));
}

/** The first of some findings that are alike, with a sentence about the rest. `names` are those it happened to. */
export function folded(alike: Finding[], names: string[]): Finding {
  const [first, last] = [alike[0] as Finding, alike.at(-1) as Finding];
  if (first === last) return first;
  const whom = new Set(names).size > 1 ? `, to ${showList(new Set(names), 5)}` : "";
  return {
    ...first,
    count: alike.length,
    detail: `${first.detail} This happened ${times(alike.length)}${whom}, and last at ${showTime(last.time)}.`,
    explains: alike.flatMap(({ explains = [] }) => explains),
  };
}

export function times(count: number): string {
  return count === 1 ? "once" : `${count} times`;
}

/** A sentence to append, or nothing. */
export function brokerSaid(message: string | undefined): string {
  return message === undefined ? "" : ` The broker said ${showMessage(message)}${message.endsWith(".") ? "" : "."}`;
}

/** An id for an exchange. Unlike a reference to the frame, it does not keep the frame's bytes in memory. */
export function anchorOf({ connection, correlationId }: Frame): string {
  return `${connection}-${correlationId}`;
}

export function clientOf({ clientId }: Pick<Frame, "clientId">): string {
  return clientId ? printable(clientId) : "a client with no id";
}

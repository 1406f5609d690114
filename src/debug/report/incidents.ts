import { counted } from "../../common/text.ts";
import { errorCodes } from "../../protocol/error-codes.ts";
import { showDuration, showList } from "../text/values.ts";
import { type Exchange, type Frame, firstOf, framesOf, responseOf } from "../wire/frame.ts";
import { CORRUPT_BATCH, describeErrorCode, MALFORMED, NO_ANSWER, type Summary } from "../wire/summary.ts";
import type { TopicNames } from "../wire/topic-names.ts";
import { anchorOf, clientOf, type Finding } from "./finding.ts";

/** An event that happened one or more times, and is reported as one finding. */
interface Incident {
  readonly time: number;
  readonly anchor: string;
  count: number;
  totalMs: number;
  longestMs: number;
  readonly subjects: Set<string>;
  describe(incident: Incident): Pick<Finding, "severity" | "title" | "detail">;
}

const REPLAYED = "Whoever has the partition next will read these records again.";
const COMMIT_ADVICE = new Map([
  ["UNKNOWN_MEMBER_ID", `It was no longer a member. ${REPLAYED}`],
  ["ILLEGAL_GENERATION", `The group had rebalanced without it. ${REPLAYED}`],
  [
    "REBALANCE_IN_PROGRESS",
    "The group was rebalancing. Commit before partitions are given up, as in onPartitionsRevoked.",
  ],
  ["STALE_MEMBER_EPOCH", "Its epoch had just changed. It may commit again after its next heartbeat."],
  ["FENCED_INSTANCE_ID", "Another process has the same group.instance.id."],
  ["NOT_COORDINATOR", "The coordinator had moved. Clients find it and try again."],
  ["GROUP_AUTHORIZATION_FAILED", "It lacks READ on the group."],
  ["TOPIC_AUTHORIZATION_FAILED", "It lacks READ on the topic."],
]);
/** Errors that are normal protocol steps, or that the group trackers already report. */
const ROUTINE =
  /^(?:ApiVersions UNSUPPORTED_VERSION|JoinGroup MEMBER_ID_REQUIRED|(?:Heartbeat|SyncGroup) REBALANCE_IN_PROGRESS|(?:\w*Heartbeat|LeaveGroup) UNKNOWN_MEMBER_ID)$/;
/** If the client or the capture ends sooner than this after a request, the missing response is only a note. */
const SHORT_WAIT_MS = 1000;

/** Counts failed commits, throttling, requests with no answer, damaged frames and every other error code. */
export class Incidents {
  readonly #names: TopicNames;
  readonly #all = new Map<string, Incident>();

  constructor(names: TopicNames) {
    this.#names = names;
  }

  onExchange(exchange: Exchange, summary: Summary): void {
    const frame = firstOf(exchange);
    const { api, broker } = frame;
    const client = clientOf(frame);
    const commit = responseOf("OffsetCommit", exchange.response) ?? responseOf("TxnOffsetCommit", exchange.response);
    const throttleMs = (exchange.response?.body as { throttleTimeMs?: number } | undefined)?.throttleTimeMs ?? 0;
    if (throttleMs > 0) this.#add(frame, `throttled ${broker}`, [api], throttleMs, describeThrottling(client, broker));
    for (const error of summary.errors) {
      if (error === NO_ANSWER) {
        const ending = exchange.unanswered as string;
        this.#add(
          frame,
          `${api} ${broker} ${ending}`,
          [],
          exchange.time - frame.time,
          describeUnanswered(client, api, broker, ending),
        );
      } else if (error === MALFORMED) {
        for (const { error: reason, direction } of framesOf(exchange)) {
          if (reason)
            this.#add(frame, `${api} ${direction}`, [], 0, describeMalformed(client, `${api} ${direction}`, reason));
        }
      } else if (error === CORRUPT_BATCH) {
        this.#add(frame, `${api} ${error}`, summary.topics, 0, describeCorruption(client, api));
      } else if (commit) {
        const failed = commit.topics.flatMap((topic) =>
          topic.partitions
            .filter(({ errorCode }) => errorCode !== errorCodes.NONE && describeErrorCode(errorCode) === error)
            .map(({ partitionIndex }) => this.#names.ofPartition(topic, partitionIndex)),
        );
        const group = showList(summary.groups);
        this.#add(frame, `commit ${group} ${error}`, failed, 0, describeCommit(client, group, error));
      } else if (!ROUTINE.test(`${api} ${error}`)) {
        this.#add(
          frame,
          `${api} ${error}`,
          [...summary.groups, ...summary.topics],
          0,
          describeError(client, api, error),
        );
      }
    }
  }

  findings(): Finding[] {
    return [...this.#all.values()].map((each) => ({ time: each.time, anchor: each.anchor, ...each.describe(each) }));
  }

  #add(frame: Frame, kind: string, subjects: Iterable<string>, ms: number, describe: Incident["describe"]): void {
    const key = `${frame.clientId} ${kind}`;
    const first = { time: frame.time, anchor: anchorOf(frame), count: 0, totalMs: 0, longestMs: 0 };
    const incident = this.#all.get(key) ?? { ...first, subjects: new Set<string>(), describe };
    this.#all.set(key, incident);
    incident.count++;
    incident.totalMs += ms;
    incident.longestMs = Math.max(incident.longestMs, ms);
    for (const subject of subjects) incident.subjects.add(subject);
  }
}

const times = (count: number) => (count === 1 ? "once" : `${count} times`);

function describeCommit(client: string, group: string, error: string): Incident["describe"] {
  return ({ count, subjects }) => ({
    severity: "problem",
    title: `${counted(count, "commit")} by ${client} failed with ${error}`,
    detail:
      `Group ${group} did not store its offsets for ${showList(subjects, 10)}. ${COMMIT_ADVICE.get(error) ?? ""}`.trim(),
  });
}

function describeThrottling(client: string, broker: string): Incident["describe"] {
  return ({ count, totalMs, longestMs, subjects }) => ({
    severity: "warning",
    title: `${client} was throttled for ${showDuration(totalMs)}`,
    detail: `A quota on ${broker} held its ${showList(subjects)} back ${times(count)}, for up to ${showDuration(longestMs)}.`,
  });
}

function describeUnanswered(client: string, api: string, broker: string, ending: string): Incident["describe"] {
  return ({ count, longestMs }) => ({
    severity: longestMs < SHORT_WAIT_MS && ending !== "the broker hung up" ? "note" : "problem",
    title: `${counted(count, `${api} request`)} from ${client} ${count === 1 ? "was" : "were"} never answered`,
    detail: `It had waited ${count === 1 ? "" : "up to "}${showDuration(longestMs)} for ${broker} when ${ending}.`,
  });
}

function describeMalformed(client: string, what: string, firstReason: string): Incident["describe"] {
  return ({ count }) => ({
    severity: firstReason.startsWith("Cut off") ? "warning" : "problem",
    title: `${counted(count, what)} of ${client} could not be decoded`,
    detail: firstReason,
  });
}

function describeCorruption(client: string, api: string): Incident["describe"] {
  return ({ count, subjects }) => ({
    severity: "problem",
    title: `${client} had a corrupt record batch in a ${api} ${times(count)}`,
    detail: `It is in ${showList(subjects)}. "kafka-wire decode --errors" shows what is wrong with it.`,
  });
}

function describeError(client: string, api: string, error: string): Incident["describe"] {
  return ({ count, subjects }) => ({
    severity: "warning",
    title: `${api} from ${client} got ${error}`,
    detail: `That happened ${times(count)}${subjects.size > 0 ? `, in requests about ${showList(subjects, 10)}` : ""}.`,
  });
}

import { counted } from "../../common/text.ts";
import { errorCodes, isRetriableCode } from "../../protocol/error-codes.ts";
import { apiOf } from "../text/headline.ts";
import { showDuration, showList } from "../text/values.ts";
import { type Exchange, type Frame, firstOf, framesOf, responseOf } from "../wire/frame.ts";
import { UNKNOWN } from "../wire/message.ts";
import {
  CORRUPT_BATCH,
  describeErrorCode,
  lacksCodec,
  MALFORMED,
  NO_ANSWER,
  NOT_DECODED,
  type Summary,
} from "../wire/summary.ts";
import type { TopicNames } from "../wire/topic-names.ts";
import { anchorOf, brokerSaid, clientOf, type Finding, symptomOf, times } from "./finding.ts";
import { HangUps } from "./hang-ups.ts";

/** An event that happened one or more times, to one or more clients, and is reported as one finding. */
interface Incident {
  readonly time: number;
  readonly anchor: string;
  count: number;
  totalMs: number;
  longestMs: number;
  /** The first error message of the broker. */
  message?: string;
  readonly clients: Set<string>;
  readonly brokers: Set<string>;
  readonly subjects: Set<string>;
  readonly symptoms: Set<string>;
  describe(incident: Incident, who: string): Pick<Finding, "kind" | "severity" | "title" | "detail">;
}

type Describe = Incident["describe"];

interface Occurrence {
  readonly subjects?: Iterable<string>;
  readonly ms?: number;
  readonly message?: string;
  readonly symptom?: string;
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
  /^(?:ApiVersions UNSUPPORTED_VERSION|JoinGroup MEMBER_ID_REQUIRED|(?:Heartbeat|SyncGroup) REBALANCE_IN_PROGRESS|(?:(?:ConsumerGroup|ShareGroup)?Heartbeat|LeaveGroup) UNKNOWN_MEMBER_ID)$/;
/** Errors that mean "not yet" or "already so". They are notes unless they keep coming. */
const HARMLESS =
  /^(?:CONCURRENT_TRANSACTIONS|COORDINATOR_(?:LOAD_IN_PROGRESS|NOT_AVAILABLE)|TOPIC_ALREADY_EXISTS|ELECTION_NOT_NEEDED)$/;
const MANY = 20;
/** Errors that clients recover from, though Kafka does not call them retriable. */
const RECOVERABLE =
  /^(?:STALE_MEMBER_EPOCH|FENCED_MEMBER_EPOCH|UNKNOWN_MEMBER_ID|ILLEGAL_GENERATION|REBALANCE_IN_PROGRESS|OFFSET_OUT_OF_RANGE|GROUP_ID_NOT_FOUND|UNKNOWN_PRODUCER_ID|OUT_OF_ORDER_SEQUENCE_NUMBER|DUPLICATE_SEQUENCE_NUMBER|UNKNOWN_SUBSCRIPTION_ID)$/;
/** If the client or the capture ends sooner than this after a request, the missing response is only a note. */
const SHORT_WAIT_MS = 1000;

/** Counts failed commits, throttling, requests with no answer, damaged frames and every other error code. */
export class Incidents {
  readonly #names: TopicNames;
  readonly #hangUps = new HangUps();
  readonly #all = new Map<string, Incident>();

  constructor(names: TopicNames) {
    this.#names = names;
  }

  onExchange(exchange: Exchange, summary: Summary): void {
    const frame = firstOf(exchange);
    const { api } = frame;
    const throttleMs = (exchange.response?.body as { throttleTimeMs?: number } | undefined)?.throttleTimeMs ?? 0;
    if (throttleMs > 0) this.#add(frame, "throttled", describeThrottling, { subjects: [api], ms: throttleMs });
    const hangUp = this.#hangUps.onExchange(exchange);
    if (hangUp) {
      this.#add(frame, hangUp.predicate, ({ count, brokers }, who) => ({
        kind: hangUp.kind,
        severity: hangUp.severity,
        title: `${who} ${hangUp.predicate}`,
        detail: `${hangUp.detail} That cost ${counted(count, "request")} to ${showList(brokers)}.`,
      }));
    }
    for (const each of framesOf(exchange)) this.#onFrame(each);
    for (const error of summary.errors) {
      if (error === MALFORMED || error === NOT_DECODED || (error === NO_ANSWER && hangUp)) continue;
      if (error === NO_ANSWER) {
        const [ending, ms] = [exchange.unanswered as string, exchange.time - frame.time];
        this.#add(frame, `${ending} ${ms < SHORT_WAIT_MS}`, describeUnanswered(ending), { subjects: [api], ms });
      } else if (error === CORRUPT_BATCH) {
        this.#add(frame, `${api} ${error}`, describeCorruption(api), { subjects: summary.topics });
      } else if (!ROUTINE.test(`${api} ${error}`)) {
        this.#onError(exchange, summary, error);
      }
    }
  }

  findings(): Finding[] {
    return Array.from(this.#all.values(), (each) => {
      const { time, anchor, count, clients, symptoms } = each;
      return { time, anchor, count, symptoms: [...symptoms], ...each.describe(each, showList(clients)) };
    });
  }

  #onFrame(frame: Frame): void {
    const { api, direction, error, extraBytes } = frame;
    if (error) this.#add(frame, `${api} ${direction}`, describeMalformed(`${api} ${direction}`, error));
    else if (lacksCodec(frame)) this.#add(frame, NOT_DECODED, describeUndecoded, { subjects: [apiOf(frame)] });
    else if (extraBytes) this.#add(frame, "extra bytes", describeExtraBytes, { subjects: [apiOf(frame)] });
    else if (api === UNKNOWN.api) this.#add(frame, "no request", describeUnmatched);
  }

  #onError(exchange: Exchange, { groups, transactionalIds, topics, messages }: Summary, error: string): void {
    const frame = firstOf(exchange);
    const [owner = ""] = [...transactionalIds, ...groups];
    const commit = responseOf("OffsetCommit", exchange.response) ?? responseOf("TxnOffsetCommit", exchange.response);
    if (!commit) {
      this.#add(frame, `${frame.api} ${error}`, describeError(frame.api, error), {
        subjects: [...transactionalIds, ...groups, ...topics],
        message: messages.get(error),
        symptom: symptomOf(owner, error),
      });
      return;
    }
    const failed = commit.topics.flatMap((topic) =>
      topic.partitions
        .filter(({ errorCode }) => errorCode !== errorCodes.NONE && describeErrorCode(errorCode) === error)
        .map(({ partitionIndex }) => this.#names.ofPartition(topic, partitionIndex)),
    );
    const [group, symptom] = [showList(groups), symptomOf(owner, `commit ${error}`)];
    this.#add(frame, `commit ${group} ${error}`, describeCommit(group, error), { subjects: failed, symptom });
  }

  #add(
    frame: Frame,
    key: string,
    describe: Describe,
    { subjects = [], ms = 0, message, symptom }: Occurrence = {},
  ): void {
    const incident = this.#all.get(key) ?? {
      ...{ time: frame.time, anchor: anchorOf(frame), count: 0, totalMs: 0, longestMs: 0, describe },
      ...{ clients: new Set(), brokers: new Set(), subjects: new Set(), symptoms: new Set() },
    };
    this.#all.set(key, incident);
    incident.count++;
    incident.totalMs += ms;
    incident.longestMs = Math.max(incident.longestMs, ms);
    incident.message ??= message;
    incident.clients.add(clientOf(frame));
    incident.brokers.add(frame.broker);
    for (const subject of subjects) incident.subjects.add(subject);
    if (symptom) incident.symptoms.add(symptom);
  }
}

function isRetriable(error: string): boolean {
  return Object.hasOwn(errorCodes, error) && isRetriableCode(errorCodes[error as keyof typeof errorCodes]);
}

function describeCommit(group: string, error: string): Describe {
  return ({ count, subjects }, who) => ({
    kind: "commit-failed",
    severity: isRetriable(error) || error === "STALE_MEMBER_EPOCH" ? "warning" : "problem",
    title: `${counted(count, "commit")} by ${who} failed with ${error}`,
    detail:
      `Group ${group} did not store its offsets for ${showList(subjects, 10)}. ${COMMIT_ADVICE.get(error) ?? ""}`.trim(),
  });
}

const describeThrottling: Describe = ({ count, totalMs, longestMs, subjects, brokers, clients }, who) => ({
  kind: "throttled",
  severity: "warning",
  title: `${who} ${clients.size > 1 ? "were" : "was"} throttled for ${showDuration(totalMs)}`,
  detail: `A quota on ${showList(brokers)} held ${clients.size > 1 ? "their" : "its"} ${showList(subjects)} back ${times(count)}, for up to ${showDuration(longestMs)}.`,
});

function describeUnanswered(ending: string): Describe {
  return ({ count, longestMs, subjects, brokers, clients }, who) => ({
    kind: "unanswered",
    severity: longestMs < SHORT_WAIT_MS && ending !== "the broker hung up" ? "note" : "problem",
    title: `${subjects.size > 1 ? `${count} requests (${showList(subjects)})` : counted(count, `${showList(subjects)} request`)} from ${who} ${count === 1 ? "was" : "were"} never answered`,
    detail: `${clients.size > 1 ? "They" : "It"} had waited ${count === 1 ? "" : "up to "}${showDuration(longestMs)} for ${showList(brokers)} when ${ending}.`,
  });
}

function describeMalformed(what: string, firstReason: string): Describe {
  return ({ count }, who) => ({
    kind: "malformed",
    severity: firstReason.startsWith("Cut off") ? "warning" : "problem",
    title: `${counted(count, what)} of ${who} could not be decoded`,
    detail: firstReason,
  });
}

const describeUndecoded: Describe = ({ count, subjects }, who) => ({
  kind: "not-decoded",
  severity: "warning",
  title: `${counted(count, "frame")} of ${who} ${count === 1 ? "was" : "were"} not understood`,
  detail: `There is no codec for ${showList(subjects, 10)}, so an error there is not in this report.`,
});

const describeExtraBytes: Describe = ({ count, subjects }, who) => ({
  kind: "extra-bytes",
  severity: "note",
  title: `${counted(count, "request")} from ${who} had bytes after the last field`,
  detail: `A broker ignores them. They are in ${showList(subjects)}.`,
});

const describeUnmatched: Describe = ({ count, brokers }) => ({
  kind: "unmatched-response",
  severity: "note",
  title: `${counted(count, "response")} from ${showList(brokers)} had no request`,
  detail:
    "A response cannot be decoded without its request, which may have been sent before the capture began, or lost from it.",
});

function describeCorruption(api: string): Describe {
  return ({ count, subjects }, who) => ({
    kind: "corrupt-batch",
    severity: "problem",
    title: `${who} had a corrupt record batch in a ${api} ${times(count)}`,
    detail: `It is in ${showList(subjects)}. "kafka-wire decode --errors" shows what is wrong with it.`,
  });
}

function describeError(api: string, error: string): Describe {
  return ({ count, subjects, message }, who) => {
    let severity: Finding["severity"] = isRetriable(error) || RECOVERABLE.test(error) ? "warning" : "problem";
    if (HARMLESS.test(error)) severity = count < MANY ? "note" : "warning";
    const about = subjects.size > 0 ? `, in requests about ${showList(subjects, 10)}` : "";
    return {
      kind: "error",
      severity,
      title: `${api} from ${who} got ${error}`,
      detail: `That happened ${times(count)}${about}.${brokerSaid(message)}`,
    };
  };
}

import { errorName } from "../../src/protocol/error-codes.ts";
import { ManualClock } from "../support/manual-clock.ts";
import { Checker } from "./checker.ts";
import { Cluster } from "./cluster.ts";
import { GroupView } from "./group-view.ts";
import { Network } from "./network.ts";
import { Random } from "./random.ts";

export const PROTOCOLS = ["eager", "cooperative", "consumer"] as const;
export type Protocol = (typeof PROTOCOLS)[number];

/** An in-memory Kafka with one group, the network to it, and the checker that watches. Consumers join it as `Member`s. */
export class World {
  readonly protocol: Protocol;
  readonly random: Random;
  readonly clock = new ManualClock();
  readonly network = new Network(this);
  readonly cluster = new Cluster(this);
  readonly checker = new Checker(this);
  readonly group = new GroupView(this.cluster.model);
  readonly members = [];
  /** With no fault at all, nothing excuses a lost partition or a failed commit. */
  isCalm = false;
  /** What has happened, if it is being kept. */
  history: string[] | undefined;

  constructor(protocol: Protocol, random = new Random(0)) {
    this.protocol = protocol;
    this.random = random;
  }

  /** The members that are running and mean to go on. */
  get living() {
    return this.members.filter(({ process, isClosing }) => !process.isDead && !isClosing);
  }

  /** Whether the group is at rest, and all its records are processed. */
  get isSettled() {
    return this.isAssigned && this.wantedPartitions.every((each) => this.checker.processedOf(each) === each.end);
  }

  /** Whether the group is at rest, with each subscribed partition at one member. */
  get isAssigned() {
    const { living, group, checker } = this;
    if (!group.isStable || group.members.length !== living.length) return false;
    if (this.protocol !== "consumer" && living.some(({ assignedIn }) => assignedIn !== group.generation)) return false;
    const holdings = [...checker.holdings].filter(({ member }) => living.includes(member));
    const held = new Set(holdings.map(({ partition }) => partition));
    const wanted = this.wantedPartitions;
    return (
      holdings.length === wanted.length &&
      holdings.every(({ phase, since }) => phase === "active" && group.standingOf(since) === "member") &&
      wanted.every((each) => held.has(each))
    );
  }

  get wantedPartitions() {
    const { living } = this;
    return this.cluster.partitions.filter(({ topic }) => living.some((member) => member.wants(topic)));
  }

  /** Lets time pass until `isDone`, for at most `ms`, or until a rule is broken. */
  run(ms: number, isDone: () => unknown = () => false) {
    return this.clock.run(ms, () => this.checker.violation || isDone());
  }

  trace(line: string) {
    this.history?.push(`${String(Math.floor(this.clock.now())).padStart(6)} ${line}`);
  }

  traceRequest({ member, api, brokerId, body, response }, fate) {
    if (!this.history || ["ApiVersions", "Fetch", "Metadata"].includes(api.name)) return;
    const [asked, answered] = [body, response].map((message) => JSON.stringify(message, brief).replaceAll('"', ""));
    this.trace(`${member.name} > ${brokerId} ${api.name} ${asked} < ${answered} ${Object.entries(fate).join(" ")}`);
  }
}

const DULL_FIELDS =
  /^(groupId|protocol\w+|\w+TimeoutMs|heartbeatIntervalMs|retentionTimeMs|committedLeaderEpoch|refusal|errorMessage)$/;

function brief(field: string, value: unknown) {
  if (DULL_FIELDS.test(field) || value === null || value === "" || value instanceof Uint8Array) return undefined;
  if (field === "errorCode") return value ? errorName(value as number) : undefined;
  return typeof value === "bigint" ? Number(value) : value;
}

import { errorName } from "../../src/protocol/error-codes.ts";
import { Brokers } from "./brokers.ts";
import { Checker } from "./checker.ts";
import { ClassicCoordinator } from "./classic-coordinator.ts";
import { ConsumerCoordinator } from "./consumer-coordinator.ts";
import { Network } from "./network.ts";
import { Random } from "./random.ts";
import { Timeline } from "./time.ts";

export const PROTOCOLS = ["eager", "cooperative", "consumer"] as const;
export type Protocol = (typeof PROTOCOLS)[number];

/** Brokers with one group, the network to them, and the checker that watches. Consumers join it as `Member`s. */
export class World {
  readonly protocol: Protocol;
  readonly random: Random;
  readonly timeline = new Timeline();
  readonly network = new Network(this);
  readonly brokers = new Brokers(this);
  readonly checker = new Checker(this);
  readonly coordinator;
  readonly members = [];
  /** With no fault at all, nothing excuses a lost partition or a failed commit. */
  isCalm = false;
  /** What has happened, if it is being kept. */
  history: string[] | undefined;

  constructor(protocol: Protocol, random = new Random(0)) {
    this.protocol = protocol;
    this.random = random;
    this.coordinator = protocol === "consumer" ? new ConsumerCoordinator(this) : new ClassicCoordinator(this);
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
    const { living, coordinator, checker } = this;
    if (!coordinator.isStable || coordinator.members.size !== living.length) return false;
    if (this.protocol !== "consumer" && living.some(({ assignedIn }) => assignedIn !== coordinator.generation))
      return false;
    const holdings = [...checker.holdings].filter(({ member }) => living.includes(member));
    const held = new Set(holdings.map(({ partition }) => partition));
    const wanted = this.wantedPartitions;
    return (
      holdings.length === wanted.length &&
      holdings.every(({ phase, since }) => phase === "active" && coordinator.standingOf(since) === "member") &&
      wanted.every((each) => held.has(each))
    );
  }

  get wantedPartitions() {
    const { living } = this;
    return this.brokers.partitions.filter(({ topic }) => living.some((member) => member.wants(topic)));
  }

  /** Lets time pass until `isDone`, for at most `ms`, or until a rule is broken. */
  run(ms: number, isDone: () => unknown = () => false) {
    return this.timeline.run(ms, () => this.checker.violation || isDone());
  }

  trace(line: string) {
    this.history?.push(`${String(Math.floor(this.timeline.now)).padStart(6)} ${line}`);
  }

  traceRequest({ member, api, brokerId, body, response }, fate) {
    if (!this.history || ["ApiVersions", "Fetch", "Metadata"].includes(api.name)) return;
    const [asked, answered] = [body, response].map((message) => JSON.stringify(message, brief).replaceAll('"', ""));
    this.trace(`${member.name} > ${brokerId} ${api.name} ${asked} < ${answered} ${Object.entries(fate).join(" ")}`);
  }
}

const DULL_FIELDS = /^(groupId|protocol\w+|\w+TimeoutMs|heartbeatIntervalMs|retentionTimeMs|committedLeaderEpoch)$/;

function brief(field: string, value: unknown) {
  if (DULL_FIELDS.test(field) || value === null || value === "" || value instanceof Uint8Array) return undefined;
  if (field === "errorCode") return value ? errorName(value as number) : undefined;
  return typeof value === "bigint" ? Number(value) : value;
}

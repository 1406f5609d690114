import { groupBy } from "../../common/topic-partition.ts";
import { errorCodes } from "../../protocol/error-codes.ts";
import { responseOf } from "../wire/frame.ts";
import type { Message } from "../wire/message.ts";
import { CommitTracker, type CommittedOffset } from "./commits.ts";
import { RecordedFetches } from "./fetches.ts";
import { KnownOffsets } from "./known-offsets.ts";
import type { Matcher } from "./matcher.ts";
import { answersIn } from "./reshape.ts";
import type { Script, Step } from "./script.ts";
import { nextUnused } from "./unused.ts";

/**
 * After its records are sent, the client has this many heartbeats to process them before the next rebalance is
 * replayed.
 */
const HEARTBEATS_TO_SETTLE = 2;
/** After this many more heartbeats than were recorded, the rebalance is replayed even if the client has not fetched. */
const SPARE_HEARTBEATS = 10;

/**
 * One live client's progress through the capture. Events are ordered by cause, not by time: a rebalance waits until the
 * records before it are fetched, and the records after it wait for the rebalance.
 */
export class ReplaySession {
  readonly offsets: KnownOffsets;
  readonly #script: Script;
  readonly #matcher: Matcher;
  readonly #clientId: string | null;
  #fetches: RecordedFetches | undefined;
  #commits: CommitTracker | undefined;
  /** The steps that assign partitions to the member. Empty until the member asks to join. */
  #assignmentSteps: Step[] = [];
  /** The recorded heartbeats, by API and then by generation or member epoch. */
  readonly #epochs = new Map<string, ReturnType<typeof byEpoch>>();
  #heartbeats = { spare: 0, settled: 0 };

  constructor(script: Script, matcher: Matcher, clientId: string | null) {
    this.#script = script;
    this.#matcher = matcher;
    this.#clientId = clientId;
    this.offsets = new KnownOffsets(script.names);
  }

  get fetches(): RecordedFetches {
    this.#fetches ??= new RecordedFetches(this.steps("Fetch"), this.#script.names);
    return this.#fetches;
  }

  get commits(): CommitTracker {
    this.#commits ??= new CommitTracker(this.#script.all("OffsetCommit"), this.#script.names);
    return this.#commits;
  }

  /** The index of the next assignment step. Records from that step on are not sent yet. */
  get firstFutureIndex(): number {
    return nextUnused(this.#assignmentSteps)[0]?.index ?? Infinity;
  }

  steps(api: string): readonly Step[] {
    return this.#script.stepsFor(api, this.#clientId);
  }

  onJoin(api: "SyncGroup" | "ConsumerGroupHeartbeat"): void {
    if (this.#assignmentSteps.length === 0) this.#assignmentSteps = this.steps(api).filter(changesMembership);
  }

  /**
   * Edits `body`, a copy of the OffsetFetch response of `step`. A client that is behind gets its own commits, as from a
   * broker.
   */
  applyLiveCommits(request: Message, body: object, step: Step): void {
    for (const [key, answer] of answersIn<CommittedOffset>(request.api, body, this.#script.names)) {
      if (answer.errorCode) continue;
      this.fetches.markReached(key, answer.committedOffset, step);
      const lag = this.commits.lagAt(step, key, answer);
      if (!lag) continue;
      const [live, recorded] = [lag.live.committedOffset, lag.recorded.committedOffset];
      this.fetches.addGap(key, recorded, answer.committedOffset);
      // With no leader epoch the client sends no OffsetForLeaderEpoch, for which the capture might have no response.
      Object.assign(answer, lag.live, { committedLeaderEpoch: -1 });
      const committed = live < 0n ? "nothing" : live;
      this.#matcher.report(request, `it has committed ${committed} for ${key}, and the capture has ${recorded}`);
    }
  }

  /** The step that answers a heartbeat of either group protocol. Undefined means a plain success with no change. */
  heartbeat(request: Message): Step | undefined {
    const epoch = epochOf(request);
    const epochs = this.#epochs.get(request.api) ?? byEpoch(this.steps(request.api));
    this.#epochs.set(request.api, epochs);
    const { all = [], changes = [] } = epochs.get(epoch) ?? {};
    const [[first], [change]] = [nextUnused(all), nextUnused(changes)];
    if (!first) return undefined;
    // Epoch 0 joins the group, and a negative epoch leaves it.
    if (epoch <= 0) return this.#matcher.compare(request, this.#matcher.use(first));
    if (!change) return this.#matcher.use(first);

    const counts = this.#heartbeats;
    const lastAssignmentIndex = this.#assignmentSteps.findLast(({ isUsed }) => isUsed)?.index ?? 0;
    const isServed = this.fetches.hasServedUpTo(change.index) && !this.fetches.hasUnconfirmedSince(lastAssignmentIndex);
    const isDue =
      (isServed && (first === change || counts.settled >= HEARTBEATS_TO_SETTLE)) || counts.spare >= SPARE_HEARTBEATS;
    if (first === change) counts.spare++;
    if (isServed) counts.settled++;
    if (!isDue) return first === change ? undefined : this.#matcher.use(first);
    this.#heartbeats = { spare: 0, settled: 0 };
    for (const step of all) if (step.index < change.index) this.#matcher.use(step);
    return this.#matcher.use(change);
  }
}

export function epochOf({ body }: Message): number {
  const { generationId, memberEpoch } = (body ?? {}) as { generationId?: number; memberEpoch?: number };
  return generationId ?? memberEpoch ?? 0;
}

function byEpoch(heartbeats: readonly Step[]) {
  const groups = [...groupBy(heartbeats, ({ request }) => epochOf(request))];
  return new Map(groups.map(([epoch, all]) => [epoch, { all, changes: all.filter(changesMembership) }]));
}

function changesMembership({ request, response }: Step): boolean {
  if (!response?.body || request.api === "SyncGroup") return true;
  if ((response.body as { errorCode: number }).errorCode !== errorCodes.NONE) return true;
  const answer = responseOf("ConsumerGroupHeartbeat", response);
  return answer !== undefined && (answer.assignment !== null || answer.memberEpoch !== epochOf(request));
}

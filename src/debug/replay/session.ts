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

/** A client gets this many heartbeats' time to handle its records before the group moves on. */
const HEARTBEATS_TO_SETTLE = 2;
/** The group moves on after this many more than were recorded, even if the client has not fetched its records. */
const SPARE_HEARTBEATS = 10;

/**
 * One live client's way through the script. It goes by cause and not by the clock: news of a rebalance waits for the
 * records that came before it, and the records that came after it wait for the rebalance.
 */
export class ReplaySession {
  readonly offsets: KnownOffsets;
  readonly #script: Script;
  readonly #matcher: Matcher;
  readonly #clientId: string | null;
  #fetches: RecordedFetches | undefined;
  #commits: CommitTracker | undefined;
  /** The steps that give the member its partitions. Empty until it asks to join. */
  #assignmentSteps: Step[] = [];
  /** By API. */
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

  /** The index of the first step that is still in the future. */
  get firstFutureIndex(): number {
    return nextUnused(this.#assignmentSteps)[0]?.index ?? Infinity;
  }

  steps(api: string): readonly Step[] {
    return this.#script.stepsFor(api, this.#clientId);
  }

  onJoin(api: "SyncGroup" | "ConsumerGroupHeartbeat"): void {
    if (this.#assignmentSteps.length === 0) this.#assignmentSteps = this.steps(api).filter(changesMembership);
  }

  /** Changes a copy of the answer of `step`: a client that is behind gets its own commits, as from a broker. */
  applyLiveCommits(request: Message, body: object, step: Step): void {
    for (const [key, answer] of answersIn<CommittedOffset>(request.api, body, this.#script.names)) {
      if (answer.errorCode) continue;
      this.fetches.markReached(key, answer.committedOffset, step);
      const lag = this.commits.lagAt(step, key, answer);
      if (!lag) continue;
      const [live, recorded] = [lag.live.committedOffset, lag.recorded.committedOffset];
      this.fetches.addGap(key, recorded, answer.committedOffset);
      // With no epoch the client validates nothing, for which the capture might have no answer.
      Object.assign(answer, lag.live, { committedLeaderEpoch: -1 });
      const committed = live < 0n ? "nothing" : live;
      this.#matcher.report(request, `it has committed ${committed} for ${key}, and the capture has ${recorded}`);
    }
  }

  /** The step that answers a heartbeat of either protocol. Undefined for "all is well". */
  heartbeat(request: Message): Step | undefined {
    const epoch = epochOf(request);
    const epochs = this.#epochs.get(request.api) ?? byEpoch(this.steps(request.api));
    this.#epochs.set(request.api, epochs);
    const { all = [], changes = [] } = epochs.get(epoch) ?? {};
    const [[first], [change]] = [nextUnused(all), nextUnused(changes)];
    if (!first) return undefined;
    // Joining and leaving.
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

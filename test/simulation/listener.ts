import { nameOf } from "../../src/common/topic-partition.ts";
import type { Holding } from "./checker.ts";
import type { Member } from "./member.ts";
import { OwnError } from "./reading-styles.ts";

/** How many of each member's listeners are running. */
const running = new WeakMap<Member, number>();

/** A rebalance listener that takes its time and calls the consumer, as real ones do. */
export function listenerOf(member: Member) {
  const { checker, isCalm } = member.world;
  return {
    onPartitionsAssigned: (partitions) =>
      watch(member, "assigned", partitions, async () => {
        member.assignedIn = member.consumer.groupMetadata().generationId;
        const holdings = checker.onAssigned(member, partitions);
        try {
          await pause(member);
          if (holdings.length > 0 && member.hasWhim()) await rewind(member, holdings[0]);
          await maybeMisbehave(member);
        } finally {
          for (const holding of holdings) if (holding.phase === "assigning") holding.phase = "active";
        }
      }),

    onPartitionsRevoked: (partitions) =>
      watch(member, "revoked", partitions, async () => {
        const holdings = checker.onGoing(member, partitions);
        await pause(member);
        if (member.options.commits !== "auto") await commitLast(member, holdings);
        for (const holding of holdings) checker.onGone(holding, true);
        await maybeMisbehave(member);
      }),

    onPartitionsLost: (partitions) =>
      watch(member, "lost", partitions, async () => {
        checker.require(!isCalm, "errors have a cause", `${member.name} lost partitions with no fault`);
        for (const holding of checker.onGoing(member, partitions, true)) checker.onGone(holding, false);
        await pause(member);
        await maybeMisbehave(member);
      }),
  };
}

async function watch(member: Member, kind: string, partitions, body: () => Promise<void>) {
  const { checker } = member.world;
  const call = `${kind} ${partitions.map(nameOf).sort()}`.trim();
  const what = `${member.name} heard "${call}"`;
  const others = running.get(member) ?? 0;
  member.trace(call);
  member.calls.push(call);
  checker.require(member.isWaiting || member.isLeaving, "listeners run while the caller waits", what);
  checker.require(others === 0 || member.isLeaving, "listeners are called in order", `${what} inside another call`);
  checker.require(kind !== "assigned" || !member.isClosing, "listeners are called in order", `${what} while closing`);
  running.set(member, others + 1);
  try {
    await body();
  } finally {
    running.set(member, running.get(member) - 1);
  }
}

async function pause({ options, process, world }: Member) {
  if (options.workMs > 0) await process.sleep(world.random.between(0, options.workMs));
}

async function rewind(member: Member, holding: Holding) {
  const { consumer, world } = member;
  try {
    const offset = Math.max(0, Number(await consumer.position(holding.partition)) - 2);
    if (holding.phase !== "assigning") return;
    consumer.seek(holding.partition, offset);
    world.checker.onSeek(holding, offset);
    member.trace(`seeks ${holding.partition.name} to ${offset}`);
  } catch (error) {
    member.onError(
      error,
      member.isLeaving || holding.phase === "going" || !world.isCalm ? ["NOT_ASSIGNED", "CLOSED", "TIMEOUT"] : [],
    );
  }
}

/** A commit with no offsets would cover the records in hand, which there may be when another task is leaving. */
async function commitLast(member: Member, holdings: Holding[]) {
  const offsets = holdings.flatMap(({ partition: { topic, partition, source }, processed }) =>
    processed ? { topic, partition, offset: processed, leaderEpoch: source.leaderEpoch } : [],
  );
  const hasRecords = member.world.checker.heldBy(member).some(({ inHand }) => inHand > 0);
  const given = hasRecords && !member.options.commitsOnlyFinished ? offsets : undefined;
  const isCommitted = await member.commit(() => member.consumer.commitSync(given));
  // Once the time for closing is up, the partitions are gone, and a commit has nothing to send.
  for (const holding of holdings) holding.isExcused ||= !isCommitted || member.process.now >= member.closesBy;
}

async function maybeMisbehave(member: Member) {
  const { random } = member.world;
  if (member.isLeaving || !member.hasWhim()) return;
  const whim = random.pick(["throw", "unsubscribe", "close"]);
  if (whim === "throw") throw new OwnError("The listener failed.");
  await (whim === "close" ? member.close() : member.unsubscribe(random.pick([undefined, 500])));
}

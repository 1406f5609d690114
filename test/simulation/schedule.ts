import { setImmediate } from "node:timers/promises";
import { badFate, CHANGES, FAULTS } from "./faults.ts";
import { Member, type MemberOptions } from "./member.ts";
import { Random } from "./random.ts";
import { MAX_POLL_MS, METADATA_AGE_MS, SESSION_MS } from "./timings.ts";
import { PROTOCOLS, World } from "./world.ts";

export const EVENTFUL_MS = 10_000;
const STEPS = ["JoinGroup", "SyncGroup", "LeaveGroup", "OffsetCommit"];
/** At worst a JoinGroup was lost just before the end, and its sender then waits for a dead member's session. */
const SETTLE_MS = MAX_POLL_MS + 5000 + 2 * SESSION_MS + METADATA_AGE_MS;
/** For one member: a burst, and a rate a second. A member at rest uses a tenth of these. */
const MAX_REQUESTS = { burst: 100, rate: 20 };
const MAX_TIMERS = { burst: 100, rate: 40 };

/** Changes the options that were drawn for a member. */
export type Casting = (options: MemberOptions) => MemberOptions;

/**
 * Plays the schedule of a seed, and gives its world, whose checker has the verdict. `prepare` sees the world first, and
 * may give a casting.
 */
export async function play(seed: number, prepare: (world: World) => Casting | undefined = () => undefined) {
  const world = new World(PROTOCOLS[seed % PROTOCOLS.length], new Random(seed));
  await watchingForUnhandled(world, async () => {
    const cast = setUp(world, prepare(world));
    await stir(world, cast);
    await settle(world, cast);
    await closeAll(world);
  });
  return world;
}

export async function watchingForUnhandled({ checker }: World, body: () => Promise<void>) {
  const onUnhandled = (error) => checker.require(false, "nothing is unhandled", error?.stack ?? String(error));
  process.on("unhandledRejection", onUnhandled).on("uncaughtException", onUnhandled);
  await body().catch(onUnhandled);
  await setImmediate();
  process.off("unhandledRejection", onUnhandled).off("uncaughtException", onUnhandled);
}

export async function closeAll(world: World) {
  for (const member of world.living) member.process.receive(() => member.close());
  await world.run(60_000, () => world.members.every(({ isClosed, process }) => isClosed || process.isDead));
  await world.run(10);
}

/** Gives the means to add members, each different. */
function setUp(world: World, recast: Casting = (options) => options) {
  const { random, cluster, network, group, protocol } = world;
  world.isCalm ||= random.chance(0.25);
  group.isOlderBroker = random.chance(0.5);
  const maxLatencyMs = random.pick([2, 20, 80]);
  network.latencyMs = () => random.between(1, maxLatencyMs);
  cluster.addPartitions("a", random.between(1, 4));
  if (random.chance(0.5)) cluster.addPartitions("b", 1);
  for (const partition of cluster.partitions) cluster.append(partition, 3);
  world.trace(`${protocol}, ${world.isCalm ? "calm" : "with faults"}`);

  const staticShare = random.pick([0, 0, 0.5, 1]);
  const assignor = { "partition.assignment.strategy": random.pick(["range", "roundrobin", "sticky"]) };
  const config = protocol === "eager" ? assignor : {};
  const topics = () =>
    random.pick([["a"], ["a"], [...cluster.topics.keys()], [[...cluster.topics.keys()].at(-1)], /^[ab]$/, /a$/]);
  const options = (): MemberOptions => ({
    style: random.pick(["poll", "poll", "iterate", "run", "runBatches"]),
    commits: random.pick(["auto", "auto", "auto", "sync", "async", "records"]),
    topics: topics(),
    instanceId: random.chance(staticShare) ? `i${world.members.length}` : undefined,
    workMs: random.pick([0, 30, 300]),
    whims: random.pick([0, 0.1]),
    config,
  });
  return { topics, config, add: (given = recast(options())) => void new Member(world, given) };
}

/** Members come and go, records are written, and faults strike. Ends when the last of them is over. */
async function stir(world: World, cast) {
  const { random, clock, cluster, network, isCalm } = world;
  const sometime = (act: () => void) => clock.after(random.between(0, EVENTFUL_MS), act);
  const events = Object.entries(isCalm ? CHANGES : { ...CHANGES, ...FAULTS });
  let endsAt = EVENTFUL_MS;
  const happen = (member = random.pick(world.living)) => {
    const isJoin = !world.living.includes(member) || random.chance(0.2);
    const [name, event] = isJoin ? ["join", CHANGES.join] : random.pick(events);
    world.trace(`* ${name}`);
    endsAt = Math.max(endsAt, clock.now() + (event(world, member, cast) ?? 0));
  };

  for (let count = random.between(1, 3); count > 0; count--) clock.after(random.between(0, 1500), () => cast.add());
  for (let count = 0; count < 16; count++)
    sometime(() => cluster.append(random.pick(cluster.partitions), random.between(1, 4)));
  for (let count = random.between(1, 4); count > 0; count--) sometime(() => happen());

  // Most bugs need one thing to happen in the middle of another, so some events wait for a step of a rebalance.
  let ambushes = 0;
  for (let count = random.between(1, 3); count > 0; count--) sometime(() => ambushes++);
  const badShare = isCalm ? 0 : random.pick([0, 0.03, 0.1]);
  const badStepShare = isCalm ? 0 : random.pick([0, 0.1, 0.3]);
  network.fateOf = (request) => {
    const isStep = STEPS.includes(request.api.name) || Boolean(request.body.topicPartitions);
    if (isStep && ambushes > 0 && random.chance(0.4)) {
      ambushes--;
      clock.after(random.between(0, 2 * network.latencyMs()), () => happen(request.member));
    }
    return random.chance(isStep ? badStepShare : badShare) ? badFate(world, request) : undefined;
  };

  await run(world, EVENTFUL_MS);
  network.fateOf = () => undefined;
  await run(world, 200);
  for (const member of world.members) Object.assign(member, { nextWork: undefined }).options.whims = 0;
  await run(world, Math.max(0, endsAt - clock.now()));
  await run(world, 2 * MAX_POLL_MS, () => world.living.every(({ process }) => !process.isStalled));
}

async function settle(world: World, cast) {
  const { cluster, group, checker } = world;
  for (const partition of cluster.partitions) cluster.append(partition, 1);
  const isSettled = () => {
    if (world.living.length === 0) cast.add({ topics: /^[ab]$/, config: cast.config });
    // Kafka's own gap: a rebalance that a static member owed when it died, or that it would have begun as the
    // leader while it was away, is not made up for when it comes back.
    if (group.hasSkippedRebalance && group.isStable) group.membership.rebalance();
    return world.isSettled;
  };
  if (!(await run(world, SETTLE_MS, isSettled))) {
    const unread = world.wantedPartitions.find((partition) => checker.processedOf(partition) < partition.end);
    const holders = world.living.map(({ name, held }) => `${name} holds [${held}]`).join(", ");
    checker.require(!unread, "every record is processed", `${unread?.name} is not read to its end; ${holders}`);
    checker.require(false, "the group settles", `after ${SETTLE_MS} ms, ${holders}`);
  }
}

/** Lets time pass, and stops at a member that is busier than it has reason to be. */
function run(world: World, ms: number, isDone: () => unknown = () => false) {
  const { clock, network, checker } = world;
  let lookedAt = -Infinity;
  return world.run(ms, () => {
    if (clock.fired % 200 === 0) {
      for (const member of world.members) {
        const allowed = ({ burst, rate }) => burst + (rate * (clock.now() - member.startedAt)) / 1000;
        const requests = network.requests.filter((request) => request.member === member).length;
        const { fired } = member.process.timers;
        checker.require(requests < allowed(MAX_REQUESTS), "no busy loop", `${member.name} sent ${requests} requests`);
        checker.require(fired < allowed(MAX_TIMERS), "no busy loop", `${member.name} woke ${fired} times`);
      }
      checker.require(clock.fired < 100_000, "no busy loop", "there is no end of events");
    }
    if (clock.now() < lookedAt + 100) return false;
    lookedAt = clock.now();
    return isDone();
  });
}

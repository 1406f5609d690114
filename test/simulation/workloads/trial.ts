import type { Holding, Rule } from "../checker.ts";
import { BROKER_IDS } from "../cluster.ts";
import { badFate, CHANGES, FAULTS } from "../faults.ts";
import type { Member } from "../member.ts";
import { Random } from "../random.ts";
import { closeAll, watchingForUnhandled } from "../schedule.ts";
import { HEARTBEAT_MS, REQUEST_TIMEOUT_MS, SESSION_MS } from "../timings.ts";
import { PROTOCOLS, World } from "../world.ts";
import { Application } from "./application.ts";
import { Batches } from "./batches.ts";
import { type BatchSize, Bounds } from "./bounds.ts";
import { positionOf } from "./monitor.ts";
import { MAX_POLL_MS } from "./themes.ts";
import { drawWorkload, LOAD_MS, type Workload } from "./workload.ts";

export type LoadRule =
  | "a free handler gets records"
  | "partitions take turns"
  | "fetches are full"
  | "lag settles"
  | "memory stays within the budget"
  | "reported lag is true"
  | "the event loop turns"
  | "records are not fetched over and over"
  | "a hung deserializer is reported"
  | "a hang counts against max.poll.interval.ms"
  | "a paused partition gives nothing"
  | "a record has its own value";

const SAMPLE_MS = 200;
/** After a fault: a request times out, a session ends, and the last backoff passes. */
export const RECOVERY_MS = REQUEST_TIMEOUT_MS + SESSION_MS + 2000;
/** A drain that gets nowhere for this long is over. It outlasts any hang, and a JoinGroup that is lost after one. */
const SILENCE_MS = 3 * MAX_POLL_MS;
const MAX_STEPS = 500_000;
/** The hanging record is in the middle of a batch of its own. */
const [HANG_BATCH_RECORDS, HANG_INDEX] = [5, 2];

const { join, close, moveLeader } = CHANGES;
const { crash, disconnect, moveCoordinator, killBroker, expel } = FAULTS;
export const BROKER_FAULTS = { moveLeader, disconnect, killBroker, spoilRequests, evictFetchSessions };
export const GROUP_FAULTS = { join, close, crash, moveCoordinator, expel };

/** One seed's workload, played in a world of its own. It goes on when a rule of load is broken, to find the others. */
export class Trial {
  readonly world: World;
  readonly workload: Workload;
  readonly isReadCommitted: boolean;
  bounds: Bounds;
  /** The first breach of each rule. */
  readonly violations = new Map<Rule | LoadRule, string>();
  /** The last time that the group was rebalancing, or getting over a fault. No bound on time holds then. */
  steadySince = 0;
  readonly #batches: Batches;
  readonly #applications = new Map<Member, Application>();
  #disturbedUntil = 0;
  #isDrained = false;
  #hang: { offset: number; until?: number } | undefined;
  readonly #fetches = { bytes: 0, withRecords: 0 };

  constructor(seed: number) {
    this.world = new World(PROTOCOLS[seed % PROTOCOLS.length], new Random(seed));
    this.workload = drawWorkload(seed, this.world.random);
    this.isReadCommitted = this.workload.config["isolation.level"] === "read_committed";
    this.#batches = new Batches(this.workload);
  }

  get isUnderLoad() {
    return this.world.clock.now() < LOAD_MS;
  }

  get isSteady() {
    return this.steadySince < this.world.clock.now() - SAMPLE_MS;
  }

  async play() {
    const { world } = this;
    await watchingForUnhandled(world, async () => {
      this.#setUp();
      await this.#run(LOAD_MS);
      await this.#drain();
      if (!world.checker.violation) this.#checkTraffic();
      await closeAll(world);
    });
    const { violation } = world.checker;
    if (violation) this.violations.set(violation.rule, violation.detail);
    return this;
  }

  require(holds: unknown, rule: Rule | LoadRule, detail: () => string) {
    if (holds || this.hasBroken(rule)) return;
    this.violations.set(rule, `at ${Math.round(this.world.clock.now())} ms, ${detail()}`);
    this.world.trace(`BROKEN: ${rule}: ${detail()}`);
  }

  hasBroken(rule: Rule | LoadRule) {
    return this.violations.has(rule);
  }

  isHanging({ partition, offset }) {
    return partition === this.workload.partitions - 1 && Number(offset) === this.#hang?.offset;
  }

  /** Whether the hanging record is in the handler's hands, or is next and with the deserializer. */
  isHung(holding: Holding) {
    const { hang, partitions } = this.workload;
    if (holding.partition.partition !== partitions - 1 || !(this.world.clock.now() < this.#hang?.until)) return false;
    const ahead = positionOf(holding) - this.#hang.offset;
    return hang.in === "deserializer" ? ahead === 0 && holding.inHand === 0 : ahead > 0 && ahead <= holding.inHand;
  }

  /** The hanging record has been met. Gives how much longer it hangs, for whoever meets it. */
  hang(now: number) {
    const { hang, members } = this.workload;
    if (this.#hang.until === undefined) {
      const until = now + hang.ms;
      this.#hang.until = until;
      if (members > 0 && hang.ms > MAX_POLL_MS)
        this.world.clock.at(now + MAX_POLL_MS - HEARTBEAT_MS, () => this.#disturb(until + RECOVERY_MS));
    }
    return Math.max(0, this.#hang.until - now);
  }

  #setUp() {
    const { world, workload } = this;
    const { random, cluster, network, clock } = world;
    const { members, faults, hang, pause } = workload;
    world.isCalm = faults === 0 && !(members > 0 && hang?.ms > MAX_POLL_MS);
    world.trace(`${world.protocol}: ${JSON.stringify(workload)}`);
    network.latencyMs = () => random.between(1, workload.maxLatencyMs);
    cluster.addPartitions("a", workload.partitions);
    this.bounds = new Bounds(workload, this.#planWrites());
    cluster.onFetch = (member, served) => {
      const bytes = served.reduce((total, { wholeBytes }) => total + wholeBytes, 0);
      this.#fetches.bytes += bytes;
      if (bytes > 0) this.#fetches.withRecords++;
      this.#applications.get(member).monitor.onFetch(served);
    };

    for (let count = 0; count < Math.max(1, members); count++) this.#add();
    for (let count = 0; count < faults; count++) clock.after(random.between(0, LOAD_MS / 2), () => this.#strike());
    if (pause)
      clock.after(pause.atMs + 1, () => this.#inEachMember((each) => each.pauseFirst(pause.partitions, pause.ms)));
    this.#sample();
  }

  /** Gives the size of each partition's largest batch. */
  #planWrites() {
    const { cluster, clock } = this.world;
    const { hotPartitions, backlogBatches, batchRecords, trickle, hang, transactionMs } = this.workload;
    const { partitions } = cluster;
    const last = partitions.at(-1);
    const sizes: BatchSize[] = partitions.map(() => ({ wireBytes: 0, plainBytes: 0, count: 0 }));
    const write = (atMs: number, partition, count: number, hangingIndex?: number) => {
      const batch = this.#batches.of(partition.partition, count, hangingIndex);
      if (batch.plainBytes > sizes[partition.partition].plainBytes)
        sizes[partition.partition] = { wireBytes: batch.bytes.length, plainBytes: batch.plainBytes, count };
      const append = () => {
        if (hangingIndex !== undefined) this.#hang = { offset: partition.end + hangingIndex };
        cluster.append(partition, batch);
      };
      if (atMs === 0) append();
      else clock.after(atMs, append);
    };

    if (hang) write(hang.atMs, last, HANG_BATCH_RECORDS, HANG_INDEX);
    for (const partition of partitions.slice(0, hotPartitions))
      for (let count = 0; count < backlogBatches; count++) write(0, partition, batchRecords);
    for (let count = 0; trickle && count * trickle.everyMs < LOAD_MS; count++)
      write(count * trickle.everyMs, partitions.at(-1 - (count % trickle.partitions)), trickle.batchRecords);
    if (transactionMs) clock.after(LOAD_MS / 4, () => cluster.openTransaction(last, transactionMs));
    return sizes;
  }

  #add() {
    const application = new Application(this);
    this.#applications.set(application.member, application);
  }

  #inEachMember(act: (application: Application) => void) {
    for (const member of this.world.living)
      member.process.receive(() => member.isClosing || act(this.#applications.get(member)));
  }

  #strike() {
    const { world } = this;
    const { random, clock } = world;
    const [name, fault] = random.pick(Object.entries({ ...BROKER_FAULTS, ...(this.workload.members && GROUP_FAULTS) }));
    world.trace(`* ${name}`);
    if (world.living.length === 0) this.#add();
    const lastsMs = fault(world, random.pick(world.living), { add: () => this.#add() }) ?? 0;
    this.#disturb(clock.now() + lastsMs + RECOVERY_MS);
  }

  #disturb(until: number) {
    this.#disturbedUntil = Math.max(this.#disturbedUntil, until);
    this.steadySince = this.world.clock.now();
  }

  #sample() {
    const { world } = this;
    if (this.#isDrained) return;
    if (world.living.length === 0) this.#add();
    const isRebalancing = this.workload.members > 0 && !world.isAssigned;
    if (isRebalancing || world.clock.now() < this.#disturbedUntil) this.steadySince = world.clock.now();
    this.#inEachMember(({ monitor }) => monitor.sample());
    world.clock.after(SAMPLE_MS, () => this.#sample());
  }

  async #drain() {
    const { checker, cluster } = this.world;
    const unread = () => cluster.partitions.reduce((total, each) => total + each.end - checker.processedOf(each), 0);
    for (let before = unread(); before > 0 && !checker.violation; before = unread()) {
      if (await this.#run(SILENCE_MS, () => unread() < before)) continue;
      const detail = `${before} records are unread, and none came in the last ${SILENCE_MS} ms`;
      checker.require(false, "every record is processed", detail);
    }
    this.#isDrained = true;
  }

  #checkTraffic() {
    const { cluster, network, members, clock } = this.world;
    const { bytes, withRecords } = this.#fetches;
    const logBytes = cluster.partitions.reduce((total, each) => total + each.positionOf(each.end), 0);
    const revocations = members.flatMap(({ calls }) => calls.filter((call) => /^(revoked|lost) /.test(call))).length;
    const limit = this.bounds.fetchedBytes(logBytes, revocations + 3 * this.workload.faults);
    const fetched = () => `${bytes} bytes were fetched, ${(bytes / logBytes).toFixed(1)} times the logs`;
    this.require(bytes <= limit, "records are not fetched over and over", fetched);

    const { length } = network.requests;
    const allowed = members.length * (100 + (50 * clock.now()) / 1000) + 10 * withRecords;
    this.require(length <= allowed, "no busy loop", () => `${length} requests were sent; ${withRecords} got records`);
  }

  #run(ms: number, isDone: () => unknown = () => false) {
    const { clock, checker } = this.world;
    let lookedAt = clock.now();
    return this.world.run(ms, () => {
      checker.require(clock.fired < MAX_STEPS, "no busy loop", "there is no end of events");
      if (clock.now() < lookedAt + SAMPLE_MS) return false;
      lookedAt = clock.now();
      return isDone();
    });
  }
}

/** For a while, some requests are delayed, refused or lost. A lost JoinGroup takes a rebalance timeout to notice. */
function spoilRequests(world: World) {
  const { network, random, clock } = world;
  const until = clock.now() + 2000;
  network.fateOf = (request) => (clock.now() < until && random.chance(0.2) ? badFate(world, request) : undefined);
  return 2000;
}

function evictFetchSessions({ cluster, random }: World) {
  cluster.model.fetchSessionsOf(random.pick(BROKER_IDS)).clear();
}

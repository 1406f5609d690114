import { Member } from "../member.ts";
import { Random } from "../random.ts";
import { closeAll, watchingForUnhandled } from "../schedule.ts";
import { HEARTBEAT_MS } from "../timings.ts";
import { type BatchSize, Bounds } from "../workloads/bounds.ts";
import { MAX_POLL_MS } from "../workloads/themes.ts";
import { BROKER_FAULTS, GROUP_FAULTS, RECOVERY_MS } from "../workloads/trial.ts";
import { PROTOCOLS, World } from "../world.ts";
import { Monitor } from "./monitor.ts";
import type { Written } from "./records.ts";
import { Rules } from "./rules.ts";
import { type Behaviour, type Service, serviceOptions } from "./service.ts";
import { drawWorkload, failsForLong, LOAD_MS, policyFor, type Workload } from "./workload.ts";

const SAMPLE_MS = 200;
/** A drain that gets nowhere for this long is over. It outlasts a lost JoinGroup. */
const SILENCE_MS = 2 * MAX_POLL_MS;
/** With no fault: a heartbeat and a batch's work for each round of a rebalance, and for one more that follows it. */
const REBALANCE_MS = 8 * HEARTBEAT_MS;
/** A record has up to three headers, and each counts as 150 bytes. */
const HEADERS_BYTES = 450;
const MAX_STEPS = 500_000;
/** Even a handler that does nothing takes time, or no clock would ever tell the consumer to let the loop turn. */
const LEAST_WORK_MS = 0.01;

/** The workload simulation, with keyed records that fail, and members that use `order`, `retry` and `deadLetter`. */
export class Trial {
  readonly world: World;
  readonly workload: Workload;
  readonly rules: Rules;
  bounds: Bounds;
  /** What an open batch may take beyond `bounds`: its decoded headers, and a copy of its bytes for dead letters. */
  extraBatchBytes: number;
  /** The size of each batch before compression, by its first record. */
  readonly plainBytes = new Map<Written, number>();
  readonly #seed: number;
  readonly #running = new Map<Member, { service: Service; monitor: Monitor }>();
  #disturbedUntil = 0;
  #rebalancingSince = 0;
  #isDrained = false;

  constructor(seed: number) {
    this.#seed = seed;
    this.world = new World(PROTOCOLS[seed % PROTOCOLS.length], new Random(seed));
    this.workload = drawWorkload(seed, this.world.random);
    // With no end to the attempts, a poison record would be one more stuck key.
    const poison = failsForLong(this.workload) && { poisonShare: 0, malformedShare: 0 };
    this.rules = new Rules(this.world, { ...this.workload, ...poison });
  }

  get #isUnderLoad() {
    return this.world.clock.now() < LOAD_MS;
  }

  configOfMembers() {
    return this.workload.config;
  }

  isStuck({ partition, keyId }: Written) {
    const { stuck } = this.workload;
    return stuck && this.#isUnderLoad && (stuck === "outage" || (partition.partition === 0 && keyId === 0));
  }

  async play() {
    const { world } = this;
    await watchingForUnhandled(world, async () => {
      this.#setUp();
      await this.#run(LOAD_MS);
      await this.#drain();
      await closeAll(world);
    });
    return this;
  }

  #setUp() {
    const { world, workload } = this;
    const { random, cluster, network, clock } = world;
    const { members, changes, faults, config, codec, maxLatencyMs } = workload;
    world.isCalm = faults === 0;
    world.trace(`${world.protocol}: ${JSON.stringify(workload)}`);
    network.latencyMs = () => random.between(1, maxLatencyMs);
    cluster.addPartitions("a", workload.partitions);
    const application = { handler: { kind: "async", callMs: 0, recordMs: 0 }, deserializer: { kind: "none" } };
    const sizes = this.#planWrites();
    this.bounds = new Bounds({ config, codec, maxLatencyMs, ...application }, sizes);
    this.extraBatchBytes = Math.max(...sizes.map(({ plainBytes, count }) => plainBytes + HEADERS_BYTES * count));
    cluster.onFetch = (member, served) => this.#running.get(member)?.monitor.onFetch(served);

    for (let count = 0; count < Math.max(1, members); count++) this.#add();
    const sometime = (act: () => void) => clock.after(random.between(1000, LOAD_MS / 3), act);
    for (let count = 0; count < changes; count++) sometime(() => this.#change());
    for (let count = 0; count < faults; count++) sometime(() => this.#strike());
    this.#sample();
  }

  /** Gives the size of each partition's largest batch. */
  #planWrites() {
    const { cluster, clock, random } = this.world;
    const { backlog, batchRecords, writesPerSecond } = this.workload;
    const { partitions } = cluster;
    const sizes: BatchSize[] = partitions.map(() => ({ wireBytes: 0, plainBytes: 0, count: 0 }));
    const make = (partition, count: number) => {
      const batch = this.rules.records.next(partition, count);
      const { bytes, plainBytes } = batch;
      this.plainBytes.set(this.rules.records.of(partition).at(-count), plainBytes);
      if (plainBytes > sizes[partition.partition].plainBytes)
        sizes[partition.partition] = { wireBytes: bytes.length, plainBytes, count };
      return batch;
    };
    for (const partition of partitions)
      for (let left = Math.ceil(backlog / partitions.length); left > 0; left -= batchRecords)
        cluster.append(partition, make(partition, Math.min(left, batchRecords)));
    for (let atMs = 100; writesPerSecond > 0 && atMs < LOAD_MS; atMs += 1000 / writesPerSecond) {
      const partition = random.pick(partitions);
      const batch = make(partition, random.between(1, Math.min(5, batchRecords)));
      clock.after(atMs, () => cluster.append(partition, batch));
    }
    return sizes;
  }

  #add() {
    const { world, workload } = this;
    const policy = policyFor(this.#seed, workload, world.random);
    const behaviour: Behaviour = {
      deserializer: workload.deserializer,
      policy: () => policy,
      work: (member, record, stopping) => this.#work(member, record, stopping),
      fails: (record) => failsForLong(workload) && this.isStuck(record),
      onStart: (service) => this.#running.set(service.run.member, { service, monitor: new Monitor(this, service.run) }),
    };
    const options = { assigns: workload.members === 0, config: this.configOfMembers() };
    new Member(world, serviceOptions(this.rules, behaviour, options));
  }

  /** A handler that hangs ends its wait when it is told that it holds up a stop or a rebalance. */
  #work(member: Member, record: Written, stopping: AbortSignal) {
    const { process, world } = member;
    this.#running.get(member).monitor.onWork();
    process.block(LEAST_WORK_MS);
    if (this.workload.stuck === "hangs" && this.isStuck(record) && !stopping.aborted) {
      const isTold = new Promise((resolve) => stopping.addEventListener("abort", resolve, { once: true }));
      return Promise.race([isTold, process.sleep(LOAD_MS - process.now)]);
    }
    const ms = this.#isUnderLoad ? Math.ceil(this.workload.workMs * world.random.pick([0.5, 1, 1.5])) : 0;
    return ms > 0 ? process.sleep(ms) : undefined;
  }

  /** A member joins, or stops gracefully. One that is assigned its partitions is replaced when it has closed. */
  #change() {
    const { world } = this;
    const member = world.random.pick(world.living);
    world.trace("* a change");
    this.#rebalancingSince = world.clock.now();
    if (this.workload.members > 0 && world.random.chance(0.5)) this.#add();
    else member?.process.receive(() => this.#running.get(member).service.stop(world.random.chance(0.7)));
  }

  #strike() {
    const { world } = this;
    const faults = { ...BROKER_FAULTS, ...(this.workload.members && GROUP_FAULTS) };
    const [name, fault] = world.random.pick(Object.entries(faults));
    world.trace(`* ${name}`);
    if (world.living.length === 0) return;
    const lastsMs = fault(world, world.random.pick(world.living), { add: () => this.#add() }) ?? 0;
    this.#disturbedUntil = Math.max(this.#disturbedUntil, world.clock.now() + lastsMs + RECOVERY_MS);
  }

  #sample() {
    const { world, workload } = this;
    const now = world.clock.now();
    if (this.#isDrained) return;
    if (world.members.every(({ isClosed, process }) => isClosed || process.isDead)) this.#add();
    const isRebalancing = workload.members > 0 && !world.isAssigned;
    if (!isRebalancing) this.#rebalancingSince = now;
    const isPrompt = !world.isCalm || now < this.#rebalancingSince + REBALANCE_MS;
    world.checker.require(isPrompt, "stopping reaches the handlers", `a rebalance has taken ${REBALANCE_MS} ms`);
    const isSteady = !isRebalancing && now >= this.#disturbedUntil;
    for (const member of world.living)
      member.process.receive(() => member.isClosing || this.#running.get(member).monitor.sample(isSteady));
    world.clock.after(SAMPLE_MS, () => this.#sample());
  }

  async #drain() {
    const { checker, cluster } = this.world;
    const unread = () => cluster.partitions.reduce((total, each) => total + each.end - checker.processedOf(each), 0);
    for (let before = unread(); before > 0 && !checker.violation; before = unread()) {
      if (await this.#run(SILENCE_MS, () => unread() < before)) continue;
      const first = cluster.partitions
        .map((each) => this.rules.records.of(each)[checker.processedOf(each)])
        .find(Boolean);
      const rule = this.rules.ruleForPassing(first, "every record is processed");
      checker.require(false, rule, `${first.name} is not finished, and nothing has moved for ${SILENCE_MS} ms`);
    }
    this.#isDrained = true;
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

import type { Holding, Observer } from "../checker.ts";
import type { Member } from "../member.ts";
import type { World } from "../world.ts";
import { finishedIn } from "./commit-metadata.ts";
import { differences, originOf } from "./dead-letter.ts";
import { DEAD_LETTER_TOPICS, deadLetterTopicOf } from "./policy.ts";
import { type Mix, Records, type Written } from "./records.ts";
import type { Run } from "./run.ts";

export type HandlerRule =
  | "records of one key never overlap"
  | "records of one key finish in order"
  | "no commit's metadata is ahead of the work"
  | "commit metadata fits"
  | "finished records do not come again"
  | "a clean handover repeats nothing"
  | "concurrency is not exceeded"
  | "concurrency is used"
  | "a stuck key holds up only itself"
  | "attempts are as configured"
  | "backoff is as configured"
  | "only a failed record is a dead letter"
  | "a dead letter has the original bytes"
  | "a dead letter is acknowledged before its commit"
  | "finish covers exactly what it says"
  | "stopping reaches the handlers"
  | "memory stays within the budget";

/** Kafka's default for `offset.metadata.max.bytes`. */
export const METADATA_LIMIT = 4096;

/** What a holding has done since it began, or since its last seek. */
export interface Tenure {
  readonly holding: Holding;
  /** Failures from before the seek may still count towards a record's attempts. */
  readonly isAfterSeek: boolean;
  /** How many clean handovers the world had seen when it began. */
  readonly startedAfter: number;
  readonly finished: Set<Written>;
  /** Those that the consumer has heard of in time for its last commit. */
  readonly owed: Written[];
  /** The offsets of those that were the first unfinished record of the partition. */
  readonly owedInOrder: Set<number>;
  /** It was revoked cleanly from a member that was not leaving, which had to wait for all work in progress. */
  wasAwaited?: boolean;
}

/** The rules on records that outlast one call of `run`: commits, handovers and dead letters. `Run` has the others. */
export class Rules implements Observer {
  readonly world: World;
  readonly records: Records;
  /** How often each thing has happened, so that a test can tell that the seeds reach it. */
  readonly counts: Record<string, number> = {};
  /** The members that use these rules. Others read in order, with the checker's own. */
  readonly services = new WeakSet<Member>();
  readonly #tenures = new Map<Holding, Tenure>();
  /** For each key's records, how many of the first are known to be processed. */
  readonly #processedOfKey = new Map<Written[], number>();
  #handovers = 0;
  /** The records that must not come again, and the number of the clean handover that settled each. */
  readonly #settled = new Map<Written, number>();
  /** The records that a batch's handler had, and left out of what it finished. */
  readonly #leftOut = new Set<Written>();
  /** The records that are due to be dead letters, or whose letter is in the log. */
  readonly #condemned = new Set<Written>();

  constructor(world: World, mix: Mix) {
    this.world = world;
    this.records = new Records(world.random, mix);
    world.checker.observer = this;
    world.cluster.recordsFor = (partition, count) => this.records.next(partition, count);
    for (const topic of DEAD_LETTER_TOPICS) world.cluster.kafka.createTopic(topic, 2);
    world.cluster.deadLetters.onWritten = ({ run }, topic, letter) => this.#onDeadLetter(run, topic, letter);
  }

  count(what: string) {
    this.counts[what] = (this.counts[what] ?? 0) + 1;
  }

  tenureOf(holding: Holding) {
    return this.#tenures.get(holding);
  }

  /** The record in the log that the application was given. */
  find({ topic, partition, offset }): Written | undefined {
    return this.records.of(this.world.cluster.find(topic, partition))[Number(offset)];
  }

  isProcessed({ partition, offset }: Written) {
    return this.world.checker.isProcessed(partition, offset);
  }

  /** The first record that nobody has processed, of this one's key or else of its whole partition. */
  firstUnprocessed(record: Written, ofPartition: boolean): Written | undefined {
    const { partition } = record;
    if (ofPartition) return this.records.of(partition)[this.world.checker.processedOf(partition)];
    const { sameKey } = record;
    let at = this.#processedOfKey.get(sameKey) ?? 0;
    while (at < sameKey.length && this.isProcessed(sameKey[at])) at++;
    this.#processedOfKey.set(sameKey, at);
    return sameKey[at];
  }

  /** Whether a clean handover had covered the record before this holding began. */
  isInherited(holding: Holding, record: Written) {
    return this.#settled.get(record) <= this.tenureOf(holding).startedAfter;
  }

  onReceived(holding: Holding, given) {
    const record = this.find(given);
    const { checker } = this.world;
    const what = `${holding.member.name} has ${record.name}`;
    const isFinished = this.tenureOf(holding).finished.has(record);
    checker.require(!isFinished, "finished records do not come again", `${what}, which it has finished`);
    const isRepeat =
      this.isInherited(holding, record) || record.offset < Math.min(holding.floor, holding.partition.committed);
    checker.require(!isRepeat, "a clean handover repeats nothing", `${what}, which an earlier holder committed`);
  }

  /** It is handled, skipped or acknowledged as a dead letter. `counts` is false if the consumer has abandoned it. */
  finish({ holding, finished, owed, owedInOrder }: Tenure, record: Written, counts: boolean) {
    const { member } = holding;
    member.trace(`finishes ${record.name}`);
    const isInOrder = record.offset === this.world.checker.processedOf(record.partition);
    this.world.checker.markProcessed(record.partition, record.offset);
    if (!counts) return;
    finished.add(record);
    // The consumer hears of it only some promises later.
    void member.process.sleep(0).then(() => {
      if (member.isLeaving || holding.phase !== "active") return;
      owed.push(record);
      if (isInOrder) owedInOrder.add(record.offset);
    });
  }

  leaveOut(record: Written) {
    this.#leftOut.add(record);
  }

  condemn(record: Written) {
    this.#condemned.add(record);
  }

  /** The rule that is broken when this unfinished record is passed over. */
  ruleForPassing(record: Written, otherwise) {
    if (this.#condemned.has(record)) return "a dead letter is acknowledged before its commit";
    return this.#leftOut.has(record) ? "finish covers exactly what it says" : otherwise;
  }

  onAssigned(holding: Holding) {
    this.#begin(holding, false);
    if (holding.partition.metadata) this.count("partitions taken over with metadata");
  }

  onGone(holding: Holding, isClean: boolean) {
    const { member, partition } = holding;
    const tenure = this.tenureOf(holding);
    if (!isClean || !this.services.has(member)) return;
    tenure.wasAwaited = !member.isLeaving;
    this.#handovers++;
    // A broker with a lower limit may refuse the metadata, but the offset must still be committed.
    const keepsMetadata = this.world.cluster.maxMetadataLength >= METADATA_LIMIT;
    for (const record of tenure.owed) if (keepsMetadata) this.#settled.set(record, this.#handovers);
    const first = Math.max(0, partition.committed);
    const isLeftBehind = tenure.owedInOrder.has(first);
    const detail = `${member.name} gave up ${partition.name} at ${partition.committed}, having finished ${first}`;
    this.world.checker.require(!isLeftBehind, "a clean handover repeats nothing", detail);
  }

  /** The application has asked for records again. */
  onSeek(holding: Holding) {
    for (const record of this.records.of(holding.partition)) this.#settled.delete(record);
    this.#begin(holding, holding.phase === "active");
  }

  onCommit(member: Member, partition, offset: number, metadata: string) {
    const { checker } = this.world;
    const records = this.records.of(partition);
    const what = `${member.name} committed ${partition.name}@${offset}`;
    const first = records[checker.processedOf(partition)];
    const rule = this.ruleForPassing(first, "no commit is ahead of the work");
    checker.require(!(offset > first?.offset), rule, () => `${what}, and ${first.name} is not finished`);
    checker.require(metadata.length <= METADATA_LIMIT, "commit metadata fits", `${what} with ${metadata.length}`);
    for (const claimed of finishedIn(offset, metadata)) {
      if (checker.isProcessed(partition, claimed)) continue;
      const detail = `${what} with "${metadata}", which says that ${claimed} is finished`;
      checker.require(false, "no commit's metadata is ahead of the work", detail);
    }
    if (metadata.length > METADATA_LIMIT / 2) this.count("commits with metadata over half the limit");
  }

  #begin(holding: Holding, isAfterSeek: boolean) {
    const done = { finished: new Set<Written>(), owed: [], owedInOrder: new Set<number>() };
    this.#tenures.set(holding, { holding, isAfterSeek, startedAfter: this.#handovers, ...done });
  }

  #onDeadLetter(run: Run, topic: string, letter) {
    const { checker, isCalm } = this.world;
    const origin = originOf(letter);
    const record = this.find(origin);
    const what = `${run.member.name} wrote a dead letter for ${record?.name ?? JSON.stringify(origin)} to ${topic}`;
    this.world.trace(what);
    const wrong = record ? differences(letter, record) : ["origin"];
    if (topic !== deadLetterTopicOf(run.policy, origin)) wrong.push("topic");
    checker.require(wrong.length === 0, "a dead letter has the original bytes", `${what}, with the wrong ${wrong}`);
    if (!record) return () => {};
    const tenure = run.onDeadLetter(record, what);
    this.condemn(record);
    this.count("dead letters");
    return () => {
      const wasLeft = isCalm && tenure?.wasAwaited;
      checker.require(
        !wasLeft,
        "a clean handover repeats nothing",
        `${what}, and gave the partition up before the answer`,
      );
      run.onGivenUp(tenure, record);
    };
  }
}

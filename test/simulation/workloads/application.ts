import type { Holding } from "../checker.ts";
import { Member } from "../member.ts";
import { readLabel } from "./batches.ts";
import { Monitor } from "./monitor.ts";
import type { Trial } from "./trial.ts";

/** Even a handler that does nothing takes time, or no clock would ever tell the consumer to let the loop turn. */
const LEAST_WORK_MS = 0.01;

/** A member whose handler, deserializer and pauses are those of a workload. */
export class Application {
  readonly member: Member;
  readonly monitor: Monitor;
  readonly #trial: Trial;
  /** For each paused partition, how many reasons there are. */
  readonly #pauses = new Map<Holding, number>();
  #shared: Promise<void> | undefined;

  constructor(trial: Trial) {
    const { world, workload } = trial;
    const deserializer = {
      blocking: (bytes) => this.#deserializeNow(bytes),
      async: (bytes) => this.#deserialize(bytes),
    };
    this.#trial = trial;
    this.member = new Member(world, {
      // It starts once this object is whole.
      style: (member) => member.process.sleep(0).then(() => this.#read()),
      commits: workload.commits,
      assigns: workload.members === 0,
      config: { ...workload.config, "value.deserializer": deserializer[workload.deserializer.kind] ?? "bytes" },
    });
    this.monitor = new Monitor(trial, this.member, (holding) => this.#pauses.has(holding));
  }

  /** Pauses those that it holds of the first so many partitions. */
  pauseFirst(count: number, ms: number) {
    for (const holding of this.member.world.checker.heldBy(this.member))
      if (holding.partition.partition < count) this.#pause(holding, ms);
  }

  async #read() {
    const { member } = this;
    const { consumer } = member;
    const { style, concurrency } = this.#trial.workload;
    if (member.isClosing) return;
    if (style === "poll") {
      while (!member.isClosing) {
        const records = [...(await this.#waitFor(() => consumer.poll(1000)))];
        if (records.length > 0) await this.#handle(records);
      }
    } else if (style === "iterate") {
      const iterator = consumer[Symbol.asyncIterator]();
      const watched = { next: () => this.#waitFor(() => iterator.next()), return: () => iterator.return() };
      for await (const record of { [Symbol.asyncIterator]: () => watched }) await this.#handle([record]);
    } else {
      const handler = (given) => this.#handle(style === "run" ? [given] : given);
      await this.#waitFor(() => consumer[style](handler, concurrency ? { concurrency } : {}));
    }
  }

  async #waitFor(read) {
    this.member.isWaiting = true;
    try {
      return await read();
    } finally {
      this.member.isWaiting = false;
    }
  }

  /** Gives a promise only if the handler is asynchronous. */
  #handle(records) {
    const { member, monitor } = this;
    const { checker } = member.world;
    const { handler, backpressureMs } = this.#trial.workload;
    const holdings = records.map((record) => checker.onDelivered(member, record));
    if (holdings.includes(undefined)) return undefined;

    const workMs = this.#trial.isUnderLoad ? handler.callMs + handler.recordMs * records.length : 0;
    const extraMs = this.#extraWaitMs(records);
    const isSynchronous = handler.kind === "blocking" && extraMs === 0;
    const endCall = monitor.onCall(records, holdings, isSynchronous);
    const finish = () => {
      for (const [at, { offset }] of records.entries()) checker.onProcessed(holdings[at], Number(offset));
      endCall();
      if (backpressureMs && this.#trial.isUnderLoad)
        for (const holding of new Set<Holding>(holdings)) this.#pause(holding, backpressureMs);
    };
    this.#block(LEAST_WORK_MS + (isSynchronous ? workMs : 0));
    if (isSynchronous) return finish();
    if (handler.kind === "shared" && workMs > 0 && extraMs === 0) return this.#sharedWork(workMs).then(finish);
    const waitMs = Math.max(workMs, extraMs);
    return (waitMs > 0 ? member.process.sleep(waitMs) : Promise.resolve()).then(finish);
  }

  #sharedWork(ms: number) {
    this.#shared ??= this.member.process.sleep(ms).then(() => {
      this.#shared = undefined;
    });
    return this.#shared;
  }

  #extraWaitMs(records) {
    const trial = this.#trial;
    const { slow, hang } = trial.workload;
    const hangs = hang?.in === "handler" && records.some((record) => trial.isHanging(record));
    const isSlow = slow && trial.isUnderLoad && records.some(({ partition }) => partition < slow.partitions);
    return Math.max(hangs ? trial.hang(this.member.process.now) : 0, isSlow ? slow.ms : 0);
  }

  #deserializeNow(bytes: Uint8Array) {
    if (this.#trial.isUnderLoad) this.#block(this.#trial.workload.deserializer.ms);
    return readLabel(bytes);
  }

  async #deserialize(bytes: Uint8Array) {
    const trial = this.#trial;
    const { hang, deserializer } = trial.workload;
    const label = readLabel(bytes);
    const hangMs = label.hangs && hang.in === "deserializer" ? trial.hang(this.member.process.now) : 0;
    const ms = hangMs || (trial.isUnderLoad ? Math.ceil(deserializer.ms * trial.world.random.pick([0.5, 1])) : 0);
    const endCall = this.monitor.onDeserializer(label.partition, hangMs > 0);
    await (ms > 0 ? this.member.process.sleep(ms) : undefined);
    endCall();
    return label;
  }

  #block(ms: number) {
    this.monitor.onBlock(ms);
    this.member.process.block(ms);
  }

  #pause(holding: Holding, ms: number) {
    const reasons = this.#pauses.get(holding) ?? 0;
    if (!this.#tell("pause", holding)) return;
    this.#pauses.set(holding, reasons + 1);
    void this.member.process.sleep(ms).then(() => {
      this.#pauses.set(holding, this.#pauses.get(holding) - 1);
      if (this.#pauses.get(holding) > 0) return;
      this.#pauses.delete(holding);
      this.#tell("resume", holding);
    });
  }

  /** False if the partition has gone. After a fault the consumer may know that before its listener has been told. */
  #tell(what: "pause" | "resume", holding: Holding) {
    const { member } = this;
    const { topic, partition } = holding.partition;
    if (member.isClosing || holding.phase === "going") return false;
    try {
      member.consumer[what]([{ topic, partition }]);
      return true;
    } catch (error) {
      member.onError(error, member.world.isCalm ? [] : ["NOT_ASSIGNED"]);
      return false;
    }
  }
}

import { describe, expect, test } from "vitest";
import { batch } from "../../support/batches.ts";
import { numbered } from "../../support/consumers.ts";
import { GROUP, logOf } from "../../support/orders-cluster.ts";
import { labelOf } from "./queues.ts";
import { ShareCluster } from "./share-cluster.ts";

const MINUTE = 60_000;
/** Long waits make for few requests, and so for quick tests. */
const QUIET = { "fetch.max.wait.ms": 5000 };
const backlogOf = (count: number, prefix = "") =>
  Array.from({ length: count / 50 }, (_, at) => batch(numbered(50, prefix, at * 50), { baseOffset: BigInt(at * 50) }));

/** A handler that needs a database, which is down from the `downAfter`th record on. */
function database(cluster: ShareCluster, { downAfter = 0, failMs = 0, isBad = (_value: string) => false } = {}) {
  const state = {
    downAfter,
    stored: new Set<string>(),
    failed: new Set<string>(),
    calls: [] as string[],
    async handle(record) {
      state.calls.push(labelOf(record));
      const fails = state.stored.size >= state.downAfter || isBad(record.value);
      if (!fails) return void state.stored.add(record.value);
      state.failed.add(record.value);
      if (failMs > 0) await cluster.sleep(failMs);
      throw new Error("down");
    },
    /** Gives the time that it took. */
    async recover(count: number) {
      const startedAt = cluster.clock.now();
      state.downAfter = Infinity;
      await cluster.clock.run(5 * MINUTE, () => state.stored.size === count);
      expect(state.stored.size).toBe(count);
      return cluster.clock.now() - startedAt;
    },
  };
  return state;
}

describe("an outage", () => {
  test.each([
    { members: 1, downAfter: 0, minutes: 5 },
    { members: 1, downAfter: 20, failMs: 5000 },
    { members: 1, downAfter: 20, concurrency: 1 },
    { members: 2, downAfter: 20 },
  ])("loses nothing, and leaves the backlog alone: %j", async ({ members, concurrency, minutes = 2, ...options }) => {
    const cluster = new ShareCluster([backlogOf(500, "a"), backlogOf(500, "b")]);
    const db = database(cluster, options);
    const workers = Array.from({ length: members }, () => cluster.worker(QUIET));
    for (const worker of workers) void worker.run(db.handle, { concurrency });
    await cluster.clock.advance(minutes * MINUTE);
    expect(db.failed.size).toBeLessThan(200 * members);
    expect(db.calls.filter((label) => /#[45]/.test(label))).toEqual([]);
    const reason = expect.stringMatching(/have failed for \d+.* The handler threw Error on offset/);
    expect(workers[0].status()).toMatchObject({ state: "stalled", healthy: false, reason });
    expect(await db.recover(1000)).toBeLessThan(30_000);
    expect(workers[0].status()).toMatchObject({ state: "running", healthy: true });
  });

  test.each([2, 5])("loses no lone record that goes from member to member, with a limit of %i", async (limit) => {
    const cluster = new ShareCluster([logOf(1, numbered(3))], {}, { "share.delivery.count.limit": limit });
    const db = database(cluster, { downAfter: 3 });
    for (const worker of [cluster.worker(QUIET), cluster.worker(QUIET)]) void worker.run(db.handle);
    await cluster.until(() => db.stored.size === 3);
    cluster.append(0, ["lone"]);
    await cluster.clock.advance(limit === 2 ? 15_000 : 3 * MINUTE);
    // Its success must not be taken as proof that the other is bad.
    cluster.append(0, ["next"]);
    expect(await db.recover(5)).toBeLessThan(15_000);
  });

  test("loses nothing where a few records need no database", async () => {
    const cluster = new ShareCluster([backlogOf(1000)]);
    let isDown = true;
    const db = database(cluster, { downAfter: Infinity, isBad: (value) => isDown && Number(value) % 10 !== 0 });
    void cluster.worker(QUIET).run(db.handle);
    await cluster.clock.advance(5 * MINUTE);
    expect(db.failed.size).toBeLessThan(300);
    isDown = false;
    await db.recover(1000);
  });

  test("that is over leaves no record waiting behind the backlog", async () => {
    const cluster = new ShareCluster([backlogOf(500)]);
    const db = database(cluster);
    void cluster.worker().run((record) => db.handle(record).then(() => cluster.sleep(2)), { concurrency: 1 });
    await cluster.clock.advance(10_000);
    await db.recover(500);
    expect([...db.stored].slice(0, db.failed.size + 5)).toEqual(expect.arrayContaining([...db.failed]));
  });

  test("of a deserializer loses nothing", async () => {
    const cluster = new ShareCluster([backlogOf(100)]);
    const db = database(cluster, { downAfter: Infinity });
    const upAt = cluster.clock.now() + 2 * MINUTE;
    const deserialize = async (bytes) => (cluster.clock.now() < upAt ? Promise.reject(new Error("down")) : `${bytes}`);
    void cluster.worker({ ...QUIET, "value.deserializer": deserialize }).run(db.handle);
    await db.recover(100);
    expect([...db.stored].sort()).toEqual(numbered(100).sort());
  });

  test("of one member leaves the records to the others", async () => {
    const cluster = new ShareCluster([backlogOf(200)]);
    void cluster.worker(QUIET).run(database(cluster).handle);
    await cluster.clock.advance(10_000);
    const db = database(cluster);
    void cluster.worker(QUIET).run(db.handle);
    expect(await db.recover(200)).toBeLessThan(2 * MINUTE);
  });

  test.each(["signal", "close"])("does not delay a stop by %s, which releases the records", async (how) => {
    const cluster = new ShareCluster([logOf(1, ["a"])]);
    const [worker, controller] = [cluster.worker(), new AbortController()];
    const run = worker.run(database(cluster).handle, { signal: controller.signal });
    await cluster.clock.advance(10_000);
    const stoppedAt = cluster.clock.now();
    await cluster.clock.until(Promise.all([how === "close" ? worker.close() : controller.abort(), run]));
    expect(cluster.clock.now() - stoppedAt).toBeLessThan(1000);
    await cluster.clock.until(worker.close());
    expect(cluster.clientTimers).toBe(0);
    expect((await cluster.worker().next()).map(labelOf)).toEqual(["a#3"]);
  });
});

describe("a bad record among good ones", () => {
  test.each([
    { count: 10, concurrency: 1, withinMs: 35_000 },
    { count: 10, concurrency: 64, withinMs: 35_000 },
    { count: 100, concurrency: 64, withinMs: 5000 },
  ])("comes five times, and holds nobody up: %j", async ({ count, concurrency, withinMs }) => {
    const cluster = new ShareCluster([logOf(1, numbered(count))]);
    const db = database(cluster, { downAfter: Infinity, isBad: (value) => value === "0" });
    const worker = cluster.worker();
    void worker.run(db.handle, { concurrency });
    await cluster.until(() => db.calls.length > 0);
    const startedAt = cluster.clock.now();
    expect(await db.recover(count - 1)).toBeLessThan(50);
    await cluster.clock.until(cluster.kafka.drained(GROUP, { timeoutMs: MINUTE }));
    expect(cluster.clock.now() - startedAt).toBeLessThan(withinMs);
    expect(db.calls.filter((label) => label.startsWith("0#"))).toEqual(numbered(5, "0#", 1));
    expect(worker.status().healthy).toBe(true);
    expect(worker.warnings.at(-1)).toContain("Offset 0 of orders-0 has failed on delivery 5. The broker drops it");
  });

  test.each([
    ["every 30th", (offset) => offset % 30 === 0, 30_000],
    ["70 in a row", (offset) => offset >= 100 && offset < 170, MINUTE],
  ])("does not block a partition whose broker waits for it: %s", async (_, isBad, withinMs) => {
    const cluster = new ShareCluster([backlogOf(600)], {}, { "share.partition.max.record.locks": 200 });
    const db = database(cluster, { downAfter: Infinity, isBad: (value) => isBad(Number(value)) });
    for (const worker of [cluster.worker(), cluster.worker()]) void worker.run(db.handle);
    expect(await db.recover(numbered(600).filter((value) => !isBad(Number(value))).length)).toBeLessThan(withinMs);
  });

  test("is dropped when the good ones are in another partition", async () => {
    const cluster = new ShareCluster([logOf(1, ["bad"]), []]);
    const db = database(cluster, { downAfter: Infinity, isBad: (value) => value === "bad" });
    void cluster.worker().run(db.handle);
    for (const value of numbered(45)) await cluster.clock.advance(1000).then(() => cluster.append(1, [value]));
    expect(cluster.sent.filter((sent) => sent === "release 0")).toHaveLength(5);
  });
});

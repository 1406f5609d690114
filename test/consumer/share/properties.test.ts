import { expect, test } from "vitest";
import { Random } from "../../simulation/random.ts";
import { batch } from "../../support/batches.ts";
import { GROUP, TOPIC } from "../../support/orders-cluster.ts";
import { acknowledgementsOf, EXPLICIT, ShareCluster } from "./share-cluster.ts";

const [FIRST, LAST = FIRST] = (process.env.SIMULATION_SEED ?? "0-15").split("-").map(Number);
const SEEDS = Array.from({ length: LAST - FIRST + 1 }, (_, at) => FIRST + at);
const APIS = ["ShareFetch", "ShareAcknowledge"];
const DELIVERY_LIMIT = 10;

/** Members of every style, with slow and failing handlers, on logs with gaps. Odd seeds also have faults. */
test.each(SEEDS)("seed %i: every record is finished, and only finished ones are accepted", async (seed) => {
  const random = new Random(seed);
  const hasFaults = seed % 2 === 1;
  const unfinished = new Set<string>();
  const logs = Array.from({ length: random.between(1, 5) }, (_, partition) =>
    Array.from({ length: random.between(0, 4) }, (_, at) => {
      const deltas = [0, 1, 2, 3, 4, 5, 6, 7].filter((delta) => delta === 3 || random.chance(0.8));
      const records = deltas.map((offsetDelta) => ({ offsetDelta, value: `${partition}@${at * 8 + offsetDelta}` }));
      for (const { value } of records) unfinished.add(value);
      return batch(records, { baseOffset: BigInt(at * 8), lastOffsetDelta: 7, gzip: random.chance(0.3) });
    }),
  );
  const all = new Set(unfinished);
  const cluster = new ShareCluster(logs, { brokers: 3 }, { "share.delivery.count.limit": DELIVERY_LIMIT });
  const { kafka, clock } = cluster;
  const broken: string[] = [];
  const finishedBy = new Set<string>();

  for (const name of APIS) {
    cluster.hook(name, (request, usual) => {
      const acknowledged = acknowledgementsOf(request);
      if (acknowledged.length > 0 && request.body.shareSessionEpoch === 0) broken.push("acknowledged at epoch 0");
      for (const [at, { partition, offset, type }] of acknowledged.entries()) {
        const [value, before] = [`${partition}@${offset}`, acknowledged[at - 1]];
        if (type === "accept" && !finishedBy.has(`${request.clientId} ${value}`))
          broken.push(`${value} was accepted unfinished`);
        if (type === "gap" && all.has(value)) broken.push(`${value} was called a gap`);
        if (before?.partition === partition && before.offset >= offset) broken.push(`${value} is out of order`);
      }
      return usual();
    });
  }

  let made = 0;
  function startMember() {
    const [id, style] = [`m${made++}`, random.pick(["run", "run", "iterate", "poll", "explicit"])];
    const worker = cluster.worker({
      "client.id": id,
      "max.poll.records": random.pick([1, 5, 500]),
      "share.acquire.mode": random.pick([undefined, undefined, "record_limit", "batch_optimized"]),
      "fetch.buffer.max.bytes": random.pick([100, 1 << 20]),
      "fetch.max.wait.ms": random.pick([500, 20_000]),
      "max.poll.interval.ms": 10_000_000,
      ...(random.chance(0.2) && {
        "value.deserializer": (bytes) => cluster.sleep(random.pick([0, 5])).then(() => `${bytes}`),
      }),
      ...(style === "explicit" && EXPLICIT),
    });
    const concurrency = random.pick([1, 3, 64]);
    let running = 0;
    async function work({ value, deliveryCount }, mayFail = false) {
      if (++running > concurrency) broken.push("concurrency was exceeded");
      await cluster.sleep(random.chance(0.03) ? 40_000 : random.pick([0, 0, 10, 300]));
      running--;
      if (mayFail && deliveryCount < 3 && random.chance(0.15)) throw new Error("failed");
      if (!unfinished.delete(value) && !hasFaults) broken.push(`${value} was finished twice`);
      finishedBy.add(`${id} ${value}`);
    }
    async function read() {
      if (style === "run") return worker.run((record) => work(record, true), { concurrency });
      if (style === "iterate") for await (const record of worker) await work(record);
      for (;;) {
        for (const record of await worker.poll(random.pick([200, 5000]))) {
          if (style === "poll") await work(record);
          else
            worker.acknowledge(
              record,
              await work(record, true).then(
                () => "accept",
                () => "release",
              ),
            );
        }
        if (random.chance(0.3)) await worker.commitSync();
      }
    }
    read().catch(
      (error) => ["CLOSED", ...(hasFaults ? ["TIMEOUT"] : [])].includes(error.code) || broken.push(error.stack),
    );
    return worker;
  }

  const members = Array.from({ length: random.between(1, 3) }, startMember);
  const faults = [
    () =>
      kafka.fail({
        api: random.pick([...APIS, "ShareGroupHeartbeat"]),
        disconnect: random.pick(["before", "after"]),
        times: 1,
      }),
    () =>
      kafka.fail({
        api: random.pick(APIS),
        error: random.pick(["SHARE_SESSION_NOT_FOUND", "INVALID_SHARE_SESSION_EPOCH"]),
        times: 1,
      }),
    () =>
      kafka.fail({
        api: random.pick(APIS),
        topic: TOPIC,
        error: random.pick(["NOT_LEADER_OR_FOLLOWER", "KAFKA_STORAGE_ERROR"]),
        times: 2,
      }),
    () => kafka.fail({ api: random.pick(APIS), delayMs: random.pick([2000, 29_000]), times: 1 }),
    () => kafka.fail({ api: "ShareGroupHeartbeat", error: "NOT_COORDINATOR", times: 2 }),
    () => cluster.elect(random.between(0, logs.length - 1)),
    () => clock.jump(random.pick([16_000, 50_000])),
    () => void random.pick(members).close() ?? members.push(startMember()),
    async () => {
      const id = random.between(1, 3);
      kafka.stopBroker(id);
      await clock.run(3000, () => false);
      kafka.startBroker(id);
    },
  ];
  for (let count = hasFaults ? 6 : 0; count > 0; count--) {
    await clock.run(random.pick([10, 300, 3000]), () => false);
    await random.pick(faults)();
  }

  await clock.run(900_000, () => unfinished.size === 0);
  expect([...unfinished]).toEqual([]);
  await clock.until(kafka.drained(GROUP, { timeoutMs: 500_000 }));
  await clock.until(Promise.all(members.map((member) => member.close())));
  expect(broken).toEqual([]);
  expect(members.map((member) => member.metrics().bufferedBytes)).toEqual(members.map(() => 0));
  if (!hasFaults) expect(members.flatMap(({ warnings }) => warnings.filter((text) => !/threw/.test(text)))).toEqual([]);
});

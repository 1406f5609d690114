import { setTimeout as delay } from "node:timers/promises";
import { expect, test } from "vitest";
import { uniqueName } from "../../support/admin.ts";
import { numbered, take, testConsumer, valuesOf } from "../../support/consumers.ts";
import { readInJava, testProducer } from "../../support/producers.ts";

const WAIT = { timeout: 60_000, interval: 50 };

/** What `run`'s option `transaction` must do on any broker. `target` gives its `cluster` and `admin` once they exist. */
export function testExactlyOnce(target: () => { cluster; admin }, protocols = ["classic"]) {
  async function pipeline(inputs: string[][]) {
    const { cluster, admin } = target();
    const [input, output, letters] = await Promise.all([
      admin.createTopic({ partitions: inputs.length }),
      admin.createTopic({ configs: { "max.message.bytes": "5000" } }),
      admin.createTopic(),
    ]);
    const written = inputs.map(() => 0);
    const write = (more: string[][]) =>
      Promise.all(
        more.map((values, partition) => {
          written[partition] += values.length;
          return admin.produce(input, partition, values);
        }),
      );
    await write(inputs);
    const group = { "group.id": uniqueName("group"), "auto.commit.interval.ms": 20 };
    const observer = testConsumer(cluster.bootstrapServers, group);
    const partitions = inputs.map((_, partition) => ({ topic: input, partition }));
    const committed = async () => (await observer.committed(partitions)).map(({ offset }) => Number(offset));
    return {
      letters,
      write,
      committed,
      drained: () => expect.poll(committed, WAIT).toEqual(written),
      member(consumerConfig = {}, producerConfig = {}) {
        const consumer = testConsumer(cluster.bootstrapServers, { ...group, ...consumerConfig });
        const producer = testProducer(cluster.bootstrapServers, {
          "transactional.id": uniqueName("id"),
          ...producerConfig,
        });
        const stop = new AbortController();
        consumer.subscribe([input]);
        return {
          consumer,
          producer,
          stop,
          send: (value) => producer.send({ topic: output, value }),
          run: (handler, options = {}) =>
            consumer.run(handler, { transaction: producer, signal: stop.signal, ...options }).catch((error) => error),
        };
      },
      /** A last record of our own shows that there is nothing after the `count` expected. */
      async readInJava(count: number) {
        await admin.produce(output, 0, ["end"]);
        const values = await readInJava(cluster, output, count + 1, ["--isolation-level", "read_committed"]);
        expect(values.pop()).toBe("end");
        return values;
      },
      async read(topic = output) {
        await admin.produce(topic, 0, ["end"]);
        const reader = testConsumer(cluster.bootstrapServers);
        reader.assign([{ topic, partition: 0 }]);
        const values = [];
        while (!values.includes("end")) values.push(...valuesOf(await take(reader, 1)));
        return values.slice(0, -1);
      },
    };
  }

  test.each(protocols)(
    "through failures and the rebalances of a %s group, Java reads each record once",
    async (protocol) => {
      const inputs = ["a", "b", "c"].map((prefix) => numbered(150, prefix));
      const all = await pipeline(inputs.map((values) => values.slice(0, 100)));
      const failOnce = new Set(["a7", "b80", "c149"]);
      const start = () => {
        const member = all.member({ "group.protocol": protocol });
        const handler = async ({ value }) => {
          // The broker refuses this one, and the handler does not notice.
          if (value === "c40") return void member.send("x".repeat(10_000));
          await member.send(value);
          // Slow until the second member has joined, so that partitions move in the middle of the work.
          if (!hasShared) await delay(100);
          if (failOnce.delete(value) || value === "b20") throw new Error("no");
        };
        const deadLetter = { producer: member.producer, topic: all.letters };
        return { ...member, running: member.run(handler, { retry: { attempts: 2, backoffMs: 10 }, deadLetter }) };
      };
      let hasShared = false;
      const first = start();
      await expect.poll(() => first.consumer.metrics().commits.total, WAIT).toBeGreaterThan(0);
      const second = start();
      await expect.poll(() => second.consumer.assignment().length, WAIT).toBeGreaterThan(0);
      await all.write(inputs.map((values) => values.slice(100)));
      await expect.poll(() => second.consumer.metrics().commits.total, WAIT).toBeGreaterThan(0);
      hasShared = true;
      first.stop.abort();
      expect(await first.running).toBeUndefined();
      await first.consumer.close();
      await all.drained();
      second.stop.abort();
      expect(await second.running).toBeUndefined();

      const copies = await all.readInJava(448);
      expect(["a", "b", "c"].map((prefix) => copies.filter((value) => value[0] === prefix))).toEqual(
        inputs.map((values) => values.filter((value) => value !== "b20" && value !== "c40")),
      );
      expect((await all.read(all.letters)).sort()).toEqual(["b20", "c40"]);
    },
    120_000,
  );

  test("a successor fences a run in the middle of a transaction, and handles its records again", async () => {
    const all = await pipeline([["a", "b"]]);
    const same = { "transactional.id": uniqueName("id") };
    const [zombie, successor] = [all.member({}, same), all.member({}, same)];
    const handler = async ({ value }) => {
      await zombie.send(`zombie ${value}`);
      await successor.producer.initTransactions();
      await zombie.send("late");
    };
    expect(await zombie.run(handler, { onError: () => "skip" })).toMatchObject({ code: "PRODUCER_FENCED" });
    await zombie.consumer.close();
    void successor.run(({ value }) => successor.send(value));
    await all.drained();
    expect(await all.read()).toEqual(["a", "b"]);
  });

  test("a member that is out of its group for a slow handler commits nothing of what it sends", async () => {
    const all = await pipeline([["a", "b"]]);
    const [slow, other] = [all.member({ "max.poll.interval.ms": 1000 }), all.member()];
    let late;
    // With no free slot it does not rejoin, so it cannot be given the partition again.
    const running = slow.run(
      async ({ value }) => {
        await slow.send(`slow ${value}`);
        void other.run(({ value }) => other.send(value));
        await all.drained();
        slow.stop.abort();
        late = await slow.send("late").catch((error) => error);
      },
      { concurrency: 1 },
    );
    expect([await running, late]).toMatchObject([undefined, { code: "TRANSACTION_ABORTED" }]);
    expect([await all.read(), await all.committed()]).toEqual([["a", "b"], [2]]);
  });

  test("producer.transaction commits what resolves, and aborts what throws or is given up", async () => {
    const all = await pipeline([["unused"]]);
    const { producer, send } = all.member();
    const given = { topic: all.letters, value: "given up", headers: { a: "b" } };
    const works = [
      () => void send("first"),
      () => send("thrown").then(() => Promise.reject(new Error("no"))),
      () => send("with one given up").then(() => producer.send(given, { signal: AbortSignal.abort() })),
      () => send("last"),
    ];
    const outcomes = await Promise.allSettled(works.map((work) => producer.transaction(work)));
    expect(outcomes.map(({ status }) => status)).toEqual(["fulfilled", "rejected", "rejected", "fulfilled"]);
    expect([await all.read(), await all.read(all.letters)]).toEqual([["first", "last"], []]);
  });
}

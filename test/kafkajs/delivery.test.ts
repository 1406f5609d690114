import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import * as ours from "../../src/kafkajs/index.ts";
import { InMemoryKafka } from "../../src/testing/index.ts";
import { SEEDED } from "../support/properties.ts";
import { createStage, until } from "./stage.ts";

/** What a handler does with one batch: how many messages it resolves, and how it ends. */
const steps = fc.array(
  fc.record({
    count: fc.nat(3),
    end: fc.constantFrom("return", "wait", "throw", "pause", "seekBack", "commit", "rebalance"),
  }),
  { minLength: 12, maxLength: 12 },
);

/** Transactions of three messages, of which every other one is aborted. Gives the offsets of the others. */
async function writeTransactions({ kafka, topic, clients }: Awaited<ReturnType<typeof createStage>>) {
  const producer = kafka.producer({ transactionalId: topic });
  clients.push(producer);
  await producer.connect();
  const offsets: number[] = [];
  for (let at = 0; at < 12; at++) {
    const transaction = await producer.transaction();
    const [{ baseOffset }] = await transaction.send({ topic, messages: Array(3).fill({ value: "0123456789" }) });
    if (at % 2 === 0) offsets.push(...[0, 1, 2].map((index) => Number(baseOffset) + index));
    await (at % 2 === 0 ? transaction.commit() : transaction.abort());
  }
  return offsets;
}

test.each(
  fc.sample(fc.record({ steps, autoCommit: fc.boolean(), maxBytes: fc.constantFrom(25, 1e6) }), {
    ...SEEDED,
    numRuns: 6,
  }),
)(
  "whatever eachBatch does, neither a batch nor a commit passes an unresolved message (%#)",
  async ({ steps, autoCommit, maxBytes }) => {
    const cluster = new InMemoryKafka();
    onTestFinished(() => cluster.close());
    const stage = await createStage(ours, (await cluster.listen()).split(","));
    const { topic } = stage;
    const unresolved = new Set(await writeTransactions(stage));
    const skips: string[] = [];
    const check = (what: string, offset: string) => {
      if (Number(offset) > Math.min(...unresolved)) skips.push(`${what} at ${offset}, before ${[...unresolved]}`);
    };
    const joins: Promise<void>[] = [];

    async function join() {
      const retry = { retries: 1, initialRetryTime: 1 };
      const consumer = await stage.consumer({ retry, maxBytesPerPartition: maxBytes, heartbeatInterval: 10 });
      consumer.on(consumer.events.COMMIT_OFFSETS, ({ payload }) =>
        check("commit", payload.topics[0].partitions[0].offset),
      );
      await consumer.run({
        autoCommit,
        eachBatchAutoResolve: false,
        async eachBatch({ batch, resolveOffset, pause, commitOffsetsIfNecessary, uncommittedOffsets }) {
          check("batch", batch.messages[0].offset);
          const { count, end } = steps.shift() ?? { count: Infinity, end: "return" };
          for (const { offset } of batch.messages.slice(0, count)) {
            unresolved.delete(Number(offset));
            resolveOffset(offset);
          }
          if (end === "throw") throw new Error("boom");
          if (end === "pause") setImmediate(pause());
          if (end === "seekBack") consumer.seek({ topic, partition: 0, offset: batch.messages[0].offset });
          if (end === "commit") await commitOffsetsIfNecessary(uncommittedOffsets());
          if (end === "rebalance") joins.push(join());
          // A round trip, in which the consumer fetches ahead.
          if (end === "wait" || end === "rebalance") await stage.committed();
        },
      });
    }

    await join();
    await until(() => unresolved.size === 0 || skips.length > 0);
    await Promise.all(joins);
    expect(skips).toEqual([]);
  },
);

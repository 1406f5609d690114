import { describe, expect, onTestFinished, test } from "vitest";
import * as ours from "../../src/kafkajs/index.ts";
import { InMemoryKafka } from "../../src/testing/index.ts";
import { PROGRAMS } from "./consumer-programs.ts";
import { createStage } from "./stage.ts";

async function inMemory(partitions?: number) {
  const cluster = new InMemoryKafka();
  onTestFinished(() => cluster.close());
  return { cluster, ...(await createStage(ours, (await cluster.listen()).split(","), partitions)) };
}

describe("prints what it prints on kafkajs", () => {
  test.each(Object.entries(PROGRAMS))("%s", async (_, { partitions, run, prints }) => {
    const stage = await inMemory(partitions);
    await run(stage);
    expect(stage.lines).toEqual(prints);
  });
});

import { expect, test } from "vitest";
import { PartitionRates, secondsToCatchUp } from "../../src/cli/groups/describe/rates.ts";
import { InMemoryKafka } from "../../src/testing/index.ts";
import { commit } from "./groups-run.ts";
import { runHere } from "./in-process.ts";
import { startCli } from "./process.ts";

test("rates cover the last minute, so commits in steps give a steady one", () => {
  const rates = new PartitionRates();
  const at = (seconds: number, committed: number) =>
    rates.add(seconds * 1000, { currentOffset: BigInt(committed), logEndOffset: BigInt(100_000 + seconds * 10) });
  expect(at(0, 0)).toEqual({ consumeRate: null, produceRate: null });
  const all = Array.from({ length: 200 }, (_, n) => at(n + 1, Math.floor((Math.min(n, 99) + 1) / 5) * 500));
  for (const each of all.slice(60, 100)) expect(each).toEqual({ consumeRate: 100, produceRate: 10 });
  expect(all.at(-1).consumeRate).toBe(0);
  // A reset goes back.
  expect([at(201, 0).consumeRate, at(202, 7).consumeRate]).toEqual([null, 7]);
});

test.each([
  [900n, 100, 10, 10],
  [0n, null, null, 0],
  [900n, 10, 10, Infinity],
  [900n, null, 10, null],
  [null, 100, 10, null],
])("a lag of %s, at %s against %s a second, takes %s seconds", (lag, consumeRate, produceRate, seconds) => {
  expect(secondsToCatchUp(lag, { consumeRate, produceRate })).toBe(seconds);
});

test("--watch follows a group until its pipe is closed", async () => {
  await using kafka = new InMemoryKafka({ topics: { orders: 1 } });
  const servers = await kafka.listen();
  kafka.write(
    "orders",
    Array.from({ length: 10 }, () => ({ value: "v" })),
  );
  await commit(servers, "billing", "orders", [1]);
  const args = ["groups", "--bootstrap-server", servers, "--describe", "--watch", "0.1", "--group"];
  const cli = startCli([...args, "billing"]);
  await cli.printed("never");
  await commit(servers, "billing", "orders", [10]);
  await cli.printed(" 0s ");
  cli.child.stdout.destroy();
  const { stdout, exitCode } = await cli.exited;
  expect([String(stdout), exitCode]).toEqual([
    expect.stringMatching(/^orders +0 +10 +10 +0 +(?!0\.0)[\d.]+ +0\.0 +0s /m),
    0,
  ]);
  expect(await runHere([...args, "biling"])).toMatchObject({ stdout: "", exitCode: 1 });
}, 60_000);

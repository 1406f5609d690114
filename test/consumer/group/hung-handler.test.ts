import { expect, test } from "vitest";
import { MAX_POLL_MS } from "../../simulation/timings.ts";
import { PROTOCOLS } from "../../simulation/world.ts";
import { Scene } from "./scene.ts";

/** The first record of partition 0 hangs until `release`. The checker's rules assume handlers that end, so they are off. */
async function setUp(protocol, options = {}) {
  const scene = new Scene(protocol);
  scene.checker.require = () => {};
  const [handled, lost] = [[], []];
  let release;
  const hang = new Promise((resolve) => (release = resolve));
  const handler = ({ partition, offset }) => {
    handled.push(`${partition}@${offset}`);
    return partition === 0 ? hang : undefined;
  };
  const member = scene.add({ style: () => new Promise(() => {}) });
  member.consumer.subscribe(["a"], { onPartitionsLost: (partitions) => lost.push(partitions.length) });
  void member.consumer.run(handler, options);
  await scene.run(MAX_POLL_MS + 5000);
  return { scene, member, handled, lost, release };
}

test.each(PROTOCOLS)("%s: after a handler overruns, the other partitions go on and its own waits", async (protocol) => {
  const { scene, member, handled, lost, release } = await setUp(protocol);
  expect(member.warnings).toContainEqual(expect.stringContaining("the handler for offset 0 of a-0 has not finished"));
  expect(lost).toEqual([2]);
  scene.write();
  await scene.run(2000);
  expect([handled.includes("1@3"), handled.filter((each) => each[0] === "0")]).toEqual([true, ["0@0"]]);

  release();
  await scene.run(2000);
  expect(handled.filter((each) => each[0] === "0")).toEqual(["0@0", "0@0", "0@1", "0@2", "0@3"]);
});

test("with no other slot, the consumer stays out of its group until the handler returns", async () => {
  const { scene, lost, release } = await setUp("eager", { concurrency: 1 });
  expect(lost).toEqual([]);
  release();
  await scene.run(2000);
  expect(lost).toEqual([2]);
});

import { expect, test } from "vitest";
import { HEARTBEAT_MS, MAX_POLL_MS } from "../../simulation/timings.ts";
import { codesOf, lossesOf, Scene } from "./scene.ts";

const HEARTBEAT = "ConsumerGroupHeartbeat";

test("heartbeats say everything on joining and after a failure, and otherwise only what has changed", async () => {
  const scene = new Scene("consumer");
  const [member] = await scene.settled({});
  const quiet = await scene.next(member, HEARTBEAT);
  scene.script(member, HEARTBEAT, { error: "COORDINATOR_LOAD_IN_PROGRESS" });
  await scene.next(member, HEARTBEAT);
  const full = await scene.next(member, HEARTBEAT);

  const everything = { subscribedTopicNames: ["a"], rebalanceTimeoutMs: MAX_POLL_MS };
  expect(scene.requestsOf(member, HEARTBEAT)[0].body).toMatchObject({ ...everything, topicPartitions: [] });
  expect(quiet.body).toMatchObject({ subscribedTopicNames: null, rebalanceTimeoutMs: -1, topicPartitions: null });
  expect(full.body).toMatchObject({ ...everything, topicPartitions: [{ partitions: [0, 1] }] });
});

test("a partition that is given and taken back while the caller is busy never has two holders", async () => {
  const scene = new Scene("consumer", 1);
  scene.cluster.addPartitions("b", 1);
  const [first, busy] = await scene.settled({ topics: ["b"] }, { topics: ["a", "b"] });
  busy.nextWork = () => busy.process.sleep(6 * HEARTBEAT_MS);
  scene.write();
  await scene.until(() => !busy.nextWork);
  void first.close();
  await scene.until(() => scene.requestsOf(busy, HEARTBEAT).at(-1).response.assignment?.topicPartitions.length === 2);
  const other = scene.add({ topics: ["b"] });
  // After a failure, a heartbeat lists what the member owns.
  scene.script(busy, HEARTBEAT, {}, { error: "COORDINATOR_LOAD_IN_PROGRESS" });
  await scene.run(6 * HEARTBEAT_MS);
  await scene.settle();

  expect(other.held).toEqual(["b-0"]);
  expect(lossesOf(busy)).toEqual([]);
});

test("a member that is fenced, and still listed, is back long before its session ends", async () => {
  const scene = new Scene("consumer");
  const [member] = await scene.settled({});
  const [listed] = scene.group.members;
  Object.assign(listed, { epoch: 7, previousEpoch: 6 });
  await scene.until(() => lossesOf(member).length > 0);
  await scene.settle(HEARTBEAT_MS);

  expect(codesOf(member)).toEqual([]);
});

test("a leave that has to be sent again does not put an end to the next stay", async () => {
  const scene = new Scene("consumer");
  const [member] = await scene.settled({});
  scene.group.isOlderBroker = false;
  member.nextWork = () => member.process.sleep(MAX_POLL_MS + 10);
  scene.write();
  let leaves = 0;
  scene.network.fateOf = ({ body }) =>
    body.memberEpoch === -1 && ++leaves === 1 ? { error: "NOT_COORDINATOR", replyDelayMs: 100 } : undefined;
  await scene.until(() => leaves === 2);
  await scene.run(2 * HEARTBEAT_MS);

  const epochs = scene.requestsOf(member, HEARTBEAT).map(({ body }) => body.memberEpoch);
  expect(epochs.filter((epoch) => epoch <= 0)).toEqual([0, -1, -1, 0]);
  expect(member.calls).toEqual(["assigned a-0,a-1", "lost a-0,a-1", "assigned a-0,a-1"]);
});

test("a topic that is dropped from the subscription is not read while we wait for the coordinator", async () => {
  const scene = new Scene("consumer");
  scene.cluster.addPartitions("b", 1);
  const [member] = await scene.settled({ topics: ["a", "b"] });
  scene.script(member, HEARTBEAT, { requestDelayMs: 2000 });
  member.subscribe(["b"]);

  scene.write();
  await scene.settle();

  expect(scene.cluster.partitions.map((partition) => scene.checker.processedOf(partition))).toEqual([3, 3, 1]);
});

test.each(["GROUP_AUTHORIZATION_FAILED", "GROUP_MAX_SIZE_REACHED", "UNSUPPORTED_ASSIGNOR", "GROUP_ID_NOT_FOUND"])(
  "a join refused with %s rejects the read, and is tried again",
  async (error) => {
    const scene = new Scene("consumer");
    const member = scene.add();
    member.expectedErrors = [error];
    scene.script(member, HEARTBEAT, { error });
    await scene.settle();
    expect(codesOf(member)).toEqual([error]);
  },
);

// What real brokers show only by chance: a moment in which the metadata is behind the log.
import { expect, test } from "vitest";
import { errorCodes } from "../../src/protocol/error-codes.ts";
import { batch } from "../support/batches.ts";
import { valuesOf } from "../support/consumers.ts";
import { ScriptedLog, TOPIC, TOPIC_ID } from "../support/scripted-log.ts";

const brokers = [1, 2].map((nodeId) => ({ nodeId, host: `broker-${nodeId}.test`, port: 9092 }));

/** Broker 1 led in epoch 1, and broker 2 leads in epoch 2. A leader knows nothing of epochs after its own. */
function twoEpochs() {
  const log = new ScriptedLog([
    batch(["a", "b"], { leaderEpoch: 1 }),
    batch(["c", "d"], { baseOffset: 2n, leaderEpoch: 2 }),
  ]);
  const announce = (leader: number) => {
    const partitions = [{ partitionIndex: 0, leaderId: leader, leaderEpoch: leader }];
    log.handlers.Metadata = () => ({ brokers, topics: [{ name: TOPIC, topicId: TOPIC_ID, partitions }] });
  };
  log.handlers.OffsetForLeaderEpoch = ({ body }) => {
    const [{ leaderEpoch, currentLeaderEpoch }] = body.topics[0].partitions;
    const end =
      leaderEpoch > currentLeaderEpoch
        ? { leaderEpoch: -1, endOffset: -1n }
        : { leaderEpoch, endOffset: 2n * BigInt(leaderEpoch) };
    return { topics: [{ topic: TOPIC, partitions: [{ partition: 0, ...end }] }] };
  };
  announce(1);
  return { log, announce };
}

function committedAt(log, committedOffset: bigint, committedLeaderEpoch: number) {
  const partitions = [{ partitionIndex: 0, committedOffset, committedLeaderEpoch }];
  log.handlers.OffsetFetch = () => ({ groups: [{ topics: [{ name: TOPIC, partitions }] }] });
  return log.consumer({ "group.id": "billing" });
}

test("a hinted leader is checked and read while Metadata goes unanswered", async () => {
  const { log } = twoEpochs();
  const second = log.logs[0].pop();
  const consumer = log.consumer();
  expect(valuesOf(await consumer.next())).toEqual(["a", "b"]);

  log.logs[0].push(second);
  log.handlers.Metadata = () => undefined;
  const refusal = {
    partitionIndex: 0,
    errorCode: errorCodes.NOT_LEADER_OR_FOLLOWER,
    currentLeader: { leaderId: 2, leaderEpoch: 2 },
  };
  log.editFetch = (answer, { currentLeaderEpoch }) => (currentLeaderEpoch === 2 ? answer : refusal);
  expect(valuesOf(await consumer.next())).toEqual(["c", "d"]);
  expect(log.requestsOf("OffsetForLeaderEpoch").map(({ socket }) => socket.address.host)).toEqual(["broker-2.test"]);
});

test("a commit from a later epoch than the metadata's waits for the metadata, and is not reset", async () => {
  const { log, announce } = twoEpochs();
  const consumer = committedAt(log, 3n, 2);
  log.clock.after(3000, () => announce(2));
  expect(valuesOf(await consumer.drain())).toEqual(["d"]);
  // The end offset is looked up for the lag. A reset would look up the earliest, -2.
  expect(log.requestsOf("ListOffsets").map(({ body }) => body.topics[0].partitions[0].timestamp)).not.toContain(-2n);
});

test("a commit from an epoch that never comes is reset in the end, with a warning", async () => {
  const { log, announce } = twoEpochs();
  announce(2);
  const consumer = committedAt(log, 3n, 70);
  expect(valuesOf(await consumer.next(120_000))).toContain("a");
  expect(consumer.warnings.at(-1)).toContain("does not know the leader epoch of offset 3");
});

import fc from "fast-check";
import { expect, test } from "vitest";
import { nameOf } from "../../../src/common/topic-partition.ts";
import { FetchSession } from "../../../src/consumer/fetch/fetch-session.ts";
import { outcomeOf } from "../../../src/testing/apis/handler.ts";
import { FetchSessions } from "../../../src/testing/model/fetch-sessions.ts";
import { Random } from "../../simulation/random.ts";
import { SEEDED } from "../../support/properties.ts";

const owner = {};
const at = (partition, fetchOffset, topicId = "first") => ({
  topic: "t",
  topicId,
  partition,
  fetchOffset,
  currentLeaderEpoch: 0,
  partitionMaxBytes: 1,
  owner,
});

/** The request for exactly these partitions. */
function requestFor(session, partitions) {
  for (const partition of session.partitions()) session.delete(nameOf(partition), owner);
  for (const partition of partitions) session.set(nameOf(partition), partition);
  return session.nextRequest().request;
}

test("after the first request, only what changed is listed", () => {
  const session = new FetchSession();
  expect(session.closeRequest()).toBeUndefined();
  expect(requestFor(session, [at(0, 0n), at(1, 0n), at(2, 0n)])).toMatchObject({ sessionId: 0, sessionEpoch: 0 });
  session.onResponse({ errorCode: 0, sessionId: 7 });
  expect(requestFor(session, [at(0, 0n), at(1, 5n)])).toMatchObject({
    sessionId: 7,
    sessionEpoch: 1,
    topics: [{ partitions: [{ partition: 1, fetchOffset: 5n }] }],
    forgottenTopicsData: [{ topic: "t", partitions: [2] }],
  });
  expect(session.closeRequest()).toEqual({ sessionId: 7, sessionEpoch: -1 });
});

test("whatever is lost or refused, a broker that accepts a request then holds exactly what we want", () => {
  const step = fc.record({
    wanted: fc.uniqueArray(fc.tuple(fc.nat(3), fc.bigInt(0n, 1n)), {
      minLength: 1,
      selector: ([partition]) => partition,
    }),
    topicId: fc.constantFrom("first", "first", "first", "second"),
    fate: fc.constantFrom("ok", "ok", "ok", "request lost", "response lost", "evicted", "no room"),
  });
  fc.assert(
    fc.property(fc.array(step, { maxLength: 25, size: "max" }), (steps) => {
      const session = new FetchSession();
      const [broker, fullBroker] = [10, 0].map((slots) => new FetchSessions({ random: new Random(1).next }, slots));
      let wasRefused = false;
      for (const { wanted, topicId, fate } of steps) {
        const request = requestFor(
          session,
          wanted.map(([partition, offset]) => at(partition, offset, topicId)),
        );
        if (wasRefused) expect(request).toMatchObject({ sessionId: 0, sessionEpoch: 0 });
        if (fate === "request lost") {
          session.reset();
          continue;
        }
        if (fate === "evicted") broker.clear();
        const asked = request.topics.flatMap(({ topicId, partitions }) =>
          partitions.map((each) => ({ ...each, topicId })),
        );
        const forgotten = request.forgottenTopicsData.flatMap(({ topicId, partitions }) =>
          partitions.map((partition) => ({ topicId, partition })),
        );
        const sessions = fate === "no room" && request.sessionEpoch === 0 ? fullBroker : broker;
        const { errorCode, session: held } = outcomeOf(() =>
          sessions.open(request.sessionId, request.sessionEpoch, true, asked, forgotten),
        );
        wasRefused = errorCode !== 0;
        expect(wasRefused).toBe(fate === "evicted" && request.sessionEpoch > 0);
        if (wasRefused) {
          session.onResponse({ errorCode, sessionId: 0 });
          continue;
        }
        expect(held.wanted.map((each) => `${each.topicId} ${each.partition} ${each.fetchOffset}`).sort()).toEqual(
          wanted.map(([partition, offset]) => `${topicId} ${partition} ${offset}`).sort(),
        );
        if (fate === "response lost") session.reset();
        else session.onResponse({ errorCode: 0, sessionId: held.id });
      }
    }),
    SEEDED,
  );
});

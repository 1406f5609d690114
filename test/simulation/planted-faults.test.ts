import { afterEach, expect, test, vi } from "vitest";
import { Scheduler } from "../../src/common/time/scheduler.ts";
import { PollLoop } from "../../src/consumer/delivery/poll-loop.ts";
import { PartitionBuffer } from "../../src/consumer/fetch/partition-buffer.ts";
import { ClassicMembership } from "../../src/consumer/group/classic/membership.ts";
import { Group } from "../../src/consumer/group/group.ts";
import { Heartbeats } from "../../src/consumer/group/heartbeats.ts";
import { PartitionRebalancer } from "../../src/consumer/group/partition-rebalancer.ts";
import { CommitManager } from "../../src/consumer/offsets/commit-manager.ts";
import { CommitQueue } from "../../src/consumer/offsets/commit-queue.ts";
import { PartitionState } from "../../src/consumer/partition/partition-state.ts";
import { NetworkClient } from "../../src/network/network-client.ts";
import { RequestFuture } from "../../src/network/request-future.ts";
import type { Rule } from "./checker.ts";
import { type Casting, EVENTFUL_MS, play } from "./schedule.ts";
import type { World } from "./world.ts";

afterEach(() => vi.restoreAllMocks());

/** Replaces a method. `fault` gets the real one, the object, and the arguments. */
function plant({ prototype }, method: string, fault: (real, self, ...args) => unknown = () => {}) {
  const real = prototype[method];
  vi.spyOn(prototype, method).mockImplementation(function (...args) {
    return fault((...given) => real.apply(this, given), this, ...args);
  });
}

/** Members commit all the time, so that some commits meet a rebalance, and no fault excuses a loss. */
function busyCommitting(world: World): Casting {
  const { clock, cluster } = world;
  world.isCalm = true;
  for (let atMs = 0; atMs < EVENTFUL_MS; atMs += 100) clock.after(atMs, () => cluster.append(cluster.partitions[0], 1));
  return (options) => ({ ...options, style: "poll", topics: ["a"], commits: "sync", workMs: 30 });
}

/** A fault that few schedules would show comes with a way to prepare them. */
const FAULTS: [fault: string, rule: Rule, plant: () => void, prepare?: (world: World) => Casting][] = [
  [
    "starting one past the committed offset",
    "every record is processed",
    () =>
      plant(PartitionState, "startAtCommitted", (start, _, position) =>
        start({ ...position, offset: position.offset + 1n }),
      ),
  ],
  ["dropping the record of a loop that breaks", "records come in order", () => plant(PartitionBuffer, "takeBack")],
  [
    "counting a record as finished when it is handed over",
    "no commit is ahead of the work",
    () =>
      plant(PartitionState, "markDelivered", (markDelivered, state, end) => {
        const delivery = markDelivered(end);
        state.finish(delivery);
        return delivery;
      }),
  ],
  [
    "committing a stale offset",
    "no commit goes backwards",
    () => {
      const stale = (entry) => (entry.offset > 5n ? { ...entry, offset: 0n } : entry);
      plant(CommitQueue, "prepare", (prepare, _, entries) => prepare(() => entries().map(stale)));
    },
  ],
  [
    "keeping revoked partitions",
    "a partition has one holder",
    () => plant(PartitionRebalancer, "keepOnly", async () => {}),
  ],
  [
    "no commit before a revocation",
    "duplicates have a cause",
    () => plant(CommitManager, "beforeRelease", () => RequestFuture.success(undefined)),
  ],
  ["no listener at close", "listeners are called in order", () => plant(PartitionRebalancer, "end", async () => {})],
  [
    "listeners that do not wait for the caller",
    "listeners run while the caller waits",
    () => plant(PollLoop, "atSafePoint", (_real, _reader, _states, run) => Promise.resolve().then(run).catch(String)),
  ],
  [
    "reading on after a stall",
    "nothing is read once it is known to be lost",
    () => plant(ClassicMembership, "abandon"),
  ],
  [
    "giving up the partitions when a commit meets a rebalance",
    "errors have a cause",
    () => plant(ClassicMembership, "onCommitError", (_, membership) => membership.abandon("a commit failed")),
    busyCommitting,
  ],
  ["no heartbeats", "the group settles", () => plant(Heartbeats, "advance", () => Infinity)],
  [
    "heartbeats with no pause",
    "no busy loop",
    () =>
      plant(Heartbeats, "advance", (advance, heartbeats, ...args) => {
        heartbeats.intervalMs = 0;
        return advance(...args);
      }),
  ],
  [
    "a promise that nobody holds",
    "nothing is unhandled",
    () => plant(Group, "start", (start) => [start(), Promise.reject(new Error("planted"))]),
  ],
  ["a timer left running", "close ends everything", () => plant(Scheduler, "stop")],
  ["sockets left open", "close ends everything", () => plant(NetworkClient, "close")],
];

test.each(FAULTS)('%s breaks the rule "%s"', async (_, rule, plantFault, prepare) => {
  plantFault();
  const broken = new Set();
  for (let seed = 0; seed < 300 && !broken.has(rule); seed++)
    broken.add((await play(seed, prepare)).checker.violation?.rule);
  expect(broken).toContain(rule);
});

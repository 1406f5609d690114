import { BROKER_IDS, COORDINATOR_APIS } from "./cluster.ts";
import type { Fate } from "./network.ts";
import { MAX_POLL_MS, REQUEST_TIMEOUT_MS, SESSION_MS } from "./timings.ts";
import type { World } from "./world.ts";

const otherBroker = (id: number) => BROKER_IDS.find((other) => other !== id);

/** Does something in a member's process, as a signal or another task of its own would. */
const within = (member, act: () => unknown) => member.process.receive(() => member.isClosing || act());

/** What happens to any group. None of it may cost a partition, a commit or a duplicate. */
export const CHANGES = {
  join: (_world, _member, cast) => cast.add(),
  close: (_world, member) => within(member, () => member.close()),
  unsubscribe: ({ random }, member) => within(member, () => member.unsubscribe(random.pick([undefined, 0, 1500]))),
  resubscribe: (_world, member, cast) =>
    within(member, () => {
      const topics = cast.topics();
      if (member.topics?.constructor === topics.constructor) member.subscribe(topics);
    }),
  grow: ({ cluster, random }) => cluster.addPartitions(random.pick(["a", "b"]), 1),
  moveLeader({ cluster, random }) {
    const partition = random.pick(cluster.partitions);
    cluster.moveLeader(partition, otherBroker(partition.source.leaderId));
  },
};

/** Each gives the time for which it lasts, if it is not over at once. */
export const FAULTS = {
  crash(_world, member, cast) {
    member.crash();
    if (member.options.instanceId) cast.add(member.options);
  },
  closeInHaste: ({ random }, member) => within(member, () => member.close(random.pick([0, 20, 1000]))),
  /** A second consumer with a living member's instance id. Under KIP-848 it would only be turned away. */
  twin({ protocol }, member, cast) {
    if (member.options.instanceId && protocol !== "consumer") cast.add(member.options);
  },
  stall({ random }, member) {
    const ms = random.pick([1500, SESSION_MS - 500, SESSION_MS + 1000, MAX_POLL_MS + 1000]);
    if (random.chance(0.5)) within(member, () => member.stall(ms));
    else member.nextWork = () => member.stall(ms);
    return ms;
  },
  overstay({ random }, member) {
    const ms = random.pick([2000, MAX_POLL_MS - 1500, MAX_POLL_MS + 1500]);
    member.nextWork = () => member.process.sleep(ms);
    return ms;
  },
  cutOff({ random, network, clock }, member) {
    const ms = random.between(500, 2 * SESSION_MS);
    const until = clock.now() + ms;
    network.isCutOff = ({ process }) => process === member.process && clock.now() < until;
    return ms;
  },
  disconnect({ network, random }) {
    for (const socket of network.sockets) if (random.chance(0.5)) socket.cut(new Error("read ECONNRESET"));
  },
  moveCoordinator: ({ cluster, random }) =>
    cluster.moveCoordinator(otherBroker(cluster.offsetsPartition.leaderId), random.pick([0, 800])),
  /** Its work passes to the other broker, sooner or later. */
  killBroker({ cluster, network, random, clock }) {
    const id = random.pick(BROKER_IDS);
    const ms = random.between(500, 2 * SESSION_MS);
    cluster.crash(id);
    for (const socket of network.sockets) if (socket.brokerId === id) socket.cut();
    clock.after(random.between(0, ms), () => cluster.elect(300));
    clock.after(ms, () => cluster.kafka.startBroker(id));
    return ms;
  },
  expel({ group, random }) {
    if (group.members.length > 0) group.expel(random.pick(group.members).id);
  },
};

const COORDINATOR_ERRORS = ["NOT_COORDINATOR", "COORDINATOR_NOT_AVAILABLE", "COORDINATOR_LOAD_IN_PROGRESS"];
const ERRORS = {
  ...Object.fromEntries(COORDINATOR_APIS.map((name) => [name, COORDINATOR_ERRORS])),
  FindCoordinator: ["COORDINATOR_NOT_AVAILABLE"],
  OffsetCommit: [...COORDINATOR_ERRORS, "REQUEST_TIMED_OUT"],
  Fetch: ["NOT_LEADER_OR_FOLLOWER", "UNKNOWN_LEADER_EPOCH", "KAFKA_STORAGE_ERROR"],
  Produce: ["NOT_LEADER_OR_FOLLOWER", "NOT_ENOUGH_REPLICAS", "MESSAGE_TOO_LARGE"],
  ListOffsets: ["LEADER_NOT_AVAILABLE", "OFFSET_NOT_AVAILABLE"],
  OffsetForLeaderEpoch: ["UNKNOWN_LEADER_EPOCH"],
};

export function badFate({ random }: World, { api }): Fate {
  const leg = random.pick(["request", "reply"] as const);
  const delay = { [`${leg}DelayMs`]: random.between(50, random.pick([500, REQUEST_TIMEOUT_MS + 500])) };
  const error = ERRORS[api.name] ? { error: random.pick(ERRORS[api.name]) } : delay;
  return random.pick([delay, delay, error, error, { cut: leg }, { cut: leg }, { silence: leg }]);
}

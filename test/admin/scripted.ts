import { AdminClient } from "../../src/index.ts";
import { silentLogger } from "../support/admin.ts";
import { ScriptedCluster } from "../support/scripted-cluster.ts";

const NODES = [1, 2].map((nodeId) => ({ nodeId, host: `broker-${nodeId}`, port: 9092 }));

/** An admin of two scripted brokers, which know of `state.topics`: the number of partitions, by name. */
export function scriptedAdmin(topics: Record<string, number> = {}) {
  const cluster = new ScriptedCluster();
  const state = { topics, controllerId: 1, coordinatorId: 1 };
  cluster.handlers.Metadata = (request) => metadataOf(request, state.topics, state.controllerId);
  cluster.handlers.FindCoordinator = ({ body }) => ({
    coordinators: body.coordinatorKeys.map((key) => ({ key, ...NODES[state.coordinatorId - 1] })),
  });
  const admin = new AdminClient({ "bootstrap.servers": "broker-1:9092", logger: silentLogger }, cluster.platform);
  return { admin, cluster, state, clock: cluster.clock, handlers: cluster.handlers };
}

export function metadataOf({ body }, topics: Record<string, number>, controllerId = 1) {
  return {
    brokers: NODES,
    controllerId,
    topics: (body.topics?.map(({ name }) => name) ?? Object.keys(topics)).map((name) => ({
      name,
      errorCode: topics[name] ? 0 : 3,
      partitions: Array.from({ length: topics[name] ?? 0 }, (_, partitionIndex) => ({ partitionIndex, leaderId: 1 })),
    })),
  };
}

export const brokerOf = ({ socket }) => Number(socket.address.host.at(-1));

/** A handler that answers as each of these does in turn, and then stays with the last. */
export function inTurn(...handlers) {
  return (request) => (handlers.length > 1 ? handlers.shift() : handlers[0])(request);
}

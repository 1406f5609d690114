import { KafkaError } from "../../common/errors.ts";
import { allOf } from "../../network/futures.ts";
import type { Node } from "../../network/node.ts";
import { RequestFuture } from "../../network/request-future.ts";
import type { Cluster } from "../cluster.ts";
import { eachOf, perBroker } from "../each.ts";

/**
 * One try at items that only one broker can serve: a request to each such broker, and a future for each item, in their
 * order. An item with no broker id goes to any broker. `has` is for the error: "its log dirs".
 */
export function askBrokers<Item, T>(
  { metadata, network }: Cluster,
  has: string,
  items: readonly Item[],
  brokerIdOf: (item: Item) => number | undefined,
  ask: (broker: Node, items: Item[]) => RequestFuture<T>[],
): RequestFuture<T>[] {
  const asked = metadata.load([]).compose(() =>
    perBroker(items, brokerIdOf, (id, batch) => {
      const node = id === undefined ? network.leastLoadedNode() : metadata.node(id);
      if (node) return ask(node, batch);
      const ids = metadata.brokers.map((broker) => broker.id).join(", ");
      const message = `Only broker ${id} has ${has}, and it is not among those that are up: ${ids}.`;
      return batch.map(() => RequestFuture.failure<T>(new KafkaError("BROKER_NOT_AVAILABLE", message)));
    }),
  );
  return eachOf(items, asked);
}

/**
 * One try at listing what the coordinators have, sorted by id. When one broker fails, what it has may move to one that
 * has already answered, so the whole try fails.
 */
export function listOnEveryBroker<T>(
  { metadata }: Cluster,
  list: (broker: Node) => RequestFuture<T[]>,
  idOf: (item: T) => string,
): RequestFuture<T[]> {
  return metadata
    .load([])
    .compose(() => allOf(metadata.brokers.map(({ id, host, port }) => list({ id, host, port }))))
    .compose((lists) => {
      const byId = new Map(lists.flat().map((item) => [idOf(item), item]));
      return [...byId.values()].sort((a, b) => (idOf(a) < idOf(b) ? -1 : 1));
    });
}

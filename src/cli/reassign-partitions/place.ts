import { groupBy } from "../../common/topic-partition.ts";

interface Broker {
  readonly id: number;
  readonly rack: string | null;
}

/**
 * Chooses brokers for partitions that have `sizes` replicas, none more than there are brokers. The brokers lead in turn.
 * A follower goes to the rack that has the fewest replicas of its partition, and there to the least loaded broker.
 */
export function placeReplicas(sizes: readonly number[], brokers: readonly Broker[]): number[][] {
  const racks = [...groupBy(brokers, ({ rack }) => rack).values()];
  // Neighbours are in different racks, so that the leaders of a small topic are too.
  const ring = brokers.flatMap((_, at) => racks.flatMap((rack) => rack[at] ?? []));
  const load = new Map(ring.map((broker, at) => [broker, Math.ceil((sizes.length - at) / ring.length)]));
  const loadOf = (broker: Broker) => load.get(broker) as number;

  // Partitions of one size take their turns together. Otherwise a broker that led all the large ones would follow none.
  const turns = [...sizes.entries()].sort(([, a], [, b]) => b - a);
  const placed: number[][] = [];
  for (const [at, [index, size]] of turns.entries()) {
    const first = at % ring.length;
    const chosen = [ring[first] as Broker];
    const others = [...ring.slice(first + 1), ...ring.slice(0, first)];
    // Ties fall differently in each round, so that one broker's partitions do not all fail over to the same other.
    others.push(...others.splice(0, Math.floor(at / ring.length) % others.length));
    const inRackOf = (broker: Broker) => chosen.filter(({ rack }) => rack === broker.rack).length;
    while (chosen.length < size) {
      const best = others.reduce((a, b) => ((inRackOf(a) - inRackOf(b) || loadOf(a) - loadOf(b)) <= 0 ? a : b));
      others.splice(others.indexOf(best), 1);
      chosen.push(best);
      load.set(best, loadOf(best) + 1);
    }
    placed[index] = chosen.map(({ id }) => id);
  }
  return placed;
}

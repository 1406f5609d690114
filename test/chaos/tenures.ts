import { finishedIn } from "../simulation/handlers/commit-metadata.ts";

/** One member's hold on one partition, from `onPartitionsAssigned` until it ends. */
export interface Tenure {
  member: string;
  partition: number;
  processed: { offset: number; key?: string; value: string }[];
  /** The highest commit that the coordinator confirmed. */
  committed: number;
  /** The offsets that the metadata of confirmed commits called finished. */
  committedAhead: Set<number>;
  end?: "revoked" | "killed" | "lost" | "commit failed";
}

/** Sorts what was processed into tenures. `strays` are records processed by a member that did not hold the partition. */
export function tenuresOf(events) {
  const tenures: Tenure[] = [];
  const strays = [];
  const open = new Map<string, Map<number, Tenure>>();
  /** Members that have warned of a failed last commit, and are about to give its partitions up. */
  const warned = new Set<string>();

  for (const event of events) {
    const { type, member } = event;
    if (!open.has(member)) open.set(member, new Map());
    const held = open.get(member);
    if (type === "assigned") {
      for (const partition of event.partitions) {
        held.set(partition, { member, partition, processed: [], committed: 0, committedAhead: new Set() });
        tenures.push(held.get(partition));
      }
    } else if (type === "processed" && !event.isLate) {
      (held.get(event.partition)?.processed ?? strays).push(event);
    } else if (type === "commit" && !event.error) {
      for (const { partition, offset, metadata } of event.offsets) {
        const tenure = held.get(partition);
        if (!tenure) continue;
        tenure.committed = Math.max(tenure.committed, offset);
        for (const finished of finishedIn(offset, metadata ?? "")) tenure.committedAhead.add(finished);
      }
    } else if (type === "last-commit-failed") {
      warned.add(member);
    } else if (type === "killed") {
      // They stay open, since the member may write a few more lines before the signal reaches it.
      for (const tenure of held.values()) tenure.end = "killed";
    } else if (type === "revoked" || type === "lost" || type === "closed") {
      const end = type === "lost" ? "lost" : warned.has(member) ? "commit failed" : "revoked";
      for (const partition of event.partitions ?? [...held.keys()]) {
        if (held.has(partition)) held.get(partition).end = end;
        held.delete(partition);
      }
      if (type !== "lost" || held.size === 0) warned.delete(member);
    }
  }
  return { tenures, strays };
}

import { finishedIn } from "../simulation/handlers/commit-metadata.ts";

/** One member's hold on one partition, from `onPartitionsAssigned` until it ends. */
export interface Tenure {
  member: string;
  partition: number;
  processed: { offset: number; key?: string; value: string }[];
  /** The highest commit that the coordinator confirmed. */
  committed: number;
  /** Its offsets that the coordinator was seen to hold as finished, in a commit's metadata. */
  committedAhead: Set<number>;
  end?: "revoked" | "killed" | "lost" | "commit failed";
}

/** Sorts what was processed into tenures. `strays` are records processed by a member that did not hold the partition. */
export function tenuresOf(events) {
  const tenures: Tenure[] = [];
  const strays = [];
  const open = new Map<string, Map<number, Tenure>>();
  /** For each record that has been processed once, in which tenure. Only that one can have committed it. */
  const onlyTenures = new Map<string, Tenure | undefined>();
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
      const name = `${event.partition} ${event.offset}`;
      onlyTenures.set(name, onlyTenures.has(name) ? undefined : held.get(event.partition));
    } else if (type === "commit" && !event.error) {
      for (const { partition, offset } of event.offsets) {
        const tenure = held.get(partition);
        if (tenure) tenure.committed = Math.max(tenure.committed, offset);
      }
    } else if (type === "stored") {
      for (const { partition, offset, metadata } of event.offsets)
        for (const ahead of finishedIn(offset, metadata ?? ""))
          onlyTenures.get(`${partition} ${ahead}`)?.committedAhead.add(ahead);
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

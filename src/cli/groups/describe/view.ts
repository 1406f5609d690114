import type { AdminClient, ConsumerGroupDescription } from "../../../index.ts";
import type { Flags } from "../flags.ts";

/** What is shown of one group. */
interface Section {
  readonly objects: object[];
  readonly lines: () => string[];
}

/** Asks the cluster what it needs for all the groups at once. */
export type View = (admin: AdminClient, groups: ConsumerGroupDescription[], flags: Flags) => Promise<Section[]>;

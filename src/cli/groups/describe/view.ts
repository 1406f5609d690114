import type { AdminClient, ConsumerGroupDescription, KafkaError } from "../../../index.ts";
import type { Flags } from "../flags.ts";

/** What is shown of one group. */
interface Section {
  readonly objects: object[];
  readonly lines: () => string[];
}

/** Builds one section, or an error, for each group. It fetches the data for all groups together. */
export type View = (
  admin: AdminClient,
  groups: ConsumerGroupDescription[],
  flags: Flags,
) => Promise<(Section | KafkaError)[]>;

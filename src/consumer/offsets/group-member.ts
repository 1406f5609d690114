import type { KafkaError } from "../../common/errors.ts";

/** Who a member is, and as of when. Under KIP-848 the generation is the member's epoch. */
export interface Generation {
  readonly generationId: number;
  readonly memberId: string;
}

export const NO_GENERATION: Generation = { generationId: -1, memberId: "" };

/** What commits need to know of the consumer's membership in its group. */
export interface GroupMember {
  /** Undefined while not a member. */
  readonly generation: Generation | undefined;
  /** Why the consumer is not a member, for errors. */
  readonly notMemberReason: string;
  /** Whether the generation is about to be replaced. */
  readonly isRebalancing: boolean;
  /** The coordinator did not accept `generation`. Says whether to try the commit again; if not, the partitions are lost. */
  onCommitError(error: KafkaError, generation: Generation): boolean;
}

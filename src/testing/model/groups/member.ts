import type { Partition } from "../partition.ts";

export interface Client {
  readonly clientId: string;
  readonly clientHost: string;
}

/** Who a request says that it comes from. An admin client has no member id, and the generation -1. */
export interface MemberClaim {
  readonly memberId: string;
  readonly groupInstanceId: string | null;
  readonly generationIdOrMemberEpoch: number;
}

export interface Commit extends MemberClaim {
  readonly partitions: readonly Partition[];
  readonly isTransactional: boolean;
  /** Whether the request's version knows the errors of KIP-848. */
  readonly knowsMemberEpochs: boolean;
}

export function isAnonymous({ memberId, groupInstanceId, generationIdOrMemberEpoch }: MemberClaim): boolean {
  return generationIdOrMemberEpoch < 0 && memberId === "" && groupInstanceId === null;
}

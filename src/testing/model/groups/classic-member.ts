import { EMPTY_BYTES } from "../../../common/bytes.ts";
import { Refusal } from "../refusal.ts";
import type { Client, MemberClaim } from "./member.ts";

export interface Protocol {
  readonly name: string;
  readonly metadata: Uint8Array;
}

export interface Join extends Client {
  readonly memberId: string;
  readonly groupInstanceId: string | null;
  readonly sessionTimeoutMs: number;
  readonly rebalanceTimeoutMs: number;
  readonly protocolType: string;
  readonly protocols: readonly Protocol[];
  /** KIP-394: a new member is first given its id, and then joins with it. */
  readonly needsKnownMemberId: boolean;
  /** KIP-814: a static leader that returns can be told not to assign. */
  readonly canSkipAssignment: boolean;
}

export interface Joined {
  readonly memberId: string;
  readonly generationId: number;
  readonly protocolType: string | null;
  readonly protocolName: string;
  readonly leader: string;
  readonly skipAssignment: boolean;
  readonly members: readonly { memberId: string; groupInstanceId: string | null; metadata: Uint8Array }[];
}

export interface Sync extends MemberClaim {
  readonly protocolType: string | null;
  readonly protocolName: string | null;
  readonly assignments: readonly { memberId: string; assignment: Uint8Array }[];
}

export interface Synced extends Pick<Sync, "protocolType" | "protocolName"> {
  readonly assignment: Uint8Array;
}

export class MemberIdRequired extends Refusal {
  readonly memberId: string;

  constructor(memberId: string) {
    super("MEMBER_ID_REQUIRED");
    this.memberId = memberId;
  }
}

/** A request that waits for other members. A newer one from the same member takes its place. */
export class Parked<T> {
  #waiter: { resolve(value: T): void; reject(refusal: Refusal): void } | undefined;

  get isWaiting(): boolean {
    return this.#waiter !== undefined;
  }

  wait(): Promise<T> {
    this.answer(new Refusal("REBALANCE_IN_PROGRESS"));
    return new Promise((resolve, reject) => {
      this.#waiter = { resolve, reject };
    });
  }

  answer(outcome: T | Refusal): void {
    if (outcome instanceof Refusal) this.#waiter?.reject(outcome);
    else this.#waiter?.resolve(outcome);
    this.#waiter = undefined;
  }
}

/** Only its `ClassicGroup` changes it. */
export class ClassicMember {
  readonly id: string;
  readonly joining = new Parked<Joined>();
  readonly syncing = new Parked<Synced>();
  /** Its last JoinGroup request. */
  join: Join;
  assignment = EMPTY_BYTES;
  hasSynced = false;

  constructor(id: string, join: Join) {
    this.id = id;
    this.join = join;
  }

  metadataFor(protocolName: string | null): Uint8Array | undefined {
    return this.join.protocols.find(({ name }) => name === protocolName)?.metadata;
  }

  offersTheSameAs({ protocols }: Join): boolean {
    const textOf = (all: readonly Protocol[]) =>
      JSON.stringify(all.map(({ name, metadata }) => [name, metadata.join()]));
    return textOf(protocols) === textOf(this.join.protocols);
  }

  refuseParked(refusal: Refusal): void {
    this.joining.answer(refusal);
    this.syncing.answer(refusal);
  }
}

import { KafkaError } from "../../common/errors.ts";
import type { Manager } from "../../common/time/scheduler.ts";
import { type MembershipParts, ShareMembership } from "./membership.ts";
import { type FetcherParts, ShareFetcher } from "./share-fetcher.ts";

export type MemberParts = MembershipParts & Omit<FetcherParts, "memberId" | "assignment">;

/** The consumer's part in a share group, from `subscribe` until it leaves: one member id, and its sessions. */
export class ShareMember implements Manager {
  readonly membership: ShareMembership;
  readonly fetcher: ShareFetcher;
  readonly #parts: MemberParts;

  constructor(parts: MemberParts) {
    const membership = new ShareMembership(parts);
    this.#parts = parts;
    this.membership = membership;
    this.fetcher = new ShareFetcher({
      ...parts,
      memberId: membership.memberId,
      assignment: () => membership.assignment,
    });
  }

  start(): void {
    this.#parts.cluster.scheduler.add(this);
    this.#parts.cluster.scheduler.wake();
  }

  advance(now: number): number {
    return Math.min(this.membership.advance(now), this.fetcher.advance(now));
  }

  /** The sessions end first: when a group's last member has left, the leaders drop its state. */
  async leave(timeoutMs: number): Promise<void> {
    const { cluster } = this.#parts;
    const deadline = cluster.deadline(timeoutMs);
    await deadline.wait(this.fetcher.close());
    this.fetcher.abandon(new KafkaError("TIMEOUT", `The broker had not answered when the consumer left its group.`));
    await deadline.wait(this.membership.leave());
    cluster.scheduler.remove(this);
  }
}

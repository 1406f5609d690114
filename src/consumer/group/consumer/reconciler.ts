import type { GroupParts } from "../membership.ts";
import { type Assignment, merge, sameAssignment, Target } from "./assignment.ts";

/** Moves a member to each assignment that a KIP-848 coordinator gives it, one at a time and at the caller's pace. */
export class Reconciler {
  /**
   * What we tell the coordinator that we own. It gives whatever is left out to another member at once, so this has
   * every partition that we hold or may yet add.
   */
  claimed: Assignment = [];
  readonly #parts: GroupParts;
  #target: Target | undefined;
  #topics: readonly string[] = [];
  /** The target, its names or the subscription have changed since the last move began. */
  #isDue = false;
  #isMoving = false;

  constructor(parts: GroupParts) {
    this.#parts = parts;
  }

  get isMoving(): boolean {
    return this.#isMoving;
  }

  setTarget(assignment: Assignment): void {
    if (this.#target && sameAssignment(assignment, this.#target.assignment)) return;
    this.#target = new Target(assignment, this.#target);
    this.claimed = merge(this.claimed, assignment);
    this.#isDue = true;
  }

  /** The membership has ended. A move that is under way adds no more partitions. */
  reset(): void {
    this.#target = undefined;
    this.claimed = [];
  }

  /** Moves to as much of the target as has known topics; the rest follows once the metadata has them. */
  advance(): void {
    const { cluster, subscription } = this.#parts;
    const target = this.#target;
    if (!target) return;
    const topics = subscription.topics ?? this.#topics;
    if (target.findNames(cluster.metadata) || target.differsBetween(this.#topics, topics)) this.#isDue = true;
    this.#topics = topics;
    if (target.hasUnnamedTopics) for (const topic of topics) cluster.metadata.invalidate(topic);
    if (this.#isDue && !this.#isMoving) void this.#moveTo(target);
  }

  async #moveTo(target: Target): Promise<void> {
    const { cluster, rebalancer, heartbeats } = this.#parts;
    const wanted = target.partitionsIn(this.#topics);
    this.#isDue = false;
    this.#isMoving = true;
    rebalancer.begin("the assignment changed");
    await rebalancer.keepOnly(wanted);
    if (this.#target) {
      // The acknowledgement is what lets the coordinator give our old partitions to their new owners.
      this.claimed = merge(target.assignment, this.#target.assignment);
      heartbeats.hurry();
    }
    await rebalancer.acquire(wanted, () => this.#target === target && !this.#isDue);
    this.#isMoving = false;
    cluster.scheduler.wake();
  }
}

import { expect, onTestFinished } from "vitest";
import { Member, type MemberOptions } from "../../simulation/member.ts";
import type { Fate } from "../../simulation/network.ts";
import { type Protocol, World } from "../../simulation/world.ts";

/** The simulation's world, directed by a test in place of a seed. Its rules are checked all the same. */
export class Scene extends World {
  readonly #scripts = [];

  /** With a topic "a", which has three records in each partition. */
  constructor(protocol: Protocol, partitionCount = 2) {
    super(protocol);
    this.cluster.addPartitions("a", partitionCount);
    this.write(3);
    this.network.fateOf = (request) => {
      const at = this.#scripts.findIndex(({ member, api }) => member === request.member && api === request.api.name);
      return at < 0 ? undefined : this.#scripts.splice(at, 1)[0].fate;
    };
    onTestFinished(() => expect(this.checker.violation).toBeUndefined());
  }

  add(options?: MemberOptions) {
    return new Member(this, options);
  }

  /** Adds members one by one, letting the group settle after each. */
  async settled(...members: MemberOptions[]) {
    for (const options of members) {
      this.add(options);
      await this.settle();
    }
    return this.members.slice(-members.length);
  }

  write(count = 1) {
    for (const partition of this.cluster.partitions) this.cluster.append(partition, count);
  }

  /** What befalls a member's next requests of an API, in order. */
  script(member: Member, api: string, ...fates: Fate[]) {
    this.#scripts.push(...fates.map((fate) => ({ member, api, fate })));
  }

  requestsOf(member: Member, api: string) {
    return this.network.requests.filter((request) => request.member === member && request.api.name === api);
  }

  async until(isDone: () => unknown, withinMs = 20_000) {
    const isInTime = await this.run(withinMs, isDone);
    expect(this.checker.violation).toBeUndefined();
    if (!isInTime) expect.fail(`Not within ${withinMs} ms: ${isDone}`);
  }

  /** Lets time pass until the broker has served one more such request, and gives it. */
  async next(member: Member, api: string) {
    const { length } = this.requestsOf(member, api);
    await this.until(() => this.requestsOf(member, api).length > length);
    return this.requestsOf(member, api)[length];
  }

  settle(withinMs?: number) {
    return this.until(() => this.isSettled, withinMs);
  }
}

export const codesOf = ({ errors }: Member) => errors.map(({ code }) => code);
export const lossesOf = ({ calls }: Member) => calls.filter((call) => call.startsWith("lost"));

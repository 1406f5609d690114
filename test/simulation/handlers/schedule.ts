import type { Member } from "../member.ts";
import { EVENTFUL_MS, play } from "../schedule.ts";
import type { World } from "../world.ts";
import { DESERIALIZERS, drawPolicy, type Policy } from "./policy.ts";
import { METADATA_LIMIT, Rules } from "./rules.ts";
import { serviceOptions } from "./service.ts";

/**
 * The fault simulation, with keyed records that fail, and members that use `order`, `retry` and `deadLetter`.
 * `fixed` replaces parts of every policy that is drawn.
 */
export async function playHandlers(seed: number, prepare: (world: World) => void = () => {}, fixed?: Partial<Policy>) {
  let rules: Rules;
  const world = await play(seed, (world) => {
    const { random, cluster } = world;
    prepare(world);
    rules = new Rules(world, {
      keys: random.pick([2, 5, 50]),
      hotShare: random.pick([0, 0.3]),
      keylessShare: random.pick([0, 0.2]),
      flakyShare: random.pick([0, 0.1, 0.3]),
      poisonShare: random.pick([0, 0.1]),
      malformedShare: random.pick([0, 0, 0.1]),
      valueBytes: 20,
      codec: random.pick(["none", "none", "gzip"]),
    });
    if (random.chance(0.1)) cluster.maxMetadataLength = random.pick([0, 8, METADATA_LIMIT / 256]);
    const plainShare = random.pick([0, 0, 0.3]);
    return (options) => {
      if (random.chance(plainShare)) return options;
      const deserializer = random.pick(DESERIALIZERS);
      const behaviour = { deserializer, policy: () => ({ ...drawPolicy(random, deserializer), ...fixed }), work };
      return serviceOptions(rules, behaviour, { ...options, commitsOnlyFinished: true });
    };
  });
  return { world, rules };
}

/** Some records of key 0 take long, so that others finish ahead of them. Once the faults are over, none does. */
function work(member: Member, { keyId, offset }) {
  if (member.process.now > EVENTFUL_MS && !member.nextWork) return undefined;
  if (keyId === 0 && offset % 3 === 0 && member.options.workMs > 0) return member.process.sleep(1000);
  return member.nextWork || member.options.workMs > 0 ? member.work() : undefined;
}

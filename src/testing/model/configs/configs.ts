import { refuse } from "../refusal.ts";
import {
  BROKER_DEFINITIONS,
  type Definitions,
  GROUP_DEFINITIONS,
  type GroupConfigName,
  isStatic,
  type StaticConfigName,
  TOPIC_DEFINITIONS,
  type TopicConfigName,
} from "./definitions.ts";

export const TOPIC = 2;
export const BROKER = 4;
export const GROUP = 32;

/** A broker's name is its id, or "" for the defaults of all brokers. */
export interface Resource {
  readonly type: typeof TOPIC | typeof BROKER | typeof GROUP;
  readonly name: string;
}

export type Overrides = ReadonlyMap<string, string>;

/** One of the places that give a config a value. */
export interface Synonym {
  readonly name: string;
  readonly value: string;
  readonly source: number;
}

const SOURCES = { topic: 1, broker: 2, allBrokers: 3, static: 4, default: 5, group: 8 };
const NONE: Overrides = new Map();
const DEFINITIONS = { [TOPIC]: TOPIC_DEFINITIONS, [BROKER]: BROKER_DEFINITIONS, [GROUP]: GROUP_DEFINITIONS };

export function definitionsOf(type: Resource["type"]): Definitions {
  return DEFINITIONS[type];
}

/** The configs of all topics, brokers and groups. */
export class Configs {
  readonly #static: Overrides;
  readonly #overrides = new Map<string, Overrides>();
  /** The values that have been looked up since the last change. Every request needs several. */
  readonly #resolved = new Map<string, string>();

  constructor(staticConfigs: Overrides) {
    this.#static = staticConfigs;
    // Kafka's controller does this when it first starts (KIP-966).
    const minIsr = this.#valueOf({ type: BROKER, name: "" }, "min.insync.replicas", -1);
    this.set({ type: BROKER, name: "" }, new Map([["min.insync.replicas", minIsr]]));
  }

  overridesOf({ type, name }: Resource): Overrides {
    return this.#overrides.get(`${type} ${name}`) ?? NONE;
  }

  /** Replaces a resource's overrides with some that have passed `check`. */
  set({ type, name }: Resource, overrides: Overrides): void {
    this.#resolved.clear();
    if (overrides.size > 0) this.#overrides.set(`${type} ${name}`, overrides);
    else this.#overrides.delete(`${type} ${name}`);
  }

  /** Refuses what Kafka would, and returns the values as Kafka prints them. */
  check(type: Resource["type"], given: Overrides): Overrides {
    const checked = new Map<string, string>();
    for (const [name, value] of given) {
      const [definition] = definitionsOf(type).get(name) ?? [];
      if (type === BROKER && isStatic(name)) refuse("INVALID_REQUEST", `${name} cannot be updated dynamically.`);
      if (!definition && type !== BROKER)
        refuse("INVALID_CONFIG", `Unknown ${type === TOPIC ? "topic" : "group"} config name: ${name}`);
      // A broker takes any name, since a plugin may read it.
      const parsed = definition ? definition.parse(value.trim()) : value;
      if (parsed === undefined) {
        const message = `Invalid value ${value} for configuration ${name}: it must be ${definition?.accepts}.`;
        refuse(type === BROKER ? "INVALID_REQUEST" : "INVALID_CONFIG", message);
      }
      checked.set(name, parsed);
    }
    if (type === TOPIC) checkTopicRules(checked);
    if (type === GROUP) this.#checkGroupRules(checked);
    return checked;
  }

  /** Every place that has a value for a config, starting with the one that wins. */
  synonyms(resource: Resource, name: string, brokerId: number, own = this.overridesOf(resource)): Synonym[] {
    const [definition, brokerName] = definitionsOf(resource.type).get(name) ?? [];
    const inherited = brokerName ?? name;
    const ofBroker = (id: string) => this.overridesOf({ type: BROKER, name: id }).get(inherited);
    const places = [
      [
        name,
        resource.type === BROKER ? undefined : own.get(name),
        SOURCES[resource.type === TOPIC ? "topic" : "group"],
      ],
      [inherited, ofBroker(String(brokerId)), SOURCES.broker],
      [inherited, ofBroker(""), SOURCES.allBrokers],
      [inherited, this.#static.get(inherited), SOURCES.static],
      [inherited, definition?.default, SOURCES.default],
    ] as const;
    return places.flatMap(([name, value, source]) => (value === undefined ? [] : { name, value, source }));
  }

  /** A topic's config, as the broker that leads one of its partitions has it. */
  ofTopic(topic: string, name: TopicConfigName, brokerId: number): string {
    return this.#valueOf({ type: TOPIC, name: topic }, name, brokerId);
  }

  ofGroup(groupId: string, name: GroupConfigName): string {
    return this.#valueOf({ type: GROUP, name: groupId }, name, -1);
  }

  numberOfGroup(groupId: string, name: GroupConfigName): number {
    return Number(this.ofGroup(groupId, name));
  }

  number(name: StaticConfigName): number {
    return Number(this.#valueOf({ type: BROKER, name: "" }, name, -1));
  }

  isOn(name: StaticConfigName): boolean {
    return this.#valueOf({ type: BROKER, name: "" }, name, -1) === "true";
  }

  #valueOf(resource: Resource, name: string, brokerId: number): string {
    const key = `${resource.type} ${brokerId} ${name} ${resource.name}`;
    const value = this.#resolved.get(key) ?? (this.synonyms(resource, name, brokerId)[0] as Synonym).value;
    this.#resolved.set(key, value);
    return value;
  }

  #checkGroupRules(configs: Overrides): void {
    for (const [name, value] of configs) {
      // The bounds of share.session.timeout.ms are group.share.min.session.timeout.ms and its max, and so on.
      const [min, max] = ["min", "max"].map((bound) => `group.${name.replace(".", `.${bound}.`)}`) as [string, string];
      if (!isStatic(min) || !isStatic(max)) continue;
      if (Number(value) < this.number(min) || Number(value) > this.number(max))
        refuse("INVALID_CONFIG", `${name} must be from ${this.number(min)} to ${this.number(max)}.`);
    }
  }
}

function checkTopicRules(configs: Overrides): void {
  if (Number(configs.get("min.compaction.lag.ms")) > Number(configs.get("max.compaction.lag.ms")))
    refuse("INVALID_CONFIG", "min.compaction.lag.ms cannot be greater than max.compaction.lag.ms.");
  if (configs.get("remote.storage.enable") === "true")
    refuse("INVALID_CONFIG", "Tiered storage is disabled in the broker, so a topic cannot have remote.storage.enable.");
}

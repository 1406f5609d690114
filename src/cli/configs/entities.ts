import { parseInt32, parseName, usageError } from "../flags.ts";
import type { Flags } from "./flags.ts";

/** Each entity type, and the flag that is short for it. */
const SHORT_FLAGS = {
  topics: "topic",
  brokers: "broker",
  "broker-loggers": "broker-logger",
  groups: "group",
  "client-metrics": "client-metrics",
  users: "user",
  clients: "client",
  ips: "ip",
} as const;

const DEFAULT_FLAGS = {
  brokers: "broker-defaults",
  users: "user-defaults",
  clients: "client-defaults",
  ips: "ip-defaults",
} as const;

export type EntityType = keyof typeof SHORT_FLAGS;

export interface Entity {
  readonly type: EntityType;
  /** Null is the type's default, and undefined is every entity of the type. */
  readonly name: string | null | undefined;
}

const TYPES = Object.keys(SHORT_FLAGS) as EntityType[];

/** One entity, or a user and a client. */
export function entitiesOf(flags: Flags): [Entity, ...Entity[]] {
  const [long, short] = [longForm(flags), shortForm(flags)];
  if (long.length > 0 && short.length > 0) {
    throw usageError("Use either --entity-type or the short flags, such as --topic, but not both.");
  }
  const [first, ...others] = [...long, ...short].map((entity) => checked(entity, flags.alter ?? false));
  if (!first) throw usageError(`Give --entity-type: one of ${TYPES.join(", ")}.`);
  const types = [first, ...others].map(({ type }) => type).sort();
  if (others.length > 0 && types.join() !== "clients,users") {
    throw usageError("Give one entity. Only users and clients may be given together.");
  }
  return [first, ...others];
}

/** The first name or default belongs to the first type, and the second to the second. */
function longForm(flags: Flags): Entity[] {
  const types = (flags["entity-type"] ?? []).map((type) => parseName("--entity-type", type, TYPES));
  // The keys are in the order in which the flags were typed.
  const names = Object.keys(flags).flatMap((flag): (string | null)[] => {
    if (flag === "entity-default") return flags[flag]?.map(() => null) ?? [];
    return flag === "entity-name" ? (flags[flag] ?? []) : [];
  });
  if (names.length > types.length) throw usageError("Each --entity-name or --entity-default needs an --entity-type.");
  return types.map((type, at) => ({ type, name: names[at] }));
}

/** With both a user and a client, Kafka's tool reports a name before a default, and the client before the user. */
function shortForm(flags: Flags): Entity[] {
  const named = Object.entries(SHORT_FLAGS).flatMap(([type, flag]) =>
    flag in flags ? { type, name: flags[flag] } : [],
  );
  const defaults = Object.entries(DEFAULT_FLAGS).flatMap(([type, flag]) => (flags[flag] ? { type, name: null } : []));
  return [...named.reverse(), ...defaults.reverse()] as Entity[];
}

function checked({ type, name }: Entity, isChange: boolean): Entity {
  const hasDefault = type in DEFAULT_FLAGS;
  const orDefault = hasDefault ? ", or --entity-default" : "";
  // Kafka's tool takes an empty name for the default, so a variable that is not set would change every entity.
  if (name?.trim() === "" || (name === undefined && (isChange || type === "broker-loggers"))) {
    throw usageError(`Give an --entity-name for ${type}${orDefault}.`);
  }
  if (name === null && !hasDefault) throw usageError(`There is no --entity-default for ${type}.`);
  if (!name || !type.startsWith("broker")) return { type, name };
  return { type, name: String(parseInt32("A broker's id", name, 0)) };
}

/** As Kafka's tool has it, which makes "client-metric" of "client-metrics". */
export const singular = (type: EntityType) => type.slice(0, -1);

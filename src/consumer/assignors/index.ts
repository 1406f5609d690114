import { hasMethods } from "../../common/config/settings.ts";
import type { PartitionAssignor } from "./assignor.ts";
import { range } from "./range.ts";
import { roundRobin } from "./round-robin.ts";
import { cooperativeSticky, sticky } from "./sticky.ts";

const byName = {
  range,
  roundrobin: roundRobin,
  "round-robin": roundRobin,
  sticky,
  "cooperative-sticky": cooperativeSticky,
  /** The name under which kafkajs offers round-robin, for taking over one of its groups member by member. */
  RoundRobinAssigner: { ...roundRobin, name: "RoundRobinAssigner" },
  "org.apache.kafka.clients.consumer.RangeAssignor": range,
  "org.apache.kafka.clients.consumer.RoundRobinAssignor": roundRobin,
  "org.apache.kafka.clients.consumer.StickyAssignor": sticky,
  "org.apache.kafka.clients.consumer.CooperativeStickyAssignor": cooperativeSticky,
};

export type AssignorName = keyof typeof byName;

export function findAssignor(value: unknown): PartitionAssignor | undefined {
  if (typeof value === "string") return Object.hasOwn(byName, value) ? byName[value as AssignorName] : undefined;
  return hasMethods<PartitionAssignor>(value, "assign") && typeof value.name === "string" && value.name
    ? value
    : undefined;
}

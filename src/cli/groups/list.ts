import type { AdminClient, ConsumerGroupListing, GroupState } from "../../index.ts";
import type { Report } from "../report.ts";
import { table } from "../table.ts";
import type { Flags } from "./flags.ts";
import { parseNames } from "./options.ts";

const STATES: GroupState[] = [
  "Stable",
  "Empty",
  "PreparingRebalance",
  "CompletingRebalance",
  "Assigning",
  "Reconciling",
  "Dead",
];
const TYPE_NAMES = { classic: "Classic", consumer: "Consumer" };

export async function list(admin: AdminClient, flags: Flags, report: Report): Promise<void> {
  const groups = await admin.listConsumerGroups({
    states: parseNames("--state", flags.state, STATES),
    types: parseNames("--type", flags.type, ["classic", "consumer"]),
  });
  const objects = groups.map(({ groupId: group, type, state }) => ({ group, type, state }));
  await report.print(objects, () => {
    if (flags.state === undefined && flags.type === undefined) return groups.map(({ groupId }) => groupId);
    const longest = groups.reduce((most, { groupId }) => Math.max(most, groupId.length), 15);
    return table<ConsumerGroupListing>(
      [
        ["GROUP", longest + 10, ({ groupId }) => groupId],
        flags.type !== undefined && ["TYPE", 20, ({ type }) => TYPE_NAMES[type]],
        flags.state !== undefined && ["STATE", 20, ({ state }) => state ?? "Unknown"],
      ],
      groups,
    );
  });
}

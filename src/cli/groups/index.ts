import type { AdminClient } from "../../index.ts";
import type { Report } from "../report.ts";
import { defineTool } from "../tool.ts";
import { deleteGroups, deleteOffsets } from "./delete.ts";
import { describe } from "./describe/index.ts";
import { watch } from "./describe/watch.ts";
import { reportingFailure } from "./failures.ts";
import { FLAGS, type Flags, FOOTER } from "./flags.ts";
import { CONSUMER_GROUPS } from "./kind.ts";
import { list } from "./list.ts";
import { type Action, actionOf, timeoutOf } from "./options.ts";
import { resetOffsets } from "./reset/index.ts";

const ACTIONS: Record<Action, (admin: AdminClient, flags: Flags, report: Report) => Promise<void>> = {
  list,
  describe: (admin, flags, report) => (flags.watch === undefined ? describe : watch)(admin, flags, report),
  delete: deleteGroups,
  "delete-offsets": deleteOffsets,
  "reset-offsets": resetOffsets,
};

export const groups = defineTool({
  usage: "groups --bootstrap-server <host:port> <action> [flags]",
  flags: FLAGS,
  footer: FOOTER,
  settings: (flags) => ({ "default.api.timeout.ms": timeoutOf(flags) }),
  printsData: (flags) => flags.export ?? false,
  actions: (admin: AdminClient, flags: Flags, report: Report) =>
    reportingFailure(report, CONSUMER_GROUPS, ACTIONS[actionOf(flags)](admin, flags, report)),
});

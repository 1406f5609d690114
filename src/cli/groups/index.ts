import { type AdminClient, KafkaError } from "../../index.ts";
import { CommandFailure } from "../java-exceptions.ts";
import type { Report } from "../report.ts";
import { defineTool } from "../tool.ts";
import { deleteGroups, deleteOffsets } from "./delete.ts";
import { describe } from "./describe/index.ts";
import { failCommand, failWith } from "./failures.ts";
import { FLAGS, type Flags, FOOTER } from "./flags.ts";
import { list } from "./list.ts";
import { type Action, actionOf, timeoutOf } from "./options.ts";
import { resetOffsets } from "./reset/index.ts";

const ACTIONS: Record<Action, (admin: AdminClient, flags: Flags, report: Report) => Promise<void>> = {
  list,
  describe,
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
  async actions(admin: AdminClient, flags: Flags, report: Report) {
    const action = ACTIONS[actionOf(flags)];
    try {
      await action(admin, flags, report);
    } catch (error) {
      if (error instanceof CommandFailure) failCommand(report, error.message, error.advice);
      else if (error instanceof KafkaError) failWith(report, error);
      else throw error;
    }
  },
});

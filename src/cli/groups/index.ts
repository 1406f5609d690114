import { AdminClient, KafkaError } from "../../index.ts";
import { defineCommand } from "../command.ts";
import { clientConfig } from "../connection.ts";
import { deleteGroups, deleteOffsets } from "./delete.ts";
import { describe } from "./describe/index.ts";
import { FLAGS, type Flags, FOOTER } from "./flags.ts";
import { CommandFailure } from "./java-exceptions.ts";
import { list } from "./list.ts";
import { type Action, actionOf, timeoutOf } from "./options.ts";
import { Report } from "./report.ts";
import { resetOffsets } from "./reset/index.ts";

const ACTIONS: Record<Action, (admin: AdminClient, flags: Flags, report: Report) => Promise<void>> = {
  list,
  describe,
  delete: deleteGroups,
  "delete-offsets": deleteOffsets,
  "reset-offsets": resetOffsets,
};

export const groups = defineCommand(
  { usage: "groups --bootstrap-server <host:port> <action> [flags]", flags: FLAGS, footer: FOOTER },
  async (flags) => {
    const action = ACTIONS[actionOf(flags)];
    const admin = new AdminClient(clientConfig(flags, {}, { "default.api.timeout.ms": timeoutOf(flags) }));
    const report = new Report(flags);
    try {
      await action(admin, flags, report);
    } catch (error) {
      if (error instanceof CommandFailure) report.failCommand(error.message, error.advice);
      else if (error instanceof KafkaError) report.failWith(error);
      else throw error;
    } finally {
      await admin.close(0);
    }
    return report.status;
  },
);

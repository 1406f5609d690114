import { defineTool } from "../tool.ts";
import { cancel, execute, generate, list, verify } from "./actions.ts";
import { ACTIONS_BY_FLAG, FLAGS, FOOTER } from "./flags.ts";

export const reassignPartitions = defineTool({
  usage: "reassign-partitions --bootstrap-server <host:port> <action> [flags]",
  flags: FLAGS,
  actions: { generate, execute, verify, cancel, list },
  actionsByFlag: ACTIONS_BY_FLAG,
  footer: FOOTER,
});

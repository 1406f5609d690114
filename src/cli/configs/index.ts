import type { AdminClient } from "../../index.ts";
import type { Report } from "../report.ts";
import { defineTool } from "../tool.ts";
import { changesOf } from "./changes.ts";
import { entitiesOf, singular } from "./entities.ts";
import { FLAGS, type Flags, FOOTER } from "./flags.ts";
import { alterQuotas, describeQuotas } from "./quotas.ts";
import { alterResource, describeResources, isResource } from "./resources.ts";

export const configs = defineTool({
  usage: "configs --bootstrap-server <host:port> (--describe | --alter) <entity> [flags]",
  flags: FLAGS,
  footer: FOOTER,
  actions: { describe, alter },
  actionsByFlag: { "add-config": ["alter"], "add-config-file": ["alter"], "delete-config": ["alter"] },
});

function describe(admin: AdminClient, flags: Flags, report: Report): Promise<void> {
  const entities = entitiesOf(flags);
  return isResource(entities[0])
    ? describeResources(admin, entities[0], flags.all ?? false, report)
    : describeQuotas(admin, entities, report);
}

async function alter(admin: AdminClient, flags: Flags, report: Report): Promise<void> {
  const [entities, changes] = [entitiesOf(flags), changesOf(flags)];
  const [{ type, name }] = entities;
  await (isResource(entities[0]) ? alterResource(admin, entities[0], changes) : alterQuotas(admin, entities, changes));
  // Only the keys are printed, because a value may be a secret.
  await report.print([{ entities, set: Object.keys(changes.set), deleted: changes.delete }], () => [
    name === null
      ? `Completed updating default config for ${type} in the cluster.`
      : `Completed updating config for ${singular(type)} ${name}.`,
  ]);
}

import { BROKER, GROUP, type Resource, TOPIC } from "../model/configs/configs.ts";
import { refuse } from "../model/refusal.ts";
import type { TopicKey } from "../model/topics.ts";
import type { Call, Subject } from "./handler.ts";

export interface NamedResource {
  readonly resourceType: number;
  readonly resourceName: string;
}

export function resourceOf({ resourceType: type, resourceName: name }: NamedResource, { brokerId }: Call): Resource {
  if (type !== TOPIC && type !== BROKER && type !== GROUP)
    refuse("INVALID_REQUEST", `Resources of type ${type} have no configs here.`);
  if (type === BROKER && name !== "" && name !== String(brokerId))
    refuse("INVALID_REQUEST", `This is broker ${brokerId}, not ${name}.`);
  if (type === GROUP && name === "") refuse("INVALID_REQUEST", "A group's name must not be empty.");
  return { type, name };
}

export function subjectOf({ resourceType, resourceName }: NamedResource): Subject {
  return { topic: resourceType === TOPIC ? { name: resourceName } : undefined };
}

export function topicsOf({ resources }: { resources: readonly NamedResource[] }): TopicKey[] {
  return resources.flatMap((resource) => subjectOf(resource).topic ?? []);
}

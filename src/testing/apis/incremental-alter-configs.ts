import { IncrementalAlterConfigs } from "../../protocol/apis/incremental-alter-configs.ts";
import { definitionsOf, type Overrides, type Resource, TOPIC } from "../model/configs/configs.ts";
import { itemsOf, LIST_TYPE } from "../model/configs/types.ts";
import { refuse } from "../model/refusal.ts";
import { type NamedResource, resourceOf, subjectOf, topicsOf } from "./config-resources.ts";
import { handle, repeated } from "./handler.ts";

const [SET, DELETE, APPEND, SUBTRACT] = [0, 1, 2, 3];

type Change = { name: string; configOperation: number; value: string | null };

const keyOf = ({ resourceType, resourceName }: NamedResource) => `${resourceType} ${resourceName}`;

export const incrementalAlterConfigs = handle(IncrementalAlterConfigs, {
  topicsOf,
  answer({ resources, validateOnly }, call) {
    const { configs, topics } = call.model;
    const twice = repeated(resources.map(keyOf));
    return {
      responses: resources.map(({ configs: changes, ...named }) => {
        const alter = () => {
          if (twice.has(keyOf(named))) refuse("INVALID_REQUEST", "Each resource must appear at most once.");
          if (repeated(changes.map(({ name }) => name)).size > 0)
            refuse("INVALID_REQUEST", "Each config must appear at most once.");
          for (const { name, configOperation, value } of changes)
            if (value === null && configOperation !== DELETE)
              refuse("INVALID_REQUEST", `The value of ${name} is null.`);
          const resource = resourceOf(named, call);
          const checked = configs.check(resource.type, changed(resource, configs.overridesOf(resource), changes));
          if (resource.type === TOPIC) topics.get(resource);
          if (!validateOnly) configs.set(resource, checked);
        };
        return { ...named, ...call.attempt(alter, subjectOf(named)) };
      }),
    };
  },
});

function changed({ type }: Resource, before: Overrides, changes: readonly Change[]): Overrides {
  const after = new Map(before);
  for (const { name, configOperation: operation, value } of changes) {
    if (operation === DELETE) after.delete(name);
    else if (operation === SET) after.set(name, value ?? "");
    else {
      if (operation !== APPEND && operation !== SUBTRACT)
        refuse("INVALID_REQUEST", `There is no operation ${operation}.`);
      const [definition] = definitionsOf(type).get(name) ?? [];
      if (definition?.type !== LIST_TYPE) refuse("INVALID_CONFIG", `${name} is not a list.`);
      const [items, given] = [itemsOf(before.get(name) ?? definition.default), itemsOf(value ?? "")];
      after.set(
        name,
        (operation === APPEND ? [...items, ...given] : items.filter((item) => !given.includes(item))).join(),
      );
    }
  }
  return after;
}

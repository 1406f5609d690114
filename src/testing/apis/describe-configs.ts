import { DescribeConfigs } from "../../protocol/apis/describe-configs.ts";
import { BROKER, definitionsOf, type Resource, TOPIC } from "../model/configs/configs.ts";
import { isStatic } from "../model/configs/definitions.ts";
import { checkTopicName } from "../model/topics.ts";
import { resourceOf, subjectOf, topicsOf } from "./config-resources.ts";
import { type Call, handle } from "./handler.ts";

export const describeConfigs = handle(DescribeConfigs, {
  topicsOf,
  answer: ({ resources, includeSynonyms }, call) => ({
    results: resources.map(({ configurationKeys, ...named }) => {
      const describe = () => {
        const resource = resourceOf(named, call);
        const names = namesOf(resource, call).filter(
          (name) => !configurationKeys?.length || configurationKeys.includes(name),
        );
        return { configs: names.map((name) => describeOne(resource, name, includeSynonyms, call)) };
      };
      return { ...named, ...call.attempt(describe, subjectOf(named)) };
    }),
  }),
});

function namesOf(resource: Resource, { model }: Call): string[] {
  if (resource.type === TOPIC) {
    checkTopicName(resource.name);
    model.topics.get(resource);
  }
  // The defaults of all brokers list only what has been set.
  const known = resource.name === "" ? [] : definitionsOf(resource.type).keys();
  return [...new Set([...known, ...model.configs.overridesOf(resource).keys()])];
}

function describeOne(resource: Resource, name: string, includeSynonyms: boolean, { model, brokerId }: Call) {
  const [definition] = definitionsOf(resource.type).get(name) ?? [];
  // A config that the broker does not know may be a plugin's secret.
  const synonyms = model.configs
    .synonyms(resource, name, resource.name === "" ? -1 : brokerId)
    .map((synonym) => (definition ? synonym : { ...synonym, value: null }));
  return {
    name,
    value: synonyms[0]?.value,
    configSource: synonyms[0]?.source,
    configType: definition?.type,
    readOnly: resource.type === BROKER && isStatic(name),
    isSensitive: !definition,
    synonyms: includeSynonyms ? synonyms : [],
    documentation: null,
  };
}

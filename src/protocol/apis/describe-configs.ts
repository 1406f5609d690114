import { defineApi } from "../api.ts";
import { structs } from "../struct.ts";
import { array, bool, int8, int16, int32, string } from "../types.ts";

/** Reads the configs of topics, brokers and other resources. Null `configurationKeys` ask for all of them. */
export const DescribeConfigs = defineApi({
  name: "DescribeConfigs",
  key: 32,
  versions: [1, 4],
  oldestVersion: 0,
  flexibleSince: 4,
  clientThrottlesSince: 2,
  request: () => ({
    resources: structs({
      resourceType: int8,
      resourceName: string,
      configurationKeys: array(string).nullable(),
    }),
    includeSynonyms: bool.since(1),
    includeDocumentation: bool.since(3),
  }),
  response: () => ({
    throttleTimeMs: int32,
    results: structs({
      errorCode: int16,
      errorMessage: string.nullable(),
      resourceType: int8,
      resourceName: string,
      configs: structs({
        name: string,
        value: string.nullable(),
        readOnly: bool,
        isDefault: bool.removedAfter(0),
        configSource: int8.since(1).default(-1).ignorable(),
        isSensitive: bool,
        synonyms: structs({
          name: string,
          value: string.nullable(),
          source: int8,
        })
          .since(1)
          .ignorable(),
        configType: int8.since(3).ignorable(),
        documentation: string.since(3).nullable().ignorable(),
      }),
    }),
  }),
});

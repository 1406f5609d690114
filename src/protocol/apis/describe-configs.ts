import { defineApi } from "../api.ts";
import { structs } from "../struct.ts";
import { array, bool, int8, int16, int32, string } from "../types.ts";

/** Reads the configs of topics, brokers and other resources. Null `configurationKeys` ask for all of them. */
export const DescribeConfigs = defineApi({
  name: "DescribeConfigs",
  key: 32,
  versions: [1, 4],
  flexibleSince: 4,
  clientThrottlesSince: 2,
  request: {
    resources: structs({
      resourceType: int8,
      resourceName: string,
      configurationKeys: array(string).nullable(),
    }),
    includeSynonyms: bool,
    includeDocumentation: bool.since(3),
  },
  response: {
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
        configSource: int8.default(-1),
        isSensitive: bool,
        synonyms: structs({
          name: string,
          value: string.nullable(),
          source: int8,
        }),
        configType: int8.since(3).ignorable(),
        documentation: string.since(3).nullable().ignorable(),
      }),
    }),
  },
});

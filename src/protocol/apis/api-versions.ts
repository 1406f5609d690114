import { defineApi } from "../api.ts";
import { structs } from "../struct.ts";
import { bool, int16, int32, int64, string } from "../types.ts";

/**
 * Asks which API versions a broker supports. If it lacks this request's version, it responds UNSUPPORTED_VERSION in
 * version 0.
 */
export const ApiVersions = defineApi({
  name: "ApiVersions",
  key: 18,
  versions: [0, 5],
  flexibleSince: 3,
  clientThrottlesSince: 2,
  request: () => ({
    clientSoftwareName: string.since(3).ignorable(),
    clientSoftwareVersion: string.since(3).ignorable(),
    clusterId: string.since(5).nullable().default(null).ignorable(),
    nodeId: int32.since(5).default(-1).ignorable(),
  }),
  response: () => ({
    errorCode: int16,
    apiKeys: structs({
      apiKey: int16,
      minVersion: int16,
      maxVersion: int16,
    }),
    throttleTimeMs: int32.since(1).ignorable(),
    supportedFeatures: structs({
      name: string,
      minVersion: int16,
      maxVersion: int16,
    })
      .since(3)
      .tagged(0)
      .ignorable(),
    finalizedFeaturesEpoch: int64.since(3).default(-1n).tagged(1).ignorable(),
    finalizedFeatures: structs({
      name: string,
      maxVersionLevel: int16,
      minVersionLevel: int16,
    })
      .since(3)
      .tagged(2)
      .ignorable(),
    zkMigrationReady: bool.since(3).tagged(3).ignorable(),
  }),
});

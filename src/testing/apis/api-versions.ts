import { ApiVersions } from "../../protocol/apis/api-versions.ts";
import { Produce } from "../../protocol/apis/produce.ts";
import { refuse } from "../model/refusal.ts";
import { type Handler, handle } from "./handler.ts";

const SOFTWARE_NAME = /^[a-z\d](?:[a-z\d.-]*[a-z\d])?$/i;
/** Kafka 4.4's `metadata.version`. */
const METADATA_VERSION = 33;

export function apiVersions(others: readonly Handler[]): Handler {
  const apiKeys = [ApiVersions, ...others.map(({ api }) => api)]
    // Like Kafka, offer Produce from version 0: without that, librdkafka does not compress.
    .map(({ key, minVersion, maxVersion }) => ({
      apiKey: key,
      minVersion: key === Produce.key ? 0 : minVersion,
      maxVersion,
    }))
    .sort((a, b) => a.apiKey - b.apiKey);
  return handle(ApiVersions, {
    answer: ({ clientSoftwareName, clientSoftwareVersion, clusterId, nodeId }, { model, brokerId, version, attempt }) =>
      attempt(() => {
        if (version >= 3 && ![clientSoftwareName, clientSoftwareVersion].every((text) => SOFTWARE_NAME.test(text)))
          refuse("INVALID_REQUEST");
        // KIP-1242: a client may say which broker it meant to reach.
        if ((clusterId === null) !== (nodeId === -1)) refuse("INVALID_REQUEST");
        if (clusterId !== null && (clusterId !== model.clusterId || nodeId !== brokerId))
          refuse("REBOOTSTRAP_REQUIRED");
        const features = [
          { name: "group.version", minVersion: 0, maxVersion: 1 },
          { name: "metadata.version", minVersion: 7, maxVersion: METADATA_VERSION },
          { name: "share.version", minVersion: 0, maxVersion: 1 },
          { name: "transaction.version", minVersion: 0, maxVersion: model.transactionVersion },
        ];
        return {
          apiKeys,
          // Clients of version 3 cannot read a minimum of 0.
          supportedFeatures: features.filter(({ minVersion }) => version > 3 || minVersion > 0),
          finalizedFeaturesEpoch: 1n,
          finalizedFeatures: features.map(({ name, maxVersion: level }) => ({
            name,
            minVersionLevel: level,
            maxVersionLevel: level,
          })),
        };
      }),
  });
}

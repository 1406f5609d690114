import { checkArray } from "../cluster/arguments.ts";
import type { CallOptions, IfWanted } from "../cluster/calls.ts";
import type { Cluster } from "../cluster/cluster.ts";
import { indexAnswers } from "../cluster/each.ts";
import { askBrokers } from "../cluster/routing/brokers.ts";
import { askController } from "../cluster/routing/controller.ts";
import { INT16_MAX } from "../common/config/settings.ts";
import { checkFields } from "../common/fields.ts";
import { withJson } from "../common/json.ts";
import type { Node } from "../network/node.ts";
import type { RequestFuture } from "../network/request-future.ts";
import { CLIENT_SOFTWARE } from "../network/versions.ts";
import { ApiVersions } from "../protocol/apis/api-versions.ts";
import { UpdateFeatures } from "../protocol/apis/update-features.ts";
import { checkBoolean, checkBrokerId, checkDistinct, checkInteger, checkNonEmpty } from "./arguments.ts";
import { Enumeration } from "./enumeration.ts";
import { type ChangeOptions, changeMetadata } from "./metadata-change.ts";
import { throwIfError } from "./response-errors.ts";

export interface FeatureMetadata {
  /** The levels that the cluster runs at. A feature at level 0 is off, and left out. */
  readonly finalizedFeatures: Record<string, { readonly minVersionLevel: number; readonly maxVersionLevel: number }>;
  readonly finalizedFeaturesEpoch: bigint | null;
  /** The levels that the broker which answered could run at. */
  readonly supportedFeatures: Record<string, { readonly minVersion: number; readonly maxVersion: number }>;
}

export interface DescribeFeaturesOptions extends CallOptions {
  /** The broker to ask. By default, any. */
  nodeId?: number;
}

export interface FeatureUpdate {
  /** Such as "metadata.version". */
  readonly feature: string;
  /** The new level. 0 turns the feature off, which is a downgrade. */
  readonly maxVersionLevel: number;
  /** "unsafe-downgrade" allows the loss of metadata. @default "upgrade" */
  readonly upgradeType?: keyof typeof UPGRADE_CODES;
}

const UPGRADE_CODES = { upgrade: 1, "safe-downgrade": 2, "unsafe-downgrade": 3 };
const UPGRADE_TYPES = new Enumeration("upgradeType", UPGRADE_CODES);

export function describeFeatures(cluster: Cluster, options: DescribeFeaturesOptions): RequestFuture<FeatureMetadata> {
  const nodeId = options.nodeId === undefined ? undefined : checkBrokerId(options.nodeId, "nodeId");
  const attempt = () => {
    const [described] = askBrokers(
      cluster,
      "its features",
      [nodeId],
      (id) => id,
      (node) => [describeAt(cluster, node)],
    );
    return described as RequestFuture<FeatureMetadata>;
  };
  return cluster.calls.run({ ...options, what: "Describing features", attempt });
}

function describeAt({ network }: Cluster, node: Node): RequestFuture<FeatureMetadata> {
  return network.send(node, ApiVersions, CLIENT_SOFTWARE).compose((response) => {
    throwIfError(response, { what: ApiVersions.name, node });
    const { finalizedFeatures, finalizedFeaturesEpoch, supportedFeatures } = response;
    return withJson({
      finalizedFeatures: Object.fromEntries(finalizedFeatures.map(({ name, ...levels }) => [name, levels])),
      finalizedFeaturesEpoch: finalizedFeaturesEpoch < 0n ? null : finalizedFeaturesEpoch,
      supportedFeatures: Object.fromEntries(supportedFeatures.map(({ name, ...versions }) => [name, versions])),
    });
  });
}

export function updateFeatures(
  cluster: Cluster,
  updates: readonly FeatureUpdate[],
  options: ChangeOptions,
): Promise<{ feature: string }[]> {
  const validateOnly = checkBoolean(options.validateOnly, "validateOnly");
  const items = checkArray(updates, "{ feature, maxVersionLevel }").map(checkUpdate);
  const timeoutMs = cluster.context.settings["request.timeout.ms"];
  const attempt = (pending: typeof items, ifWanted: IfWanted) => {
    const body = (version: number) => {
      const featureUpdates = pending.map(({ upgradeType, ...update }) => ({
        ...update,
        ...(version === 0
          ? { allowDowngrade: upgradeType !== "upgrade" }
          : { upgradeType: UPGRADE_CODES[upgradeType] }),
      }));
      return ifWanted({ featureUpdates, timeoutMs, validateOnly });
    };
    const sent = cluster.metadata.load([]).compose(() => askController(cluster, UpdateFeatures, body));
    return pending.map(({ feature }) =>
      sent.compose(({ response, operation }) => {
        throwIfError(response, operation);
        // From Kafka 4.0 on the updates succeed or fail together, and there are no results.
        if (response.results.length === 0) return { feature };
        const answer = indexAnswers(response.results, (each) => each.feature, operation)(feature);
        throwIfError(answer, { ...operation, what: `${operation.what} for "${feature}"` });
        return { feature };
      }),
    );
  };
  return changeMetadata(cluster, {
    ...options,
    what: "Updating features",
    items: checkDistinct(items, ({ feature }) => `feature "${feature}"`),
    attempt,
    isVisibleOn: (broker, applied) =>
      describeAt(cluster, broker).compose(({ finalizedFeatures }) =>
        applied.every(({ item }) => (finalizedFeatures[item.feature]?.maxVersionLevel ?? 0) === item.maxVersionLevel),
      ),
  });
}

function checkUpdate(given: FeatureUpdate): Required<FeatureUpdate> {
  checkFields(given, ["feature", "maxVersionLevel", "upgradeType"], "An update of a feature");
  return {
    feature: checkNonEmpty(given.feature, "feature"),
    maxVersionLevel: checkInteger(given.maxVersionLevel, "maxVersionLevel", 0, INT16_MAX),
    upgradeType: UPGRADE_TYPES.check(given.upgradeType ?? "upgrade"),
  };
}

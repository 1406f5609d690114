import { checkArray } from "../cluster/arguments.ts";
import type { CallOptions } from "../cluster/calls.ts";
import type { Cluster } from "../cluster/cluster.ts";
import type { Node } from "../network/node.ts";
import type { RequestFuture } from "../network/request-future.ts";
import { ListConfigResources } from "../protocol/apis/list-config-resources.ts";
import { type ConfigResource, RESOURCE_TYPES } from "./configs.ts";
import { throwIfError } from "./response-errors.ts";

export interface ListConfigResourcesOptions extends CallOptions {
  /** Only resources of these types. */
  types?: readonly ConfigResource["type"][];
}

export function listConfigResources(
  { calls, network }: Cluster,
  options: ListConfigResourcesOptions,
): RequestFuture<ConfigResource[]> {
  const given = checkArray(options.types ?? [], "types").map((type) => RESOURCE_TYPES.check(type));
  // Naming them all keeps the request from version 0, which would list only client metrics and give no error.
  const types = given.length > 0 ? given : RESOURCE_TYPES.names;
  const onlyClientMetrics = types.every((type) => type === "client-metrics");
  const body = (version: number) => ({
    resourceTypes: version === 0 && onlyClientMetrics ? [] : types.map((type) => RESOURCE_TYPES.code(type)),
  });
  const send = (node: Node) =>
    network.send(node, ListConfigResources, body).compose((response) => {
      throwIfError(response, { what: ListConfigResources.name, node });
      return response.configResources
        .sort((a, b) => a.resourceType - b.resourceType || (a.resourceName < b.resourceName ? -1 : 1))
        .flatMap(({ resourceType, resourceName: name }) => {
          const type = RESOURCE_TYPES.nameOf(resourceType);
          return type === "unknown" ? [] : [{ type, name }];
        });
    });
  const attempt = () => network.askAnyBroker(ListConfigResources, send);
  return calls.run({ ...options, what: "Listing config resources", attempt });
}

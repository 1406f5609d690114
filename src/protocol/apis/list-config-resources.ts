import { defineApi } from "../api.ts";
import { structs } from "../struct.ts";
import { array, int8, int16, int32, string } from "../types.ts";

/** Lists the resources that can have configs. Version 0 lists only subscriptions to client metrics (type 16). */
export const ListConfigResources = defineApi({
  name: "ListConfigResources",
  key: 74,
  versions: [0, 1],
  flexibleSince: 0,
  clientThrottlesSince: 0,
  request: () => ({
    resourceTypes: array(int8).since(1),
  }),
  response: () => ({
    throttleTimeMs: int32,
    errorCode: int16,
    configResources: structs({
      resourceName: string,
      resourceType: int8.since(1).default(16).ignorable(),
    }),
  }),
});

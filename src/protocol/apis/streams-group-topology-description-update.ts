import { defineApi } from "../api.ts";
import { struct } from "../struct.ts";
import { int16, int32, string } from "../types.ts";
import { topologyDescription } from "./streams-structs.ts";

/** A member of a streams group sends the nodes of its topology, when a heartbeat's response asks for them. */
export const StreamsGroupTopologyDescriptionUpdate = defineApi({
  name: "StreamsGroupTopologyDescriptionUpdate",
  key: 93,
  versions: [0, 0],
  flexibleSince: 0,
  clientThrottlesSince: 0,
  request: () => ({
    groupId: string,
    memberId: string,
    topologyEpoch: int32,
    topologyDescription: struct(topologyDescription),
  }),
  response: () => ({
    throttleTimeMs: int32,
    errorCode: int16,
    errorMessage: string.nullable().default(null),
  }),
});

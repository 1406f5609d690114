import { defineApi } from "../api.ts";
import { structs } from "../struct.ts";
import { int16, int32, string, uuid } from "../types.ts";

/** Deletes what a share group that has no members knows of whole topics. */
export const DeleteShareGroupOffsets = defineApi({
  name: "DeleteShareGroupOffsets",
  key: 92,
  versions: [0, 0],
  flexibleSince: 0,
  clientThrottlesSince: 0,
  request: () => ({
    groupId: string,
    topics: structs({
      topicName: string,
    }),
  }),
  response: () => ({
    throttleTimeMs: int32,
    errorCode: int16,
    errorMessage: string.nullable().default(null),
    responses: structs({
      topicName: string,
      topicId: uuid,
      errorCode: int16,
      errorMessage: string.nullable().default(null),
    }),
  }),
});

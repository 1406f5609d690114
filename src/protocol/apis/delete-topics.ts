import { defineApi } from "../api.ts";
import { structs } from "../struct.ts";
import { array, int16, int32, string, uuid } from "../types.ts";

/** Deletes topics. Version 6 reads only `topics`, each by name or by id; the earlier ones only `topicNames`. */
export const DeleteTopics = defineApi({
  name: "DeleteTopics",
  key: 20,
  versions: [1, 6],
  oldestVersion: 0,
  flexibleSince: 4,
  clientThrottlesSince: 2,
  request: () => ({
    topics: structs({
      name: string.nullable().default(null),
      topicId: uuid,
    }).since(6),
    topicNames: array(string).until(5).ignorable(),
    timeoutMs: int32,
  }),
  response: () => ({
    throttleTimeMs: int32.since(1).ignorable(),
    responses: structs({
      name: string.nullable(6),
      topicId: uuid.since(6).ignorable(),
      errorCode: int16,
      errorMessage: string.since(5).nullable().default(null).ignorable(),
    }),
  }),
});

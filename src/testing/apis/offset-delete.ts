import { OffsetDelete } from "../../protocol/apis/offset-delete.ts";
import { refuse } from "../model/refusal.ts";
import { checkNamedGroup, handle, outcomeOf } from "./handler.ts";

export const offsetDelete = handle(OffsetDelete, {
  groupsOf: ({ groupId }) => [groupId],
  answer: ({ groupId, topics }, call) =>
    call.attempt(() => {
      checkNamedGroup(call, groupId);
      const { membership, offsets } = call.model.groups.get(groupId);
      if (membership.type === "share") refuse("GROUP_ID_NOT_FOUND");
      if (membership.state !== "Empty" && membership.protocolType !== "consumer") refuse("NON_EMPTY_GROUP");
      const { subscribedTopics } = membership;
      const remove = (name: string, index: number) => {
        const partition = call.model.topics.partition({ name }, index);
        if (subscribedTopics?.includes(name) ?? true) refuse("GROUP_SUBSCRIBED_TO_TOPIC");
        offsets.delete(partition);
      };
      return {
        topics: topics.map(({ name, partitions }) => ({
          name,
          partitions: partitions.map(({ partitionIndex }) => ({
            partitionIndex,
            ...outcomeOf(() => remove(name, partitionIndex)),
          })),
        })),
      };
    }),
});

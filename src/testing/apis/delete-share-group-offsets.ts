import { DeleteShareGroupOffsets } from "../../protocol/apis/delete-share-group-offsets.ts";
import { refuse } from "../model/refusal.ts";
import { checkNamedGroup, handle, outcomeOf } from "./handler.ts";

export const deleteShareGroupOffsets = handle(DeleteShareGroupOffsets, {
  groupsOf: ({ groupId }) => [groupId],
  answer: ({ groupId, topics }, call) =>
    call.attempt(() => {
      checkNamedGroup(call, groupId);
      const group = call.model.groups.share(groupId);
      group.checkEmpty();
      const forget = (name: string) => {
        const { id, partitions } = call.model.topics.get({ name });
        if (!partitions.some((partition) => group.partitions.has(partition)))
          refuse("UNKNOWN_TOPIC_OR_PARTITION", "The group has no offsets in this topic.");
        for (const partition of partitions) group.forget(partition);
        return { topicId: id };
      };
      return { responses: topics.map(({ topicName }) => ({ topicName, ...outcomeOf(() => forget(topicName)) })) };
    }),
});

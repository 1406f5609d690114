import { AlterShareGroupOffsets } from "../../protocol/apis/alter-share-group-offsets.ts";
import { checkNamedGroup, handle, outcomeOf } from "./handler.ts";

export const alterShareGroupOffsets = handle(AlterShareGroupOffsets, {
  groupsOf: ({ groupId }) => [groupId],
  answer: ({ groupId, topics }, call) =>
    call.attempt(() => {
      const { model } = call;
      checkNamedGroup(call, groupId);
      const group = model.groups.shareToJoin(groupId);
      group.checkEmpty();
      const responses = topics.map(({ topicName: name, partitions }) => ({
        topicName: name,
        topicId: model.topics.find({ name })?.id,
        partitions: partitions.map(({ partitionIndex, startOffset }) => {
          const offset = startOffset < 0n ? undefined : Number(startOffset);
          const start = () => group.start(model.topics.partition({ name }, partitionIndex), offset);
          return { partitionIndex, ...outcomeOf(start) };
        }),
      }));
      return { responses };
    }),
});

import { OffsetCommit } from "../../protocol/apis/offset-commit.ts";
import { commitOffsets } from "./commit-offsets.ts";
import { checkGroupCoordinator, handle } from "./handler.ts";

export const offsetCommit = handle(OffsetCommit, {
  topicsOf: ({ topics }) => topics,
  groupsOf: ({ groupId }) => [groupId],
  answer: (request, call) =>
    commitOffsets(request, call, (partitions) => {
      checkGroupCoordinator(call, request.groupId);
      const commit = { ...request, partitions, isTransactional: false, knowsMemberEpochs: call.version >= 9 };
      call.model.groups.checkCommit(request.groupId, commit);
    }),
});

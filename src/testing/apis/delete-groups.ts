import { DeleteGroups } from "../../protocol/apis/delete-groups.ts";
import { checkGroupCoordinator, handle } from "./handler.ts";

export const deleteGroups = handle(DeleteGroups, {
  groupsOf: ({ groupsNames }) => groupsNames,
  answer: ({ groupsNames }, call) => ({
    results: [...new Set(groupsNames)].map((groupId) => {
      const remove = () => {
        checkGroupCoordinator(call, groupId);
        call.model.groups.delete(groupId);
      };
      return { groupId, ...call.attempt(remove, { groupId }) };
    }),
  }),
});

import { ListGroups } from "../../protocol/apis/list-groups.ts";
import { handle } from "./handler.ts";

function passes(filter: readonly string[], value: string): boolean {
  return filter.length === 0 || filter.some((each) => each.trim().toLowerCase() === value.toLowerCase());
}

export const listGroups = handle(ListGroups, {
  answer: ({ statesFilter, typesFilter }, { model, brokerId, attempt }) =>
    attempt(() => ({
      groups: model.groups.all
        .filter(({ coordinatorId }) => coordinatorId === brokerId)
        .map(({ id, membership: { protocolType, state, type } }) => ({
          groupId: id,
          protocolType,
          groupState: state,
          groupType: type,
        }))
        .filter(({ groupState, groupType }) => passes(statesFilter, groupState) && passes(typesFilter, groupType)),
    })),
});

import { AddOffsetsToTxn } from "../../protocol/apis/add-offsets-to-txn.ts";
import { handle } from "./handler.ts";
import { onCoordinator } from "./transaction-call.ts";

export const addOffsetsToTxn = handle(AddOffsetsToTxn, {
  groupsOf: ({ groupId }) => [groupId],
  answer(request, call) {
    const { transactions, groups } = call.model;
    const add = () => transactions.add(request, [groups.partitionOf(request.groupId)]);
    return call.attempt(() => onCoordinator(call, request.transactionalId, add));
  },
});

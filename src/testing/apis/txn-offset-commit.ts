import { TxnOffsetCommit } from "../../protocol/apis/txn-offset-commit.ts";
import type { Partition } from "../model/partition.ts";
import { renaming } from "../model/refusal.ts";
import { commitOffsets } from "./commit-offsets.ts";
import { checkNamedGroup, handle } from "./handler.ts";

const ABORTABLE_SINCE = 4;
const TRANSACTIONS_2_SINCE = 5;

export const txnOffsetCommit = handle(TxnOffsetCommit, {
  topicsOf: ({ topics }) => topics,
  groupsOf: ({ groupId }) => [groupId],
  answer(request, call) {
    const { model, version } = call;
    const { groupId } = request;
    const check = (partitions: Partition[]) => {
      checkNamedGroup(call, groupId);
      renaming(
        {
          PRODUCER_FENCED: "INVALID_PRODUCER_EPOCH",
          TRANSACTION_ABORTABLE: version < ABORTABLE_SINCE && "INVALID_TXN_STATE",
        },
        () => model.transactions.admit(request, model.groups.partitionOf(groupId), version >= TRANSACTIONS_2_SINCE),
      );
      model.groups.checkCommit(groupId, {
        ...request,
        partitions,
        isTransactional: true,
        knowsMemberEpochs: version >= 6,
      });
    };
    return commitOffsets(request, call, check, request.producerId);
  },
});

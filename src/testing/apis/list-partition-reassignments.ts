import { ListPartitionReassignments } from "../../protocol/apis/list-partition-reassignments.ts";
import { handle } from "./handler.ts";

/** Replicas never move. kafka-topics asks before it describes a topic. */
export const listPartitionReassignments = handle(ListPartitionReassignments, {
  answer: (_, call) => call.attempt(() => ({ topics: [] })),
});

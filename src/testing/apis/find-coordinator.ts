import { OFFSETS_TOPIC } from "../../cluster/offsets-topic.ts";
import { FindCoordinator } from "../../protocol/apis/find-coordinator.ts";
import { TRANSACTIONS_TOPIC } from "../model/model.ts";
import { NO_LEADER } from "../model/partition.ts";
import { refuse, renaming } from "../model/refusal.ts";
import { handle } from "./handler.ts";

const TOPICS_BY_KEY_TYPE = [OFFSETS_TOPIC, TRANSACTIONS_TOPIC] as const;

export const findCoordinator = handle(FindCoordinator, {
  groupsOf: ({ key, keyType, coordinatorKeys }) => (keyType === 0 ? [key, ...coordinatorKeys] : []),
  answer({ key, keyType, coordinatorKeys }, { model, version, attempt, nodeOf }) {
    const find = (key: string) => {
      const topic = TOPICS_BY_KEY_TYPE[keyType] ?? refuse("INVALID_REQUEST");
      const { leaderId } = renaming({ INVALID_REPLICATION_FACTOR: "COORDINATOR_NOT_AVAILABLE" }, () =>
        model.topics.coordinatorPartition(topic, key),
      );
      return leaderId === NO_LEADER ? refuse("COORDINATOR_NOT_AVAILABLE") : nodeOf(leaderId);
    };
    const answerFor = (key: string) => ({ key, nodeId: -1, port: -1, ...attempt(() => find(key), { groupId: key }) });
    return version >= 4 ? { coordinators: coordinatorKeys.map(answerFor) } : answerFor(key);
  },
});

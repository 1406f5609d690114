import { type ClassicGroupDescription, describeClassicGroups } from "../../admin/classic-groups.ts";
import { deleteConsumerGroups, listGroups } from "../../admin/groups.ts";
import type { Cluster } from "../../cluster/cluster.ts";
import { hasCode } from "../../common/errors.ts";
import { KafkaJSDeleteGroupsError } from "../errors.ts";
import { refusedItems } from "../translate-error.ts";
import { demand, isString } from "./checks.ts";
import type { Session } from "./session.ts";
import type { Admin, ConsumerGroupState, GroupDescription } from "./types.ts";

export function groupOperations({ call }: Session): Pick<Admin, "listGroups" | "describeGroups" | "deleteGroups"> {
  return {
    async listGroups() {
      const groups = await call((cluster) => listGroups(cluster, {}));
      return { groups: groups.map(({ groupId, protocol }) => ({ groupId, protocolType: protocol })) };
    },

    async describeGroups(groupIds) {
      checkGroupIds(groupIds);
      return { groups: await call((cluster) => describeGroups(cluster, groupIds)) };
    },

    async deleteGroups(groupIds) {
      checkGroupIds(groupIds);
      const distinct = [...new Set(groupIds)];
      await call((cluster) =>
        deleteConsumerGroups(cluster, distinct, {}).catch((error) => {
          throw new KafkaJSDeleteGroupsError(
            "Error in DeleteGroups",
            refusedItems(error, distinct).map(({ item, error }) => ({ groupId: item, errorCode: error.code, error })),
          );
        }),
      );
      return distinct.map((groupId) => ({ groupId, errorCode: 0 }));
    },
  };
}

function checkGroupIds(groupIds: string[]): void {
  demand(Array.isArray(groupIds), `Invalid groupIds array ${groupIds}`);
  demand(groupIds.every(isString), "Invalid groupId name: each must be a string");
}

/** A group that does not exist, or is not a classic group, is "Dead". Its errors are ours. */
export async function describeGroups(cluster: Cluster, groupIds: string[]): Promise<GroupDescription[]> {
  const described = await describeClassicGroups(cluster, groupIds, {}).catch((error) => {
    if (!error.results) throw error;
    return (error.results as PromiseSettledResult<ClassicGroupDescription>[]).map((result) => {
      if (result.status === "fulfilled") return result.value;
      if (!hasCode(result.reason, "GROUP_ID_NOT_FOUND")) throw result.reason;
      return undefined;
    });
  });
  return described.map((group, at) => ({
    errorCode: 0,
    groupId: groupIds[at] as string,
    state: (group?.state ?? "Dead") as ConsumerGroupState,
    protocolType: group?.protocol ?? "",
    protocol: group?.protocolData ?? "",
    members: (group?.members ?? []).map(({ memberId, clientId, host, memberMetadata, memberAssignment }) => ({
      memberId,
      clientId,
      clientHost: host,
      memberMetadata: Buffer.from(memberMetadata),
      memberAssignment: Buffer.from(memberAssignment),
    })),
  }));
}

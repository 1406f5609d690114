import type { ShareGroupDescription } from "../../index.ts";
import type { GroupKind } from "../groups/kind.ts";

export const SHARE_GROUPS: GroupKind<ShareGroupDescription> = {
  name: "share",
  list: (admin) => admin.listGroups({ types: ["share"] }),
  describe: (admin, groupIds) => admin.describeShareGroups(groupIds),
  delete: (admin, groupIds) => admin.deleteShareGroups(groupIds),
  offsets: async (admin, groupId) =>
    (await admin.listShareGroupOffsets(groupId)).map((each) => ({ ...each, offset: each.startOffset })),
  alterOffsets: (admin, groupId, offsets) =>
    admin.alterShareGroupOffsets(
      groupId,
      offsets.map(({ topic, partition, offset }) => ({ topic, partition, startOffset: offset })),
    ),
};

import type { AdminClient, ConsumerGroupDescription, GroupState, TopicPartition } from "../../index.ts";

type Offsets<Offset> = (TopicPartition & { readonly offset: Offset })[];

/** The calls in which `groups` and `share-groups` differ. They share the code that chooses, deletes and resets groups. */
export interface GroupKind<Description = { readonly groupId: string; readonly state: GroupState }> {
  readonly name: "consumer" | "share";
  list(admin: AdminClient): Promise<{ groupId: string }[]>;
  describe(admin: AdminClient, groupIds: string[]): Promise<Description[]>;
  delete(admin: AdminClient, groupIds: string[]): Promise<unknown[]>;
  offsets(admin: AdminClient, groupId: string): Promise<Offsets<bigint | null>>;
  alterOffsets(admin: AdminClient, groupId: string, offsets: Offsets<bigint>): Promise<unknown[]>;
}

export const CONSUMER_GROUPS: GroupKind<ConsumerGroupDescription> = {
  name: "consumer",
  list: (admin) => admin.listConsumerGroups(),
  describe: (admin, groupIds) => admin.describeConsumerGroups(groupIds),
  delete: (admin, groupIds) => admin.deleteConsumerGroups(groupIds),
  offsets: (admin, groupId) => admin.listConsumerGroupOffsets(groupId),
  alterOffsets: (admin, groupId, offsets) => admin.alterConsumerGroupOffsets(groupId, offsets),
};

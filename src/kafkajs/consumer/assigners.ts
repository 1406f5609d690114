import { Buffer } from "node:buffer";
import type { Logger } from "../logger.ts";
import { AssignerProtocol, type Assignment } from "./assigner-protocol.ts";
import type { Cluster } from "./cluster-view.ts";

export interface GroupMember {
  memberId: string;
  memberMetadata: Buffer;
}

export interface GroupMemberAssignment {
  memberId: string;
  memberAssignment: Buffer;
}

export interface GroupState {
  name: string;
  metadata: Buffer;
}

export interface Assigner {
  name: string;
  version: number;
  /** Runs in the group's leader. `topics` are the leader's own. */
  assign(group: { members: GroupMember[]; topics: string[] }): Promise<GroupMemberAssignment[]>;
  /** What this member tells the leader. */
  protocol(subscription: { topics: string[] }): GroupState;
}

export type PartitionAssigner = (config: { cluster: Cluster; groupId: string; logger: Logger }) => Assigner;

const { MemberMetadata, MemberAssignment } = AssignerProtocol;
const userData = Buffer.of();

export const PartitionAssigners: { roundRobin: PartitionAssigner } = {
  /**
   * It deals in kafkajs's order, so that a new leader moves nothing. But kafkajs also deals to members that do not
   * subscribe to the topic, which leaves those partitions unread.
   */
  roundRobin: ({ cluster }) => ({
    name: "RoundRobinAssigner",
    version: 0,
    protocol({ topics }) {
      return { name: this.name, metadata: MemberMetadata.encode({ version: this.version, topics, userData }) };
    },
    async assign({ members, topics }) {
      const hands = members
        .toSorted((a, b) => (a.memberId < b.memberId ? -1 : 1))
        .map(({ memberId, memberMetadata }) => ({
          memberId,
          // An assigner that wraps this one may pass members with only their ids.
          wants: new Set((memberMetadata && MemberMetadata.decode(memberMetadata)?.topics) ?? topics),
          assignment: Object.create(null) as Assignment,
        }));
      const inTurn = [...hands];
      for (const topic of new Set([...topics, ...hands.flatMap(({ wants }) => [...wants])])) {
        for (const { partitionId } of cluster.findTopicPartitionMetadata(topic)) {
          const at = inTurn.findIndex(({ wants }) => wants.has(topic));
          const hand = inTurn[at];
          if (!hand) break;
          hand.assignment[topic] ??= [];
          hand.assignment[topic].push(partitionId);
          inTurn.push(...inTurn.splice(at, 1));
        }
      }
      return hands
        .filter(({ assignment }) => Object.keys(assignment).length > 0)
        .map(({ memberId, assignment }) => ({
          memberId,
          memberAssignment: MemberAssignment.encode({ version: this.version, assignment, userData }),
        }));
    },
  }),
};

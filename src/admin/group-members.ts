import { checkArray, invalidArgument } from "../cluster/arguments.ts";
import type { CallOptions, IfWanted } from "../cluster/calls.ts";
import type { Cluster } from "../cluster/cluster.ts";
import { indexAnswers } from "../cluster/each.ts";
import { Coordinator } from "../cluster/routing/coordinator.ts";
import { checkFields } from "../common/fields.ts";
import { allResults } from "../common/results.ts";
import { LeaveGroup } from "../protocol/apis/leave-group.ts";
import { errorCodes } from "../protocol/error-codes.ts";
import { checkDistinct, checkGroupId, checkNonEmpty } from "./arguments.ts";
import { describeConsumerGroups, type MemberDescription } from "./group-descriptions.ts";
import { withOneDeadline } from "./metadata-change.ts";
import { LostResponses, throwIfError } from "./response-errors.ts";

/** A static member by its `group.instance.id`, or any member by its id. A `MemberDescription` is accepted. */
export interface MemberToRemove {
  readonly groupInstanceId?: string | null;
  readonly memberId?: string;
}

export interface RemoveMembersOptions extends CallOptions {
  /** For the coordinator's log. */
  reason?: string;
}

type Member = Required<MemberToRemove>;

/** Java truncates the reason to the same length. */
const MAX_REASON_LENGTH = 255;

const OTHER_MEMBER_FIELDS: (keyof MemberDescription)[] = [
  "clientId",
  "host",
  "type",
  "assignment",
  "targetAssignment",
  "memberEpoch",
];

export async function removeMembersFromConsumerGroup(
  cluster: Cluster,
  groupId: string,
  members: readonly MemberToRemove[] | "all",
  options: RemoveMembersOptions,
): Promise<Member[]> {
  checkGroupId(groupId);
  const reason = checkNonEmpty(options.reason ?? "removed by an admin", "The reason").slice(0, MAX_REASON_LENGTH);
  const stepOptions = withOneDeadline(cluster, options);
  const given =
    members === "all"
      ? (await describeConsumerGroups(cluster, [groupId], stepOptions())).flatMap((group) => group.members)
      : checkArray(members, '{ groupInstanceId } or { memberId }, or "all"');
  const items = checkDistinct(given.map(checkMember), describe);

  const coordinator = new Coordinator(cluster, groupId);
  const lost = new LostResponses();
  const attempt = (pending: Member[], ifWanted: IfWanted) => {
    const answers = coordinator.send({
      api: LeaveGroup,
      body() {
        lost.sending(pending.map(describe));
        return ifWanted({ groupId, members: pending.map((member) => ({ ...member, reason })) });
      },
      handle(response, operation) {
        throwIfError(response, operation);
        return { operation, answerFor: indexAnswers(response.members, describe, operation) };
      },
    });
    return pending.map((member) => {
      const name = describe(member);
      const outcome = answers.compose(({ operation, answerFor }) => {
        const answer = answerFor(name);
        if (answer.errorCode === errorCodes.UNKNOWN_MEMBER_ID && lost.has(name)) return member;
        throwIfError(answer, { ...operation, what: `Removing ${name} from group "${groupId}"` });
        return member;
      });
      return lost.watch(name, outcome);
    });
  };
  return allResults(
    cluster.calls.runEach({ ...stepOptions(), what: `Removing members of "${groupId}"`, items, attempt }),
  );
}

function checkMember(given: MemberToRemove): Member {
  checkFields(given, ["groupInstanceId", "memberId"], "A member to remove", OTHER_MEMBER_FIELDS);
  const { memberId = "", groupInstanceId = null } = given;
  const areText = typeof memberId === "string" && (groupInstanceId === null || typeof groupInstanceId === "string");
  if (areText && (memberId || groupInstanceId)) return { memberId, groupInstanceId: groupInstanceId || null };
  throw invalidArgument("A member to remove is { groupInstanceId } or { memberId }, with a string.");
}

function describe({ memberId, groupInstanceId }: Member): string {
  return groupInstanceId ? `instance "${groupInstanceId}"` : `member "${memberId}"`;
}

import { invalidArgument } from "../../cluster/arguments.ts";
import type { GroupMetadata } from "../../cluster/routing/coordinator.ts";
import { checkFields } from "../../common/fields.ts";

const FIELDS = ["groupId", "generationId", "memberId", "groupInstanceId", "autoCommit"];

export function checkGroupMetadata(given: Partial<GroupMetadata> | undefined): GroupMetadata {
  if (typeof given === "object" && given !== null) checkFields(given, FIELDS, "The group metadata");
  const { groupId = "", generationId = -1, memberId = "", groupInstanceId = null } = given ?? {};
  const areStrings = [groupId, memberId, groupInstanceId ?? ""].every((id) => typeof id === "string");
  if (!areStrings || groupId === "" || typeof generationId !== "number" || generationId !== (generationId | 0)) {
    throw invalidArgument("sendOffsetsToTransaction takes the offsets, and then consumer.groupMetadata().");
  }
  if (given?.autoCommit) {
    throw invalidArgument(
      'sendOffsetsToTransaction needs a consumer with "enable.auto.commit" set to false. ' +
        "Auto commit would commit the offsets even if the transaction is aborted, and the records would be skipped.",
    );
  }
  return { groupId, generationId, memberId, groupInstanceId };
}

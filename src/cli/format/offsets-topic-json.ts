// What Kafka 4's formatters print: the fields that the value's version has, and no line end between records.
import { toBase64 } from "../../common/bytes.ts";
import type { ConsumerOffsetsRecord } from "../../protocol/consumer-offsets/decode.ts";
import { ZERO_UUID } from "../../protocol/types.ts";
import type { RecordOf } from "./offsets-topic.ts";

export function offsetCommitJson(record: RecordOf<"OffsetCommit">): string {
  const { value, valueVersion: version } = record;
  return recordJson(
    record,
    value && {
      offset: value.offset,
      ...(version >= 3 && { leaderEpoch: value.leaderEpoch }),
      metadata: value.metadata,
      commitTimestamp: value.commitTimestamp,
      ...(version === 1 && { expireTimestamp: value.expireTimestamp }),
      ...(value.topicId !== ZERO_UUID && { topicId: value.topicId }),
    },
  );
}

export function groupMetadataJson(record: RecordOf<"GroupMetadata">): string {
  const { value, valueVersion: version } = record;
  return recordJson(
    record,
    value && {
      protocolType: value.protocolType,
      generation: value.generation,
      protocol: value.protocol,
      leader: value.leader,
      ...(version >= 2 && { currentStateTimestamp: value.currentStateTimestamp }),
      members: value.members.map((member) => ({
        memberId: member.memberId,
        ...(version >= 3 && { groupInstanceId: member.groupInstanceId }),
        clientId: member.clientId,
        clientHost: member.clientHost,
        ...(version >= 1 && { rebalanceTimeout: member.rebalanceTimeout }),
        sessionTimeout: member.sessionTimeout,
        subscription: toBase64(member.subscription),
        assignment: toBase64(member.assignment),
      })),
    },
  );
}

function recordJson({ typeId, key, valueVersion }: ConsumerOffsetsRecord, data: object | null): string {
  return jackson({ key: { type: typeId, data: key }, value: data && { version: valueVersion, data } });
}

/** Unlike `JSON.stringify`, Jackson writes an int64 as a number, and the digits of an escape in capitals. */
function jackson(value: unknown): string {
  if (typeof value === "string") {
    return JSON.stringify(value).replace(/\\(?:u(....)|.)/g, (whole, digits?: string) =>
      digits ? `\\u${digits.toUpperCase()}` : whole,
    );
  }
  if (value === null || typeof value !== "object") return String(value);
  if (Array.isArray(value)) return `[${value.map(jackson).join(",")}]`;
  const fields = Object.entries(value).map(([name, field]) => `"${name}":${jackson(field)}`);
  return `{${fields.join(",")}}`;
}

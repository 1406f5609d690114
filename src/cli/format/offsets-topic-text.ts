// The output of the formatters in Kafka 3.9, the last version that has them: `toString` of Scala and Java objects.
import { hashCode } from "../../common/hash-code.ts";
import type { RecordOf } from "./offsets-topic.ts";

export function offsetCommitText({ key, value }: RecordOf<"OffsetCommit">): string {
  const text =
    value &&
    instance("OffsetAndMetadata", {
      offset: value.offset,
      leaderEpoch: value.leaderEpoch === -1 ? "Optional.empty" : `Optional[${value.leaderEpoch}]`,
      metadata: value.metadata,
      commitTimestamp: value.commitTimestamp,
      expireTimestamp: option(value.expireTimestamp === -1n ? null : value.expireTimestamp),
    });
  return `[${key.group},${key.topic},${key.partition}]::${text ?? "NULL"}\n`;
}

export function groupMetadataText({ key, value, valueVersion }: RecordOf<"GroupMetadata">): string {
  if (!value) return `${key.group}::NULL\n`;
  const members = value.members.map((member): [string, string] => [
    member.memberId,
    instance("MemberMetadata", {
      memberId: member.memberId,
      groupInstanceId: option(member.groupInstanceId),
      clientId: member.clientId,
      clientHost: member.clientHost,
      sessionTimeoutMs: member.sessionTimeout,
      rebalanceTimeoutMs: valueVersion === 0 ? member.sessionTimeout : member.rebalanceTimeout,
      supportedProtocols: `List(${value.protocol})`,
    }),
  ]);
  const isEmpty = members.length === 0;
  const text = instance("GroupMetadata", {
    groupId: key.group,
    generation: value.generation,
    protocolType: option(isEmpty && value.protocolType === "" ? null : value.protocolType),
    currentState: isEmpty ? "Empty" : "Stable",
    members: hashMap(new Map(members)),
  });
  return `${key.group}::${text}\n`;
}

function instance(className: string, fields: Record<string, string | number | bigint>): string {
  const pairs = Object.entries(fields).map(([name, value]) => `${name}=${value}`);
  return `${className}(${pairs.join(", ")})`;
}

function option(value: string | bigint | null): string {
  return value === null ? "None" : `Some(${value})`;
}

/** Scala 2.13's mutable map lists its entries by bucket, and within a bucket by hash. */
function hashMap(map: ReadonlyMap<string, string>): string {
  let buckets = 16;
  while (map.size >= buckets * 0.75) buckets *= 2;
  const entries = [...map].map(([key, value]) => {
    const code = hashCode(key);
    const hash = code ^ (code >>> 16);
    return { hash, bucket: hash & (buckets - 1), text: `${key} -> ${value}` };
  });
  entries.sort((a, b) => a.bucket - b.bucket || a.hash - b.hash);
  return `HashMap(${entries.map(({ text }) => text).join(", ")})`;
}

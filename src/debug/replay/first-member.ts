import type { Frame } from "../wire/frame.ts";

const MEMBERSHIP = /^(?:JoinGroup|SyncGroup|Heartbeat|LeaveGroup|ConsumerGroupHeartbeat)$/;

interface Recorded {
  readonly request: Frame;
  readonly response: Frame | undefined;
}

/**
 * Members often have the same client id, such as "rdkafka". This keeps the group requests of the first member only.
 * That member is recognised by its member ids. A new connection is also taken as its own if all its earlier connections
 * have sent their last membership request.
 */
export function withFirstMemberOnly<Step extends Recorded>(steps: readonly Step[]): Step[] {
  const membership = steps.filter(({ request }) => MEMBERSHIP.test(request.api));
  membership.sort((a, b) => a.request.time - b.request.time);
  const lastUses = new Map(membership.map(({ request }) => [request.connection, request.time]));
  const [own, others, memberIds] = [new Set<number>(), new Set<number>(), new Set<string>()];
  let busyUntil = -Infinity;
  for (const { request, response } of membership) {
    const { connection, time } = request;
    const ids = [request, response].flatMap((frame) => (frame?.body as { memberId?: string } | null)?.memberId || []);
    const isOwn = own.has(connection) || ids.some((id) => memberIds.has(id));
    if (!isOwn && (others.has(connection) || time <= busyUntil)) {
      others.add(connection);
      continue;
    }
    own.add(connection);
    for (const id of ids) memberIds.add(id);
    busyUntil = Math.max(busyUntil, lastUses.get(connection) as number);
  }
  const isAboutGroup = ({ api }: Frame) => MEMBERSHIP.test(api) || api === "OffsetCommit" || api === "OffsetFetch";
  return steps.filter(
    ({ request }) => !isAboutGroup(request) || own.has(request.connection) || !others.has(request.connection),
  );
}

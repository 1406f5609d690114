import { errorCodes } from "../../src/protocol/error-codes.ts";

const FULL = 0;
const SESSIONLESS = -1;

/** What a client wants of one partition. In a session, `told` is the end offsets that it was last given. */
interface Wanted {
  readonly partition;
  fetchOffset: number;
  partitionMaxBytes: number;
  currentLeaderEpoch: number;
  told?: string;
}

interface Session {
  readonly id: number;
  readonly brokerId: number;
  nextEpoch: number;
  /** In the order in which they are read. */
  readonly wanted: Map<object, Wanted>;
}

/** One partition's part in a fetch that is answered. */
export interface Served {
  readonly partition;
  readonly fetchOffset: number;
  /** The bytes of whole batches that it got. */
  readonly wholeBytes: number;
}

/** The brokers' side of Fetch, as Kafka has it: sessions (KIP-227), size limits (KIP-74) and long polling. */
export class Fetches {
  onServed: (member, served: Served[]) => void = () => {};
  readonly #brokers;
  readonly #timeline;
  readonly #sessions = new Map<number, Session>();
  #sessionsMade = 0;
  readonly #parked = new Set<{ wanted: Map<object, Wanted>; attempt: () => void }>();

  constructor(brokers, timeline) {
    this.#brokers = brokers;
    this.#timeline = timeline;
  }

  serve(request, injected: number, reply) {
    const { body, brokerId } = request;
    const { errorCode, session, wanted } = this.#open(body, brokerId);
    if (errorCode) return reply({ errorCode });

    const errorOf = ({ partition, currentLeaderEpoch, fetchOffset }: Wanted) =>
      injected ||
      this.#brokers.leaderError(partition, brokerId, currentLeaderEpoch) ||
      (fetchOffset > partition.end ? errorCodes.OFFSET_OUT_OF_RANGE : 0);
    const isDue = () => {
      let bytes = 0;
      for (const each of wanted.values()) {
        if (errorOf(each)) return true;
        bytes += Math.min(bytesAfter(each, body), Math.max(1, each.partitionMaxBytes));
      }
      return wanted.size === 0 || bytes >= body.minBytes;
    };
    const answer = () => reply({ sessionId: session?.id ?? 0, responses: this.#read(request, wanted, errorOf) });
    if (body.maxWaitMs <= 0 || isDue()) return answer();

    const complete = () => {
      cancel();
      this.#parked.delete(parked);
      answer();
    };
    const parked = { wanted, attempt: () => isDue() && complete() };
    const cancel = this.#timeline.after(body.maxWaitMs, complete);
    this.#parked.add(parked);
  }

  /** The partition has new records, or a new leader. */
  wake(partition) {
    for (const { wanted, attempt } of [...this.#parked]) if (wanted.has(partition)) attempt();
  }

  /** As a broker does when it restarts, or when its cache is full. */
  forgetSessions(brokerId: number) {
    for (const session of this.#sessions.values()) if (session.brokerId === brokerId) this.#sessions.delete(session.id);
  }

  #open({ sessionId, sessionEpoch, topics, forgottenTopicsData }, brokerId: number) {
    let session = this.#sessions.get(sessionId);
    if (session?.brokerId !== brokerId) session = undefined;
    if (sessionEpoch === FULL || sessionEpoch === SESSIONLESS) {
      this.#sessions.delete(session?.id);
      session = { id: ++this.#sessionsMade, brokerId, nextEpoch: FULL, wanted: new Map() };
    } else if (!session) {
      return { errorCode: errorCodes.FETCH_SESSION_ID_NOT_FOUND };
    } else if (session.nextEpoch !== sessionEpoch) {
      return { errorCode: errorCodes.INVALID_FETCH_SESSION_EPOCH };
    }

    // A partition that is listed again keeps its place, and one that is not listed keeps its offset and its limit.
    const { wanted } = session;
    for (const { topic, topicId, partitions } of topics) {
      for (const { partition: index, fetchOffset, partitionMaxBytes, currentLeaderEpoch } of partitions) {
        const partition = this.#brokers.find(topic || topicId, index);
        const { told } = wanted.get(partition) ?? {};
        wanted.set(partition, {
          partition,
          fetchOffset: Number(fetchOffset),
          partitionMaxBytes,
          currentLeaderEpoch,
          told,
        });
      }
    }
    for (const { topic, topicId, partitions } of forgottenTopicsData)
      for (const index of partitions) wanted.delete(this.#brokers.find(topic || topicId, index));

    if (sessionEpoch === SESSIONLESS || wanted.size === 0) {
      this.#sessions.delete(session.id);
      return { wanted };
    }
    session.nextEpoch++;
    this.#sessions.set(session.id, session);
    return { session, wanted };
  }

  #read({ body, member }, wanted: Map<object, Wanted>, errorOf: (wanted: Wanted) => number) {
    const responses = [];
    const served: Served[] = [];
    let room = body.maxBytes;
    let isFirst = true;
    for (const each of [...wanted.values()]) {
      const { partition, fetchOffset } = each;
      const { topic, topicId, log } = partition;
      const errorCode = errorOf(each);
      const size = errorCode ? 0 : sizeToRead(each, body, room, isFirst);
      const { records, wholeBytes = 0 } = size > 0 ? log.read(fetchOffset, size) : {};
      if (!errorCode) served.push({ partition, fetchOffset, wholeBytes });

      const ends = errorCode ? [-1, -1] : [log.visibleEnd(false), log.visibleEnd(true)];
      if (size === 0 && !errorCode && each.told === String(ends)) continue;
      each.told = String(ends);
      if (responses.at(-1)?.topic !== topic) responses.push({ topic, topicId, partitions: [] });
      const [highWatermark, lastStableOffset] = ends.map(BigInt);
      const offsets = { highWatermark, lastStableOffset, logStartOffset: errorCode ? -1n : 0n };
      responses.at(-1).partitions.push({ partitionIndex: partition.partition, errorCode, ...offsets, records });
      if (size === 0) continue;

      room = Math.max(0, room - size);
      isFirst = false;
      // Only an incremental fetch sends the partitions that got records to the back.
      if (body.sessionEpoch > FULL && wanted.delete(partition)) wanted.set(partition, each);
    }
    this.onServed(member, served);
    return responses;
  }
}

function bytesAfter({ partition: { log }, fetchOffset }: Wanted, { isolationLevel }) {
  const end = log.visibleEnd(isolationLevel === 1);
  return fetchOffset < end ? log.positionOf(end) - log.positionOf(fetchOffset) : 0;
}

/** The first partition with records gets a whole batch, however large. Another gets nothing if its first does not fit. */
function sizeToRead(wanted: Wanted, body, room: number, isFirst: boolean) {
  const available = bytesAfter(wanted, body);
  if (available === 0) return 0;
  const limit = Math.min(available, wanted.partitionMaxBytes, room);
  const firstBatch = wanted.partition.log.batchAt(wanted.fetchOffset).bytes.length;
  if (limit >= firstBatch) return limit;
  return isFirst ? firstBatch : 0;
}

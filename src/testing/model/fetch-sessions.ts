import type { Environment } from "./environment.ts";
import { refuse } from "./refusal.ts";

const FULL_WITH_SESSION = 0;
const FULL_WITHOUT_SESSION = -1;

/** One partition that a client fetches. The topic is given by name or by id, as in the request. */
export interface Wanted {
  readonly name: string;
  readonly topicId: string;
  readonly partition: number;
  readonly fetchOffset: bigint;
  readonly partitionMaxBytes: number;
  readonly currentLeaderEpoch: number;
  readonly lastFetchedEpoch: number;
}

type Key = Pick<Wanted, "name" | "topicId" | "partition">;

const keyOf = ({ name, topicId, partition }: Key) => `${name} ${topicId} ${partition}`;

/** What a broker remembers of one client's fetches (KIP-227). The id is 0 if it will not be remembered. */
export class FetchSession {
  readonly id: number;
  readonly usesTopicIds: boolean;
  #nextEpoch = 1;
  readonly #wanted = new Map<string, Wanted>();
  /** The offsets that each partition had in its last response. */
  readonly #reported = new Map<string, string>();

  constructor(id: number, usesTopicIds: boolean) {
    this.id = id;
    this.usesTopicIds = usesTopicIds;
  }

  get wanted(): Wanted[] {
    return [...this.#wanted.values()];
  }

  advance(epoch: number): void {
    if (epoch !== this.#nextEpoch) refuse("INVALID_FETCH_SESSION_EPOCH");
    this.#nextEpoch = epoch === 2 ** 31 - 1 ? 1 : epoch + 1;
  }

  update(wanted: readonly Wanted[], forgotten: readonly Key[]): void {
    for (const each of wanted) this.#wanted.set(keyOf(each), each);
    for (const key of forgotten.map(keyOf)) {
      this.#wanted.delete(key);
      this.#reported.delete(key);
    }
  }

  /** Notes what a response says of a partition's offsets, and returns whether that is news to the client. */
  report(wanted: Wanted, offsets: string): boolean {
    const isNews = this.#reported.get(keyOf(wanted)) !== offsets;
    this.#reported.set(keyOf(wanted), offsets);
    return isNews;
  }

  /** A partition that has had records goes last, so that a full response does not starve the others. */
  moveToEnd(wanted: Wanted): void {
    if (this.#wanted.delete(keyOf(wanted))) this.#wanted.set(keyOf(wanted), wanted);
  }
}

/** One broker's sessions. When its slots are full, the session that was used longest ago gives way. */
export class FetchSessions {
  readonly #environment: Environment;
  readonly #slots: number;
  readonly #sessions = new Map<number, FetchSession>();

  constructor(environment: Environment, slots: number) {
    this.#environment = environment;
    this.#slots = slots;
  }

  open(
    id: number,
    epoch: number,
    usesTopicIds: boolean,
    wanted: readonly Wanted[],
    forgotten: readonly Key[],
  ): { session: FetchSession; isFull: boolean } {
    const isFull = epoch === FULL_WITH_SESSION || epoch === FULL_WITHOUT_SESSION;
    if (isFull) this.#sessions.delete(id);
    const isKept = epoch === FULL_WITH_SESSION && wanted.length > 0 && this.#slots > 0;
    const session = isFull
      ? new FetchSession(isKept ? this.#freeId() : 0, usesTopicIds)
      : this.#continue(id, epoch, usesTopicIds);
    session.update(wanted, isFull ? [] : forgotten);
    this.#sessions.delete(session.id);
    if (!isFull && session.wanted.length === 0) return this.open(0, FULL_WITHOUT_SESSION, usesTopicIds, wanted, []);
    if (session.id !== 0) this.#sessions.set(session.id, session);
    if (this.#sessions.size > this.#slots) this.#sessions.delete(this.#sessions.keys().next().value as number);
    return { session, isFull };
  }

  wantedIn(id: number): Wanted[] {
    return this.#sessions.get(id)?.wanted ?? [];
  }

  clear(): void {
    this.#sessions.clear();
  }

  #continue(id: number, epoch: number, usesTopicIds: boolean): FetchSession {
    const session = this.#sessions.get(id) ?? refuse("FETCH_SESSION_ID_NOT_FOUND");
    if (session.usesTopicIds !== usesTopicIds) refuse("FETCH_SESSION_TOPIC_ID_ERROR");
    session.advance(epoch);
    return session;
  }

  #freeId(): number {
    let id = 1 + Math.floor(this.#environment.random() * 2 ** 30);
    while (this.#sessions.has(id)) id++;
    return id;
  }
}

import { errorCodes } from "../../protocol/error-codes.ts";
import { type Exchange, type Frame, type Response, requestOf, responseOf } from "../wire/frame.ts";
import type { TopicNames } from "../wire/topic-names.ts";

export type Answer = Response<"Fetch">["responses"][number]["partitions"][number];

/** A successful Fetch, with what its session lets it leave out. Partitions go by name. */
export interface Fetched {
  readonly request: Frame;
  readonly answeredAt: number;
  readonly isolationLevel: number;
  /** The fetch offset of every partition in the session. */
  readonly offsets: ReadonlyMap<string, bigint>;
  readonly answers: { partition: string; offset: bigint; answer: Answer }[];
}

/** In a fetch session, requests and responses omit unchanged partitions. */
export class FetchSessions {
  readonly #names: TopicNames;
  readonly #byConnection = new Map<number, Map<string, bigint>>();

  constructor(names: TopicNames) {
    this.#names = names;
  }

  read({ request, response }: Exchange): Fetched | undefined {
    const [asked, answered] = [requestOf("Fetch", request), responseOf("Fetch", response)];
    if (!request || !response || !asked || answered?.errorCode !== errorCodes.NONE) return undefined;
    const offsets = this.#byConnection.get(request.connection) ?? new Map<string, bigint>();
    this.#byConnection.set(request.connection, offsets);
    if (asked.sessionEpoch <= 0) offsets.clear();
    for (const topic of asked.forgottenTopicsData) {
      for (const partition of topic.partitions) offsets.delete(this.#names.ofPartition(topic, partition));
    }
    for (const topic of asked.topics) {
      for (const each of topic.partitions)
        offsets.set(this.#names.ofPartition(topic, each.partition), each.fetchOffset);
    }
    const answers = answered.responses.flatMap((topic) =>
      topic.partitions.flatMap((answer) => {
        const partition = this.#names.ofPartition(topic, answer.partitionIndex);
        const offset = offsets.get(partition);
        return offset === undefined ? [] : { partition, offset, answer };
      }),
    );
    return { request, answeredAt: response.time, isolationLevel: asked.isolationLevel, offsets, answers };
  }
}

import { errorCodes } from "../../src/protocol/error-codes.ts";
import { ClassicCoordinator } from "../simulation/classic-coordinator.ts";
import { ScriptedLog, TOPIC, TOPIC_ID } from "./scripted-log.ts";

/** A ScriptedLog with a classic group, retention, and a topic that can be deleted and recreated. */
export class ScriptedGroup extends ScriptedLog {
  readonly coordinator = new ClassicCoordinator({ timeline: this.clock, trace() {} });
  /** Undefined while the topic does not exist. */
  topicId: string | undefined = TOPIC_ID;
  readonly #logStarts = new Map<number, bigint>();

  constructor(...logs: Uint8Array[][]) {
    super(...logs);
    const { Metadata, Fetch, OffsetFetch } = this.handlers;
    for (const api of ["JoinGroup", "SyncGroup", "Heartbeat", "LeaveGroup"]) {
      this.handlers[api] = async ({ body }) => {
        const { promise, resolve } = deferred();
        this.coordinator[api]({ body, member: { name: "member" } }, resolve);
        const { error = "NONE", ...response } = await promise;
        return { ...response, errorCode: errorCodes[error] };
      };
    }
    this.handlers.Metadata = (request) => {
      const { brokers, topics } = Metadata(request);
      if (this.topicId) return { brokers, topics: [{ ...topics[0], topicId: this.topicId }] };
      const missing = { name: TOPIC, errorCode: errorCodes.UNKNOWN_TOPIC_OR_PARTITION };
      return { brokers, topics: request.body.topics?.length ? [missing] : [] };
    };
    this.handlers.Fetch = async (request) => {
      const { topicId, partitions: asked } = request.body.topics[0] ?? {};
      const refused = asked?.map(({ partition }) => ({
        partitionIndex: partition,
        errorCode: errorCodes.UNKNOWN_TOPIC_ID,
      }));
      const partitions = refused && topicId !== this.topicId ? refused : (await Fetch(request)).responses[0].partitions;
      return { responses: [{ topicId, partitions }] };
    };
    this.editFetch = (answer, { partition, fetchOffset }) =>
      fetchOffset < (this.#logStarts.get(partition) ?? 0n)
        ? { partitionIndex: partition, errorCode: errorCodes.OFFSET_OUT_OF_RANGE }
        : answer;
    this.handlers.OffsetFetch = (request) => {
      const topics = request.body.groups[0].topics ?? [{ partitionIndexes: [...this.committed.keys()] }];
      return OffsetFetch({ ...request, body: { groups: [{ topics }] } });
    };
  }

  /** A consumer of the group that has subscribed, and starts at `latest` as the default is. */
  member(config = {}, listener = {}, topics: string[] | RegExp = [TOPIC]) {
    const consumer = this.unassignedConsumer({ "group.id": "g", "auto.offset.reset": undefined, ...config });
    consumer.subscribe(topics, listener);
    return consumer;
  }

  /** Retention deletes a partition's oldest batches. */
  expire(partition: number, batchCount: number) {
    this.logs[partition].splice(0, batchCount);
    this.#logStarts.set(partition, Buffer.from(this.logs[partition][0]).readBigInt64BE(0));
  }

  /** The same name, with another id and no committed offsets. */
  recreate(...logs: Uint8Array[][]) {
    this.topicId = "AAAAAAAAAAAAAAAAAAAAAg";
    this.logs.splice(0, Infinity, ...logs);
    this.committed.clear();
  }
}

export function deferred() {
  let resolve;
  const promise = new Promise((done) => {
    resolve = done;
  });
  return { promise, resolve };
}

/** Runs the consumer until it closes, and gives the list that its values arrive in. */
export function valuesFrom(consumer) {
  const values = [];
  void consumer.run(({ value }) => values.push(value));
  return values;
}

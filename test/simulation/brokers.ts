import { errorCodes } from "../../src/protocol/error-codes.ts";
import { apis } from "../../src/protocol/index.ts";
import { formatUuid } from "../../src/protocol/types.ts";
import { DeadLetterTopics } from "./dead-letter-topics.ts";
import { Fetches } from "./fetches.ts";
import { emptyRecords, Log, type Produced } from "./log.ts";

export const BROKER_IDS = [1, 2];
export const GROUP_APIS = ["JoinGroup", "SyncGroup", "Heartbeat", "LeaveGroup", "ConsumerGroupHeartbeat"];
export const COORDINATOR_APIS = [...GROUP_APIS, "OffsetCommit", "OffsetFetch"];

const nodeOf = (nodeId: number) => ({ nodeId, host: "broker.test", port: nodeId });
const API_KEYS = Object.values(apis).map(({ key: apiKey, minVersion, maxVersion }) => ({
  apiKey,
  minVersion,
  maxVersion,
}));

const [LATEST, EARLIEST] = [-1n, -2n];

/** A cluster's topics, leaders and stored offsets. The group itself is left to `world.coordinator`. */
export class Brokers {
  readonly topics = new Map<string, { name: string; id: string; partitions }>();
  readonly down = new Set<number>();
  coordinatorId = BROKER_IDS[0];
  /** The brokers' `offset.metadata.max.bytes`. Despite its name, Kafka compares it with the length in characters. */
  maxMetadataLength = 4096;
  /** Makes the batch for `append`, when it is given only a number of records. */
  recordsFor: (partition, count: number) => Produced = (_, count) => emptyRecords(count);
  readonly fetches: Fetches;
  readonly deadLetters = new DeadLetterTopics(this);
  readonly #world;
  #loadedAt = 0;

  constructor(world) {
    this.#world = world;
    this.fetches = new Fetches(this, world.timeline);
  }

  get partitions() {
    return [...this.topics.values()].flatMap(({ partitions }) => partitions);
  }

  /** Creates the topic if need be. */
  addPartitions(topic: string, count: number) {
    const id = formatUuid(new Uint8Array(16).fill(this.topics.size + 1));
    if (!this.topics.has(topic)) this.topics.set(topic, { name: topic, id, partitions: [] });
    const { partitions, id: topicId } = this.topics.get(topic);
    for (let added = 0; added < count; added++) {
      const partition = partitions.length;
      const leaderId = BROKER_IDS[partition % BROKER_IDS.length];
      const name = `${topic}-${partition}`;
      const log = new Log();
      const commit = { committed: -1, metadata: "" };
      partitions.push({ name, topic, topicId, partition, leaderId, leaderEpoch: 0, log, end: 0, ...commit });
    }
  }

  /** Writes one batch: the one given, or one of so many records. */
  append(partition, batch: Produced | number) {
    const produced = typeof batch === "number" ? this.recordsFor(partition, batch) : batch;
    partition.log.append(produced, partition.leaderEpoch, this.#world.timeline.now);
    partition.end = partition.log.end;
    this.fetches.wake(partition);
  }

  /** Keeps what is written from now on from `read_committed` consumers, for a time. */
  openTransaction(partition, ms: number) {
    const { timeline } = this.#world;
    partition.log.beginTransaction();
    timeline.after(ms, () => {
      partition.log.commitTransaction(timeline.now);
      this.fetches.wake(partition);
    });
  }

  moveLeader(partition, leaderId: number) {
    Object.assign(partition, { leaderId, leaderEpoch: partition.leaderEpoch + 1 });
    this.fetches.wake(partition);
  }

  moveCoordinator(brokerId: number, loadingMs: number) {
    this.coordinatorId = brokerId;
    this.#loadedAt = this.#world.timeline.now + loadingMs;
    this.#world.coordinator.reload();
  }

  serve(request, injectedError: string | undefined, reply) {
    const { name } = request.api;
    const errorCode = errorCodes[injectedError ?? this.#coordinatorError(request) ?? "NONE"];
    if (GROUP_APIS.includes(name)) {
      if (errorCode) reply({ errorCode });
      else this.#world.coordinator[name](request, (response) => reply(withErrorCode(response)));
    } else if (name === "Fetch") {
      this.fetches.serve(request, errorCode, reply);
    } else {
      reply(this.#answers[name](request, errorCode));
    }
  }

  #coordinatorError({ api, brokerId }) {
    if (!COORDINATOR_APIS.includes(api.name)) return undefined;
    if (brokerId !== this.coordinatorId) return "NOT_COORDINATOR";
    return this.#world.timeline.now < this.#loadedAt ? "COORDINATOR_LOAD_IN_PROGRESS" : undefined;
  }

  find(topicOrId: string, index: number) {
    for (const { name, id, partitions } of this.topics.values())
      if (name === topicOrId || id === topicOrId) return partitions[index];
  }

  leaderError({ leaderId, leaderEpoch }, brokerId: number, currentLeaderEpoch: number) {
    if (currentLeaderEpoch >= 0 && currentLeaderEpoch < leaderEpoch) return errorCodes.FENCED_LEADER_EPOCH;
    return leaderId === brokerId ? 0 : errorCodes.NOT_LEADER_OR_FOLLOWER;
  }

  readonly #answers = {
    ApiVersions: () => ({ apiKeys: API_KEYS }),
    SaslHandshake: () => ({ errorCode: errorCodes.ILLEGAL_SASL_STATE }),
    Metadata: ({ body }) => ({
      brokers: BROKER_IDS.filter((id) => !this.down.has(id)).map(nodeOf),
      topics: (body.topics ?? [...this.topics.values()]).map(({ name }) => {
        const topic = this.topics.get(name) ?? this.deadLetters.topic(name);
        if (!topic) return { name, errorCode: errorCodes.UNKNOWN_TOPIC_OR_PARTITION };
        const partitions = topic.partitions.map(({ partition: partitionIndex, leaderId, leaderEpoch }) => ({
          partitionIndex,
          leaderId: this.down.has(leaderId) ? -1 : leaderId,
          leaderEpoch,
        }));
        return { name, topicId: topic.id, partitions };
      }),
    }),
    InitProducerId: () => this.deadLetters.newProducer(),
    Produce: (request, errorCode) => this.deadLetters.produce(request, errorCode),
    FindCoordinator: (_, errorCode) => ({
      coordinators: [
        this.down.has(this.coordinatorId)
          ? { errorCode: errorCodes.COORDINATOR_NOT_AVAILABLE }
          : { errorCode, ...nodeOf(this.coordinatorId) },
      ],
    }),
    ListOffsets: ({ body, brokerId }, errorCode) => ({
      topics: body.topics.map(({ name, partitions }) => ({
        name,
        partitions: partitions.map(({ partitionIndex, currentLeaderEpoch, timestamp }) => {
          const partition = this.find(name, partitionIndex);
          const error = errorCode || this.leaderError(partition, brokerId, currentLeaderEpoch);
          if (error) return { partitionIndex, errorCode: error };
          return { partitionIndex, ...listOffset(partition, timestamp, body.isolationLevel === 1) };
        }),
      })),
    }),
    // Elections here are clean, so no epoch ends before a position.
    OffsetForLeaderEpoch: ({ body, brokerId }, errorCode) => ({
      topics: body.topics.map(({ topic, partitions }) => ({
        topic,
        partitions: partitions.map(({ partition: index, currentLeaderEpoch, leaderEpoch }) => {
          const partition = this.find(topic, index);
          return {
            partition: index,
            errorCode: errorCode || this.leaderError(partition, brokerId, currentLeaderEpoch),
            leaderEpoch,
            endOffset: BigInt(partition.end),
          };
        }),
      })),
    }),
    OffsetFetch: ({ body }, errorCode) => ({
      groups: body.groups.map(({ groupId, topics }) => ({
        groupId,
        errorCode,
        topics: (topics ?? this.#committedTopics()).map(({ name, topicId, partitionIndexes }) => ({
          name,
          topicId,
          partitions: partitionIndexes.map((partitionIndex) => {
            const { committed, metadata } = this.find(name || topicId, partitionIndex);
            return { partitionIndex, committedOffset: BigInt(committed), metadata };
          }),
        })),
      })),
    }),
    OffsetCommit: ({ body, member }, injected) => {
      const { coordinator, checker } = this.#world;
      const groupError = injected || errorCodes[coordinator.commitError(body) ?? "NONE"];
      const topics = body.topics.map(({ name, topicId, partitions }) => ({
        name,
        topicId,
        partitions: partitions.map(({ partitionIndex, committedOffset, committedMetadata }) => {
          const partition = this.find(name || topicId, partitionIndex);
          const [committed, metadata] = [Number(committedOffset), committedMetadata ?? ""];
          const isTooLarge = metadata.length > this.maxMetadataLength;
          const errorCode = groupError || (isTooLarge ? errorCodes.OFFSET_METADATA_TOO_LARGE : 0);
          checker.onCommit(member, partition, committed, metadata, !errorCode);
          if (!errorCode) Object.assign(partition, { committed, metadata });
          return { partitionIndex, errorCode };
        }),
      }));
      return { topics };
    },
  };

  /** What an OffsetFetch that names no topics is about. */
  #committedTopics() {
    return [...this.topics.values()].flatMap(({ name, id: topicId, partitions }) => {
      const partitionIndexes = partitions.filter(({ committed }) => committed >= 0).map(({ partition }) => partition);
      return partitionIndexes.length > 0 ? { name, topicId, partitionIndexes } : [];
    });
  }
}

/** Every record has the timestamp 0. */
function listOffset({ log, leaderEpoch }, timestamp: bigint, isReadCommitted: boolean) {
  const end = log.visibleEnd(isReadCommitted);
  if (timestamp === LATEST) return { offset: BigInt(end), leaderEpoch };
  const first = { offset: 0n, leaderEpoch: log.batchAt(0)?.leaderEpoch ?? leaderEpoch };
  if (timestamp === EARLIEST) return first;
  return timestamp === 0n && end > 0 ? { ...first, timestamp } : {};
}

/** The coordinators name their errors. */
function withErrorCode({ error = "NONE", ...response }) {
  return { ...response, errorCode: errorCodes[error] };
}

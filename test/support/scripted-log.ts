import { onTestFinished } from "vitest";
import { Consumer } from "../../src/consumer/consumer.ts";
import { errorCodes } from "../../src/protocol/error-codes.ts";
import { type BatchOptions, batch, concat, type TestRecord } from "./batches.ts";
import { recordingLogger } from "./consumers.ts";
import { ScriptedCluster } from "./scripted-cluster.ts";

export const TOPIC = "orders";
export const TOPIC_ID = "AAAAAAAAAAAAAAAAAAAAAQ";
export const partitionOf = (partition = 0) => ({ topic: TOPIC, partition });

const baseOffsetOf = (batch) => Buffer.from(batch.buffer, batch.byteOffset).readBigInt64BE(0);
const nextOffsetOf = (batch) =>
  baseOffsetOf(batch) + BigInt(Buffer.from(batch.buffer, batch.byteOffset).readInt32BE(23)) + 1n;

/** A partition's log of `count` batches, each with these records. */
export const logOf = (count: number, records: (TestRecord | string)[], options: BatchOptions = {}) =>
  Array.from({ length: count }, (_, at) => batch(records, { ...options, baseOffset: BigInt(at * records.length) }));

/** One scripted broker with one topic, whose partitions are lists of batches. It keeps offsets, and no fetch sessions. */
export class ScriptedLog extends ScriptedCluster {
  readonly logs: Uint8Array[][];
  readonly committed = new Map<number, bigint>();
  readonly committedMetadata = new Map<number, string>();
  /** Changes a partition's part of a Fetch response before it goes. */
  editFetch = (answer, _asked) => answer;

  constructor(...logs: Uint8Array[][]) {
    super();
    this.logs = logs;
    const broker = { nodeId: 1, host: "broker.test", port: 9092 };
    Object.assign(this.handlers, {
      Metadata: () => ({
        brokers: [broker],
        topics: [
          {
            name: TOPIC,
            topicId: TOPIC_ID,
            partitions: logs.map((_, partitionIndex) => ({ partitionIndex, leaderId: 1 })),
          },
        ],
      }),
      FindCoordinator: ({ version }) => (version >= 4 ? { coordinators: [broker] } : broker),
      ListOffsets: ({ body }) => ({
        topics: body.topics.map(({ name, partitions }) => ({
          name,
          partitions: partitions.map(({ partitionIndex, timestamp }) => ({
            partitionIndex,
            offset:
              timestamp === -2n && logs[partitionIndex][0]
                ? baseOffsetOf(logs[partitionIndex][0])
                : this.endOf(partitionIndex),
          })),
        })),
      }),
      OffsetCommit: ({ body }) => {
        for (const { partitionIndex, committedOffset, committedMetadata } of body.topics[0].partitions) {
          this.committed.set(partitionIndex, committedOffset);
          this.committedMetadata.set(partitionIndex, committedMetadata);
        }
        return body;
      },
      OffsetFetch: ({ body, version }) => {
        const partitions = (body.groups[0] ?? body).topics[0].partitionIndexes.map((partitionIndex) => ({
          partitionIndex,
          committedOffset: this.committed.get(partitionIndex) ?? -1n,
          metadata: this.committedMetadata.get(partitionIndex) ?? "",
        }));
        const topics = [{ name: TOPIC, partitions }];
        return version >= 8 ? { groups: [{ topics }] } : { topics };
      },
      Fetch: (request) => this.#fetch(request),
    });
  }

  /** A consumer of strings, from the start of every partition. It closes with the test. */
  consumer(config = {}) {
    const consumer = this.unassignedConsumer(config);
    consumer.assign(this.logs.map((_, partition) => partitionOf(partition)));
    return consumer;
  }

  unassignedConsumer(config = {}) {
    const logger = recordingLogger();
    const defaults = {
      "bootstrap.servers": "broker.test:9092",
      "auto.offset.reset": "earliest",
      "value.deserializer": "string",
    };
    const consumer = new Consumer({ ...defaults, logger, ...config }, this.platform);
    onTestFinished(() => this.clock.until(consumer.close()));
    return Object.assign(consumer, {
      warnings: logger.warnings,
      /** One poll, with the clock running. */
      next: async (timeoutMs = 5000) => [...(await this.clock.until(consumer.poll(timeoutMs)))],
      /** All the records there are. */
      async drain() {
        const all = [];
        for (let records = await this.next(); records.length > 0; records = await this.next()) all.push(...records);
        return all;
      },
    });
  }

  /** Writes one batch at the end of a partition. */
  append(partition: number, records: (TestRecord | string)[], options: BatchOptions = {}) {
    this.logs[partition].push(batch(records, { ...options, baseOffset: this.endOf(partition) }));
  }

  sleep(ms: number) {
    return new Promise<void>((resolve) => this.clock.after(ms, resolve));
  }

  /** Lets time pass until `isDone`, which must be within `withinMs`. */
  async until(isDone: () => unknown, withinMs = 10_000) {
    const end = this.clock.now() + withinMs;
    while (!isDone() && this.clock.now() < end) await this.clock.advance(Math.ceil(withinMs / 200));
    if (!isDone()) throw new Error(`Not within ${withinMs} ms: ${isDone}`);
  }

  endOf(partition: number) {
    const last = this.logs[partition].at(-1);
    return last ? nextOffsetOf(last) : 0n;
  }

  async #fetch({ body }) {
    let total = 0;
    const partitions = body.topics
      .flatMap(({ partitions }) => partitions)
      .map((asked) => {
        const served = [];
        let size = 0;
        for (const batch of this.logs[asked.partition].filter((each) => nextOffsetOf(each) > asked.fetchOffset)) {
          const fits = size + batch.length <= asked.partitionMaxBytes && total + batch.length <= body.maxBytes;
          if (!fits && total > 0) break;
          served.push(batch);
          size += batch.length;
          total += batch.length;
        }
        const end = this.endOf(asked.partition);
        const errorCode = asked.fetchOffset > end ? errorCodes.OFFSET_OUT_OF_RANGE : 0;
        const answer = {
          partitionIndex: asked.partition,
          errorCode,
          highWatermark: end,
          lastStableOffset: end,
          records: concat(...served),
        };
        return this.editFetch(answer, asked);
      });
    if (partitions.every(({ records, errorCode }) => !records?.length && !errorCode)) {
      await new Promise<void>((resolve) => this.clock.after(body.maxWaitMs, resolve));
    }
    return { responses: [{ topic: TOPIC, topicId: TOPIC_ID, partitions }] };
  }
}

import { Buffer } from "node:buffer";
import type { ClientConfig } from "../../common/config/client-config.ts";
import type { Platform } from "../../common/context.ts";
import type { Clock } from "../../common/time/clock.ts";
import type { ConsumerConfig as OurConfig } from "../../consumer/config.ts";
import { Consumer } from "../../consumer/consumer.ts";
import type { ConsumerHooks } from "../../consumer/hooks.ts";
import { type Client, wholeMs } from "../client.ts";
import type { Emitter } from "../events.ts";
import type { Logger } from "../logger.ts";
import type { ConsumerConfig } from "./types.ts";

/** With `minBytes` 1, a longer wait gains nothing, and a seek or a resume has to wait for the fetch that is out. */
const MAX_IDLE_FETCH_MS = 500;
/** kafkajs's member is evicted when a handler hangs, since heartbeats stop. Ours leaves after at least this long. */
const MIN_STALL_MS = 300_000;

/** The consumer's options, with kafkajs's defaults. */
export function withDefaults(config: ConsumerConfig) {
  const { sessionTimeout = 30_000, rebalanceTimeout = 60_000, heartbeatInterval = 3000 } = config;
  const { maxBytesPerPartition = 1_048_576, minBytes = 1, maxBytes = 10_485_760, maxWaitTimeInMs = 5000 } = config;
  return {
    ...config,
    sessionTimeout: wholeMs(sessionTimeout),
    rebalanceTimeout: wholeMs(rebalanceTimeout),
    heartbeatInterval: wholeMs(heartbeatInterval),
    maxWaitTimeInMs: wholeMs(maxWaitTimeInMs),
    maxBytesPerPartition,
    minBytes,
    maxBytes,
  };
}

export type Options = ReturnType<typeof withDefaults>;

/** Our consumer, from one `connect` until its `disconnect`. */
export class Session {
  readonly consumer: Consumer<Uint8Array, Uint8Array>;
  readonly parts: ReturnType<typeof Consumer.partsOf>;
  readonly clock: Clock;
  readonly emitter: Emitter;
  readonly logger: Logger;
  /** Those of the current run. Our consumer calls no hook outside one. */
  hooks: Omit<ConsumerHooks, "View" | "rebalanceTimeoutMs"> | undefined;

  constructor(client: Client, options: Options, config: ClientConfig, platform: Platform) {
    this.consumer = new Consumer({ ...config, ...settingsOf(options) }, platform, {
      // The class that `subarray` makes its Buffers with.
      View: Reflect.get(Buffer, Symbol.species),
      rebalanceTimeoutMs: options.rebalanceTimeout,
      protocols: (topics) => this.hooks?.protocols(topics) ?? [],
      assign: async (protocolName, members) => this.hooks?.assign(protocolName, members) ?? [],
      autoOffsetReset: (topic) => this.hooks?.autoOffsetReset(topic) ?? "latest",
      maxRecords: (partition) => this.hooks?.maxRecords(partition),
      aliveAt: (partition) => this.hooks?.aliveAt(partition),
      onSynced: (synced) => this.hooks?.onSynced(synced),
      onHeartbeat: (member) => this.hooks?.onHeartbeat(member),
      onFetch: (nodeId) => this.hooks?.onFetch(nodeId) ?? (() => {}),
      onHighWatermark: (partition, offset) => this.hooks?.onHighWatermark(partition, offset),
      onSkipped: (partition, start, end) => this.hooks?.onSkipped(partition, start, end),
    });
    this.parts = Consumer.partsOf(this.consumer);
    this.clock = platform.clock;
    this.emitter = client.emitter;
    this.logger = client.logger;
  }

  connect(options: { timeoutMs: number; signal: AbortSignal }): Promise<void> {
    return this.consumer.connect(options);
  }

  close(): Promise<void> {
    return this.consumer.close();
  }
}

function settingsOf(options: Options): Partial<OurConfig> {
  const { sessionTimeout, rebalanceTimeout, minBytes, maxWaitTimeInMs } = options;
  return {
    "group.id": options.groupId,
    // It only says that the group rebalances eagerly: the hooks assign.
    "partition.assignment.strategy": "roundrobin",
    "session.timeout.ms": sessionTimeout,
    "heartbeat.interval.ms": Math.max(options.heartbeatInterval, 1),
    "max.poll.interval.ms": Math.max(sessionTimeout, rebalanceTimeout, MIN_STALL_MS),
    "enable.auto.commit": false,
    "isolation.level": options.readUncommitted ? "read_uncommitted" : "read_committed",
    "fetch.min.bytes": minBytes,
    "fetch.max.wait.ms": minBytes > 1 ? maxWaitTimeInMs : Math.min(maxWaitTimeInMs, MAX_IDLE_FETCH_MS),
    "fetch.max.bytes": options.maxBytes,
    "max.partition.fetch.bytes": options.maxBytesPerPartition,
    "client.rack": options.rackId,
    "allow.auto.create.topics": options.allowAutoTopicCreation,
  };
}

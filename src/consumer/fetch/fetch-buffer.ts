import type { ConsumerCluster } from "../context.ts";
import { keepBytes } from "../deserializers.ts";
import type { Assignment } from "../partition/assignment.ts";
import type { PartitionState } from "../partition/partition-state.ts";
import type { Deserializers } from "./decoded-records.ts";
import { FetchMemory } from "./fetch-memory.ts";
import { type BufferParts, PartitionBuffer } from "./partition-buffer.ts";

type BufferListener = (buffer: PartitionBuffer) => void;

/** What the buffers give: deserialized records, those with a copy of each as it came, or records with their bytes. */
export type Decoding = "deserialized" | "withOriginals" | "raw";

/** The buffers of all assigned partitions. The Fetcher fills them, and the FetchCollector reads them. */
export class FetchBuffer {
  readonly memory: FetchMemory;
  /** Those of the configuration. */
  readonly deserializers: Deserializers;
  readonly #assignment: Assignment;
  readonly #buffers = new WeakMap<PartitionState, PartitionBuffer>();
  readonly #parts: Omit<BufferParts, "deserializers"> & { deserializers: Deserializers };
  #decoding: Decoding = "deserialized";
  #onRecords: BufferListener = () => {};
  #onDemand: BufferListener = () => {};

  constructor(cluster: ConsumerCluster, assignment: Assignment) {
    const { settings, clock } = cluster.context;
    this.memory = new FetchMemory(cluster, assignment);
    this.deserializers = { key: settings["key.deserializer"], value: settings["value.deserializer"], clock };
    this.#assignment = assignment;
    this.#parts = {
      settings,
      memory: this.memory,
      deserializers: this.deserializers,
      onRecords: (buffer) => this.#onRecords(buffer),
      onDemand: (buffer) => this.#onDemand(buffer),
    };
    assignment.onChange((state) => {
      const buffer = this.#buffers.get(state) ?? new PartitionBuffer(state, this.#parts);
      this.#buffers.set(state, buffer);
      buffer.followState();
      this.#onRecords(buffer);
    });
  }

  of(state: PartitionState): PartitionBuffer {
    return this.#buffers.get(state) as PartitionBuffer;
  }

  /** Records that were decoded ahead are decoded again if they no longer suit, so no turn may be open then. */
  setDecoding(decoding: Decoding): void {
    const isSuited = decoding === "deserialized" && this.#decoding !== "raw";
    this.#decoding = decoding;
    this.#parts.deserializers =
      decoding === "raw"
        ? { ...this.deserializers, key: keepBytes, value: keepBytes }
        : { ...this.deserializers, keepsOriginals: decoding === "withOriginals" };
    if (isSuited) return;
    for (const buffer of this.#assignment.all().map((state) => this.of(state))) {
      if (!buffer.decoded) continue;
      buffer.dropDecoded();
      this.#onRecords(buffer);
    }
  }

  /** The listener is called whenever a partition may have become ready to deliver, or stopped being so. */
  onRecords(listener: BufferListener): void {
    this.#onRecords = listener;
  }

  /** The listener is called whenever what a partition wants fetched may have changed. */
  onDemand(listener: BufferListener): void {
    this.#onDemand = listener;
  }
}

import type { ConsumerCluster } from "../context.ts";
import type { Assignment } from "../partition/assignment.ts";
import type { PartitionState } from "../partition/partition-state.ts";
import type { Deserializers } from "./decoded-records.ts";
import { FetchMemory } from "./fetch-memory.ts";
import { type BufferParts, PartitionBuffer } from "./partition-buffer.ts";

type BufferListener = (buffer: PartitionBuffer) => void;

/** The buffers of all assigned partitions. The Fetcher fills them, and the FetchCollector reads them. */
export class FetchBuffer {
  readonly memory: FetchMemory;
  readonly deserializers: Deserializers;
  readonly #assignment: Assignment;
  readonly #buffers = new WeakMap<PartitionState, PartitionBuffer>();
  #onRecords: BufferListener = () => {};
  #onDemand: BufferListener = () => {};

  constructor(cluster: ConsumerCluster, assignment: Assignment) {
    const { settings, clock } = cluster.context;
    this.memory = new FetchMemory(cluster, assignment);
    this.deserializers = { key: settings["key.deserializer"], value: settings["value.deserializer"], clock };
    this.#assignment = assignment;
    const parts: BufferParts = {
      settings,
      memory: this.memory,
      deserializers: this.deserializers,
      onRecords: (buffer) => this.#onRecords(buffer),
      onDemand: (buffer) => this.#onDemand(buffer),
    };
    assignment.onChange((state) => {
      const buffer = this.#buffers.get(state) ?? new PartitionBuffer(state, parts);
      this.#buffers.set(state, buffer);
      buffer.followState();
      this.#onRecords(buffer);
    });
  }

  of(state: PartitionState): PartitionBuffer {
    return this.#buffers.get(state) as PartitionBuffer;
  }

  /** Whether records keep their bytes beside what the deserializers made of them. Call it while no turn is open. */
  keepRaw(keepsRaw: boolean, copiesBytes: boolean): void {
    this.deserializers.keepsRaw = keepsRaw;
    this.deserializers.copiesBytes = copiesBytes;
    if (!keepsRaw) return;
    // What an earlier read decoded ahead has lost its bytes.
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

import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { type Cluster, startTool } from "../test/cluster/index.ts";
import { sampleValues } from "./values.mjs";

export interface Workload {
  title: string;
  valueBytes: number;
  codec: string;
  /** Enough to keep the fastest client busy for seconds; a multiple of the number of sample values. */
  records: number;
}

function compressed(codec: string): Workload {
  return { title: `250 B, ${codec}`, valueBytes: 250, codec, records: 4_000_000 };
}

export const WORKLOADS: Record<string, Workload> = {
  "100B": { title: "100 B", valueBytes: 100, codec: "none", records: 12_000_000 },
  "1KiB": { title: "1 KiB", valueBytes: 1024, codec: "none", records: 2_000_000 },
  gzip: compressed("gzip"),
  snappy: compressed("snappy"),
  lz4: compressed("lz4"),
  zstd: compressed("zstd"),
};

/** Writes the workload with the Java producer, in batches of its default size. */
export async function fill(cluster: Cluster, topic: string, { valueBytes, codec, records }: Workload): Promise<void> {
  const values = sampleValues(valueBytes);
  const lines = Buffer.from(`${values.join("\n")}\n`);
  const producer = startTool(cluster, "console-producer", ["--topic", topic, "--compression-codec", codec]);
  const input = Readable.from(Array.from({ length: records / values.length }, () => lines));
  // If the producer dies, its own words say more than the broken pipe does.
  await pipeline(input, producer.stdin).catch(() => {});
  const { exitCode, stderr } = await producer.exited;
  if (exitCode !== 0 || stderr.includes("ERROR")) throw new Error(`The Java producer failed:\n${stderr}`);
}

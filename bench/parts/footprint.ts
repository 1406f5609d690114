import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";
import { uniqueName } from "../../test/support/admin.ts";
import type { Broker } from "../broker.ts";
import { CONSUMERS } from "../clients.ts";
import { filledTopic } from "../fill.ts";
import { median, printTable, printTarget, whole } from "../report.ts";

const HERE = fileURLToPath(new URL("..", import.meta.url));
const CONTENTS = { valueBytes: 1024, records: 2_000_000, partitions: 100 };
const BUDGET_BYTES = 2 * 1024 * 1024;
const IMPORTS = 21;

const OURS = {
  ...CONSUMERS.iterate,
  title: "kafka-wire",
  from: "../dist/index.js",
  bundleFrom: "../dist/module/index.js",
  consumer: "KafkaConsumer",
};
/** V8 sizes its young generation by the machine, and lets dead buffers gather in proportion to it. */
const SMALL_NURSERY = "--max-semi-space-size=1";

const CLIENTS = [
  OURS,
  { ...OURS, title: `kafka-wire, \`${SMALL_NURSERY}\``, flags: [SMALL_NURSERY] },
  { ...CONSUMERS.kafkajs, from: "kafkajs", consumer: "Kafka" },
  { ...CONSUMERS.platformatic, from: "@platformatic/kafka", consumer: "Consumer" },
];

const run = (node: string, args: string[]) => promisify(execFile)(node, args, { cwd: HERE, timeout: 600_000 });

/** What each client costs a small device: memory while it reads, CPU while idle, time to import, and size. */
export async function measureFootprint(broker: Broker, node: string): Promise<void> {
  const importTimes = await timeImports(node);
  const topic = await filledTopic(broker, CONTENTS);
  const results = [];
  for (const [at, client] of CLIENTS.entries()) {
    console.error(`${client.title} reads them`);
    const job = { ...client, ...CONTENTS, server: broker.cluster.bootstrapServers, topic, group: uniqueName("bench") };
    const reading = await readSlowly(node, job);
    results.push({ title: client.title, ...reading, importMs: importTimes[at], kilobytes: await bundleSize(client) });
  }

  const megabytes = (bytes?: number) => (bytes ? whole(bytes / 1e6) : "out of heap");
  printTable(
    ["Footprint", "Peak RSS after 0.5 GB, MB", "After 2 GB", "Idle CPU, %", "Import, ms", "Consumer bundle, kB"],
    results.map(({ title, earlyBytes, peakBytes, idleShare, importMs, kilobytes }) => [
      title,
      megabytes(earlyBytes),
      megabytes(peakBytes),
      idleShare === undefined ? "" : (100 * idleShare).toFixed(2),
      whole(importMs),
      whole(kilobytes),
    ]),
  );
  const [{ earlyBytes, peakBytes, idleShare, importMs, kilobytes }] = results;
  const isFlat = peakBytes < 1.1 * earlyBytes;
  printTarget("under 100 MB, and flat to a tenth", `${megabytes(peakBytes)} MB`, peakBytes < 100e6 && isFlat);
  printTarget("idle at under 1% of a core", `${(100 * idleShare).toFixed(2)}%`, idleShare < 0.01);
  const kafkajs = results[CLIENTS.findIndex(({ from }) => from === "kafkajs")];
  printTarget("an import in half of kafkajs's time", `${whole(importMs)} ms`, importMs <= kafkajs.importMs / 2);
  printTarget("a smaller bundle than kafkajs's", `${whole(kilobytes)} kB`, kilobytes < kafkajs.kilobytes);
}

/** Nothing, if the heap ran out. */
async function readSlowly(node: string, { flags = [], ...job }) {
  const argument = JSON.stringify({ ...job, budgetBytes: BUDGET_BYTES });
  try {
    const { stdout } = await run(node, ["--max-old-space-size=32", ...flags, "lap/small-device.mjs", argument]);
    const result = JSON.parse(stdout.slice(stdout.lastIndexOf("\n")));
    if (result.bytes !== CONTENTS.records * CONTENTS.valueBytes) throw new Error(`It read ${result.bytes} bytes.`);
    return result;
  } catch (error) {
    if (error.stderr?.includes("heap out of memory")) return {};
    throw error;
  }
}

async function timeImports(node: string): Promise<number[]> {
  const times = CLIENTS.map(() => []);
  for (let round = 0; round < IMPORTS; round++) {
    for (const [at, { from }] of CLIENTS.entries()) {
      const script = `const at = performance.now(); await import("${from}"); const ms = performance.now() - at; console.log(String(ms))`;
      times[at].push(Number((await run(node, ["--input-type=module", "-e", script])).stdout));
    }
  }
  return times.map(median);
}

/** Minified and gzipped, in kB. Native addons and WebAssembly files are left out. */
async function bundleSize({ from, bundleFrom = from, consumer }): Promise<number> {
  const { outputFiles } = await build({
    stdin: { contents: `export { ${consumer} } from "${bundleFrom}";`, resolveDir: HERE },
    bundle: true,
    minify: true,
    platform: "node",
    format: "esm",
    external: ["*.node"],
    write: false,
    logLevel: "error",
  });
  return gzipSync(outputFiles[0].contents, { level: 9 }).length / 1000;
}

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { type Broker, type ClusterOptions, runTool, startCluster } from "../../tools/kafka/index.ts";
import { listBrokers } from "../../tools/kafka/ready.ts";

afterEach(() => void vi.unstubAllEnvs());

async function start(options?: ClusterOptions) {
  const cluster = await startCluster(options);
  onTestFinished(cluster.stop);
  return cluster;
}

/** Points temporary files at a new directory, so that a test sees what is left in it. */
function watchTemporaryFiles(): () => string[] {
  const directory = mkdtempSync(join(tmpdir(), "kafka-wire-test-"));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  vi.stubEnv("TMPDIR", directory);
  return () => readdirSync(directory).filter((name) => !name.startsWith("tsx-"));
}

test("one broker can be frozen, stopped and killed, and keeps its data", async () => {
  const cluster = await start();
  const [broker] = cluster.brokers as [Broker];
  await runTool(cluster, "topics", ["--create", "--topic", "kept"]);

  await broker.freeze();
  await expect(listBrokers(broker.port, 500)).rejects.toMatchObject({ name: "AbortError" });
  await broker.thaw();
  expect(await listBrokers(broker.port)).toEqual([1]);

  for (const end of [broker.stop, broker.kill]) {
    await end();
    await expect(listBrokers(broker.port)).rejects.toThrow();
    await broker.start();
    expect(await listBrokers(broker.port)).toEqual([1]);
  }
  expect(String((await runTool(cluster, "topics", ["--list"])).stdout)).toBe("kept\n");
});

test("three brokers outlive the loss of the first", async () => {
  const [first, second] = (await start({ brokers: 3 })).brokers as [Broker, Broker];
  const live = async () => (await listBrokers(second.port)).sort();
  expect(await live()).toEqual([1, 2, 3]);
  await first.kill();
  await expect.poll(live, { timeout: 20_000 }).toEqual([2, 3]);
  await first.start();
  expect((await listBrokers(first.port)).sort()).toEqual([1, 2, 3]);
});

test.each(["3.9.1", "2.8.2", "2.1.1"] as const)("Kafka %s starts, and the tools reach it", async (version) => {
  const cluster = await start({ version });
  await runTool(cluster, "console-producer", ["--topic", "old"], "a\nb\n");
  expect(String((await runTool(cluster, "get-offsets", ["--topic", "old"])).stdout)).toBe("old:0:2\n");
});

test("a broker advertises the port that it is given, and the tools do not depend on it", async () => {
  const cluster = await start({ advertise: ({ port }) => port + 1, properties: { "num.partitions": 7 } });
  const { stdout } = await runTool(cluster, "configs", ["--describe", "--all", "--broker", "1"]);
  expect(String(stdout)).toContain(`advertised.listeners=PLAINTEXT://127.0.0.1:${(cluster.brokers[0]?.port ?? 0) + 1}`);
  expect(String(stdout)).toContain("num.partitions=7");
});

test.each(["4.4.0", "2.8.2"] as const)("a failed start of %s says why, and leaves nothing", async (version) => {
  const leftovers = watchTemporaryFiles();
  await expect(startCluster({ version, properties: { "num.partitions": "many" } })).rejects.toThrow(/num\.partitions/);
  expect(leftovers()).toEqual([]);
});

test("with neither Docker nor Java, the error names both", async () => {
  vi.stubEnv("KAFKA_WIRE_CLUSTER", "jvm");
  vi.stubEnv("PATH", "");
  await expect(startCluster()).rejects.toThrow(/Docker engine, or put Java 17 or later and Maven/);
});

test.each(["SIGINT", "SIGKILL"] as const)("nothing outlives an owner that gets %s", async (signal) => {
  const leftovers = watchTemporaryFiles();
  const script = `import { startCluster } from ${JSON.stringify(new URL("../../tools/kafka/index.ts", import.meta.url))};
    process.stdout.write(String((await startCluster()).brokers[0].port));`;
  const owner = spawn(process.execPath, ["--import", "tsx", "--input-type=module", "--eval", script], {
    env: { ...process.env, KAFKA_WIRE_CLUSTER: "jvm" },
    stdio: ["ignore", "pipe", "inherit"],
  });
  onTestFinished(() => void owner.kill());
  const port = Number(await once(owner.stdout, "data"));
  expect(leftovers()).toHaveLength(1);

  owner.kill(signal);
  await expect.poll(leftovers, { timeout: 10_000 }).toEqual([]);
  const refusal = () => listBrokers(port).catch((error) => error.code);
  await expect.poll(refusal, { timeout: 10_000 }).toBe("ECONNREFUSED");
});

import { onTestFinished } from "vitest";
import { KafkaProducer } from "../../src/index.ts";
import { runTool } from "../../tools/kafka/index.ts";
import { recordingLogger } from "./consumers.ts";

/** A producer with short waits, which closes with the test. */
export function testProducer(bootstrapServers: string, config: Record<string, unknown> = {}) {
  const logger = recordingLogger();
  const producer = new KafkaProducer({
    "bootstrap.servers": bootstrapServers,
    "retry.backoff.ms": 20,
    logger,
    ...config,
  });
  onTestFinished(() => producer.close(5000));
  return Object.assign(producer, { warnings: logger.warnings });
}

/** The first `count` lines that Java's console consumer prints for one partition. */
export async function readInJava(cluster, topic: string, count: number, flags: string[] = []): Promise<string[]> {
  const start = ["--topic", topic, "--partition", "0", "--offset", "earliest"];
  const limits = ["--max-messages", String(count), "--timeout-ms", "30000"];
  const { stdout } = await runTool(cluster, "console-consumer", [...start, ...limits, ...flags]);
  return stdout.toString("latin1").split("\n").slice(0, -1);
}

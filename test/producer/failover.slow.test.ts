import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { setTimeout as delay } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test, vi } from "vitest";
import { Janitor } from "../../tools/kafka/janitor.ts";
import { PATIENTLY, Stage, TIMEOUTS } from "../failover/stage.ts";
import { numbered } from "../support/consumers.ts";
import { readInJava, testProducer } from "../support/producers.ts";

const IDLE_MS = 4000;
const stage = new Stage({
  "listener.name.plaintext.connections.max.idle.ms": IDLE_MS,
  "connections.max.idle.ms": IDLE_MS,
});

/** Sends without a pause, one record a batch, from before `fault` until well after it. Each must be stored once. */
async function sendThrough(topic: string, fault: () => Promise<unknown>) {
  const producer = testProducer(stage.cluster.bootstrapServers, { ...TIMEOUTS, "batch.size": 0 });
  const sends = [];
  const timer = setInterval(() => sends.push(producer.send({ topic, value: String(sends.length) })), 5);
  onTestFinished(() => clearInterval(timer));
  const moreAcknowledged = async () => {
    const wanted = sends.length + 100;
    await vi.waitFor(() => expect(producer.metrics().records.total).toBeGreaterThan(wanted), PATIENTLY);
  };
  await moreAcknowledged();
  await fault();
  await moreAcknowledged();
  clearInterval(timer);
  expect((await Promise.all(sends)).map(({ offset }) => String(offset))).toEqual(numbered(sends.length));
  return sends.length;
}

test.each(["kill", "stop", "freeze"])("order holds, with no duplicate, through a leader's %s", async (fault) => {
  const topic = await stage.admin.createTopic({ replicas: [[1, 2, 3]], configs: { "min.insync.replicas": "2" } });
  const count = await sendThrough(topic, () => stage.broker(1)[fault]());
  await (fault === "freeze" ? stage.broker(1).thaw() : stage.broker(1).start());
  await stage.untilInSync(topic);
  expect(await readInJava(stage.cluster, topic, count)).toEqual(numbered(count));
});

test("a partition whose only replica restarts is written to again", async () => {
  const topic = await stage.admin.createTopic({ replicas: [[2]] });
  const count = await sendThrough(topic, async () => {
    await stage.broker(2).stop();
    await vi.waitFor(
      async () => expect(await stage.admin.describe(topic)).toMatchObject([{ leaderId: -1 }]),
      PATIENTLY,
    );
    await stage.broker(2).start();
  });
  expect(await readInJava(stage.cluster, topic, count)).toEqual(numbered(count));
});

test("suspended past every deadline and the brokers' idle limit, it goes on with no failure", async () => {
  const script = fileURLToPath(new URL("./writer-process.ts", import.meta.url));
  const janitor = new Janitor();
  onTestFinished(() => janitor.sweep());
  const limits = { ...TIMEOUTS, "delivery.timeout.ms": 3000, "max.block.ms": 3000 };
  const config = { ...limits, "bootstrap.servers": stage.cluster.bootstrapServers };

  const scenario = async (stopsAfter) => {
    const job = JSON.stringify({ topic: await stage.admin.createTopic(), config, stopsAfter });
    const child = janitor.watch(
      spawn(process.execPath, ["--import", "tsx", script, job], { stdio: ["ignore", "pipe", "inherit"] }),
    );
    const closed = once(child, "close");
    const lines = [];
    for await (const line of createInterface({ input: child.stdout })) {
      if (line === "stopping") await delay(2 * IDLE_MS).then(() => child.kill("SIGCONT"));
      else lines.push(line);
    }
    expect([lines, (await closed)[0]], stopsAfter).toEqual([["offset 0", "offset 1"], 0]);
  };
  await Promise.all(["the first send", "ApiVersions", "Produce"].map(scenario));
});

import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { setTimeout as delay } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test, vi } from "vitest";
import { Janitor } from "../../tools/kafka/janitor.ts";
import { uniqueName } from "../support/admin.ts";
import { numbered, PROTOCOLS } from "../support/consumers.ts";
import { Observed } from "./observed.ts";
import { PATIENTLY, Stage, TIMEOUTS } from "./stage.ts";

const SESSION_MS = 7000;
const PAST_THE_DEADLINES_MS = TIMEOUTS["request.timeout.ms"] + 1000;
const SCRIPT = fileURLToPath(new URL("./reader-process.ts", import.meta.url));

const stage = new Stage({
  "group.consumer.min.session.timeout.ms": SESSION_MS,
  "group.consumer.session.timeout.ms": SESSION_MS,
});

/** A consumer of ten records in a process of its own. Resolves once that has stopped itself. */
async function suspended(protocol: string, when: object) {
  const topic = await stage.admin.createTopic();
  await stage.admin.produce(topic, 0, numbered(10));
  const group = {
    "group.id": uniqueName("group"),
    "group.protocol": protocol,
    ...(protocol === "classic" && { "session.timeout.ms": SESSION_MS, "heartbeat.interval.ms": 500 }),
  };
  const config = {
    ...TIMEOUTS,
    ...group,
    "bootstrap.servers": stage.cluster.bootstrapServers,
    "auto.offset.reset": "earliest",
  };
  const janitor = new Janitor();
  onTestFinished(() => janitor.sweep());
  const args = ["--import", "tsx", SCRIPT, JSON.stringify({ topic, config, ...when })];
  const child = janitor.watch(spawn(process.execPath, args, { stdio: ["ignore", "pipe", "inherit"] }));

  const events = [];
  createInterface({ input: child.stdout }).on("line", (line) => events.push(JSON.parse(line)));
  const until = (event) => vi.waitFor(() => expect(events).toContainEqual(event), PATIENTLY);
  await until({ type: "stopping" });
  events.length = 0;
  return {
    topic,
    group,
    events,
    until,
    resume: () => child.kill("SIGCONT"),
    /** The records' offsets and the listener's calls since it was stopped, in order. */
    story: () =>
      events.filter(({ type }) => type !== "request" && type !== "warning").map(({ type, offset }) => offset ?? type),
    failures: () => events.filter(({ type, outcome }) => type === "request" && outcome !== "answered"),
  };
}

const record = (offset: number) => ({ type: "record", offset });
/** The waiting is most of these tests' time, so the two protocols share it. */
const underBoth = (scenario) => () => Promise.all(PROTOCOLS.map(scenario));

test(
  "suspended in the handshake, it reads the answer that came meanwhile and does not time out",
  underBoth(async (protocol) => {
    const reader = await suspended(protocol, { stopsInHandshake: true });
    await delay(PAST_THE_DEADLINES_MS);
    reader.resume();
    await reader.until(record(9));
    expect(reader.failures()).toEqual([]);
    expect(reader.events.filter(({ type }) => type === "warning")).toEqual([]);
  }),
);

test(
  "suspended past request.timeout.ms but within its session, it asks the coordinator and goes on",
  underBoth(async (protocol) => {
    const reader = await suspended(protocol, { stopsAtOffset: 4 });
    await delay(PAST_THE_DEADLINES_MS);
    reader.resume();
    await stage.admin.produce(reader.topic, 0, ["next"]);
    await reader.until(record(10));

    expect(reader.story()).toEqual([5, 6, 7, 8, 9, 10]);
    expect(reader.failures()).toEqual([]);
    const beforeRecords = reader.events.slice(
      0,
      reader.events.findIndex(({ type }) => type === "record"),
    );
    expect(beforeRecords).toContainEqual({
      type: "request",
      api: expect.stringMatching(/Heartbeat/),
      outcome: "answered",
    });
  }),
);

test("suspended past its session and its connections, it delivers nothing stale, and joins again", async () => {
  const readers = await Promise.all(PROTOCOLS.map((protocol) => suspended(protocol, { stopsAtOffset: 4 })));
  await Promise.all(
    readers.map(async ({ topic, group }) => {
      const successor = new Observed(stage, topic, group);
      await successor.until(() => successor.records.at(-1)?.offset === 9n);
      await successor.consumer.close();
      await stage.admin.produce(topic, 0, ["next"]);
    }),
  );
  // As a broker does after connections.max.idle.ms.
  for (const proxy of stage.cluster.proxies) proxy.cut();

  for (const reader of readers) {
    reader.resume();
    await reader.until(record(10));
    expect(reader.story()).toEqual(["lost", "assigned", 10]);
    expect(reader.events).toContainEqual({
      type: "warning",
      message: expect.stringMatching(/blocked.* for \d{4,} ms/),
    });
  }
});

import { readFileSync } from "node:fs";
import { transformSync } from "esbuild";
import { expect, test } from "vitest";
import { startNode } from "../examples/process.ts";
import { sumOf } from "../opentelemetry/sdk.ts";
import { uniqueName } from "../support/admin.ts";
import { numbered, sharedBroker, take, valuesOf } from "../support/consumers.ts";

const { cluster, admin, consumer } = sharedBroker();

const recipes = new Map(
  readFileSync(new URL("../../docs/recipes.md", import.meta.url), "utf8")
    .split("\n## ")
    .map((section) => [section.split("\n")[0], /```ts\n(.*?)```/s.exec(section)?.[1]] as const)
    .filter(([, code]) => code),
);
const tested: string[] = [];

/** Tests a recipe, with topics and groups of its own. `start` runs it as a process. */
function testRecipe(title: string, topics: Record<string, number>, body) {
  tested.push(title);
  test(title, async () => {
    const prefix = uniqueName("recipe");
    const named = (name: string) => `${prefix}-${name}`;
    await Promise.all(
      Object.entries(topics).map(([name, partitions]) => admin.createTopic({ name: named(name), partitions })),
    );
    const start = (recipe = title, edit = (code: string) => code) => {
      const local = edit(recipes.get(recipe))
        .replaceAll("localhost:9092", cluster.bootstrapServers)
        .replace(/"(?=orders|invoices|prices|billing)/g, `"${prefix}-`);
      const { code } = transformSync(local, { loader: "ts" });
      return startNode(recipe, ["--input-type=module", "--eval", code], { HOST: "127.0.0.1", PORT: "0" });
    };
    const reader = (name: string) => {
      const reading = consumer({ "key.deserializer": "string" });
      reading.assign(Array.from({ length: topics[name] }, (_, partition) => ({ topic: named(name), partition })));
      return reading;
    };
    const committed = async () => {
      const partitions = Array.from({ length: topics.orders }, (_, partition) => ({
        topic: named("orders"),
        partition,
      }));
      return (await consumer({ "group.id": named("billing") }).committed(partitions)).map(({ offset }) =>
        Number(offset),
      );
    };
    const write = (name: string, records, partition = 0) => admin.produce(named(name), partition, records);
    await body({ start, reader, committed, write });
  });
}

const order = (id: number, total = 5) => ({ key: `customer-${id % 4}`, value: JSON.stringify({ id, total }) });
const CLEAN_EXIT = { exitCode: 0, stderr: "" };

testRecipe(
  "An order service",
  { orders: 2, "orders-dlt": 1, invoices: 1 },
  async ({ start, reader, committed, write }) => {
    const orders = Array.from({ length: 40 }, (_, id) => order(id, id === 6 ? 0 : 5));
    await write("orders", orders);
    await write("orders", [{ key: "other", value: "{ not JSON" }], 1);
    const service = start();
    let port: number;
    await service.until((stdout) => (port = /"port":(\d+)/.exec(stdout)?.[1]));
    const get = (path: string) => fetch(`http://127.0.0.1:${port}${path}`);

    const invoices = valuesOf(await take(reader("invoices"), 39)).map((value) => JSON.parse(value).order);
    const ofCustomer = (ids) => [0, 1, 2, 3].map((customer) => ids.filter((id) => id % 4 === customer));
    expect(ofCustomer(invoices)).toEqual(ofCustomer([...orders.keys()].filter((id) => id !== 6)));
    expect(valuesOf(await take(reader("orders-dlt"), 2)).sort()).toEqual(["{ not JSON", orders[6].value]);

    const ready = await get("/ready");
    expect([ready.status, await ready.json()]).toMatchObject([200, [{ state: "running" }, { state: "running" }]]);
    expect((await get("/other")).status).toBe(404);
    const names = [
      "kafka_wire_consumer_retries_total",
      "kafka_wire_consumer_dead_letters_total",
      "messaging_client_sent_messages_total",
      "messaging_process_duration_count",
      "kafka_consumer_records_lag",
    ];
    const scrape = async () => {
      const text = await (await get("/metrics")).text();
      return names.map((name) => sumOf(text, name));
    };
    // We can read a record before the service has its acknowledgement.
    await expect.poll(scrape, { timeout: 30_000 }).toEqual([2, 2, 39, 42, 0]);

    expect(await service.stop("SIGTERM")).toMatchObject({ exitCode: 0 });
    expect(await committed()).toEqual([40, 1]);

    await write("orders", [order(40), order(41)]);
    const hang = 'if (order.id === 41) await new Promise(() => console.log("hanging")); if (!order?.total)';
    const hung = start(undefined, (code) => code.replace("if (!order?.total)", hang).replace("20_000", "2000"));
    await hung.until((stdout) => stdout.includes("hanging"));
    await take(reader("invoices"), 40);
    expect(await hung.stop("SIGTERM")).toMatchObject({ exitCode: 1 });
    expect(await committed()).toEqual([41, 1]);
  },
);

testRecipe("Exactly once", { orders: 1, invoices: 1 }, async ({ start, reader, committed, write }) => {
  const invoices = reader("invoices");
  await write("orders", ["a", "b"]);
  const first = start();
  const before = await take(invoices, 2);
  expect(await first.stop("SIGTERM")).toMatchObject(CLEAN_EXIT);
  await write("orders", ["c"]);
  const second = start();
  expect(valuesOf([...before, ...(await take(invoices, 1))])).toEqual([..."abc"].map((id) => `invoice for ${id}`));
  expect(await second.stop("SIGTERM")).toMatchObject(CLEAN_EXIT);
  expect(await committed()).toEqual([3]);
});

testRecipe("A table from a compacted topic", { prices: 3 }, async ({ start, write }) => {
  await write("prices", [
    { key: "tea", value: "2" },
    { key: "jam", value: "3" },
    { key: "jam", value: null },
  ]);
  await write("prices", [{ key: "oil", value: "9" }], 1);
  const table = start();
  await table.until((stdout) => stdout.includes("loaded"));
  await write("prices", [{ key: "tea", value: "4" }]);
  await table.until((stdout) => stdout.includes("costs"));
  expect(await table.stop("SIGTERM")).toEqual({ ...CLEAN_EXIT, stdout: "loaded 2 prices\ntea costs 4\n" });
});

testRecipe("Replay from a time", { orders: 2 }, async ({ start, write }) => {
  const aged = (value: string, minutes: number) => ({ value, timestamp: Date.now() - minutes * 60_000 });
  await write("orders", [aged("old", 90), aged("recent", 30), aged("new", 0)]);
  await write("orders", [aged("old", 90)], 1);
  expect(await start().exited).toEqual({ ...CLEAN_EXIT, stdout: "recent\nnew\n" });
});

testRecipe("Replay dead letters", { orders: 1, "orders-dlt": 1, invoices: 1 }, async ({ start, reader, write }) => {
  const failing = { ...order(1, 0), headers: [["own", "1"]] };
  await write("orders", [failing]);
  const service = start("An order service");
  await take(reader("orders-dlt"), 1);
  await service.stop("SIGTERM");

  expect(await start().exited).toEqual({ ...CLEAN_EXIT, stdout: "sent back after: The order has no total.\n" });
  expect(await start().exited).toEqual({ ...CLEAN_EXIT, stdout: "" });
  const records = await take(reader("orders"), 2);
  const [original, replayed] = records.map(({ key, value, headers }) => ({ key, value, headers }));
  expect([records.length, replayed]).toEqual([2, original]);
});

testRecipe("Batches that can stop halfway", { orders: 1 }, async ({ start, committed, write }) => {
  const rowsOf = (stdout: string) => stdout.match(/\d+/g) ?? [];
  await write("orders", numbered(500));
  // The first insert lasts until the signal has arrived.
  const untilStopped = 'console.log("inserting"); await new Promise((resolve) => (stop.signal.onabort = resolve))';
  const first = start(undefined, (code) => code.replace("await delay(100)", untilStopped));
  await first.until((stdout) => stdout.includes("inserting"));
  const { stdout, ...exit } = await first.stop("SIGTERM");
  expect([exit, rowsOf(stdout), await committed()]).toEqual([CLEAN_EXIT, numbered(20), [20]]);

  const second = start();
  await second.until((stdout) => stdout.includes("499"));
  expect([...rowsOf(stdout), ...rowsOf((await second.stop("SIGTERM")).stdout)]).toEqual(numbered(500));
});

test("every recipe is run", () => {
  expect(tested).toEqual([...recipes.keys()]);
});

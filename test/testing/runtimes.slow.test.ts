import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { goodReport, newProject, programs, run } from "../runtimes/programs.ts";
import { serveWorker } from "../runtimes/workerd.ts";

const IMPORTS = `
  import { InMemoryKafka } from "kafka-wire/testing";
  import { outcomeOf } from "./job.mjs";`;

const { node24, bun, deno } = programs();
let directory: string;
beforeAll(async () => {
  ({ directory } = await newProject());
});
afterAll(() => rmSync(directory, { recursive: true }));

test.each([
  ["Node 24", [node24]],
  ["Bun", [bun]],
  ["Deno", [deno, "run", "--allow-net", "--allow-read", "--allow-env"]],
])(
  "on %s, the packed package serves clients with and without sockets, and then lets the process exit",
  async (_, [program, ...flags]) => {
    const code = `${IMPORTS}
    const kafka = new InMemoryKafka({ brokers: 3 });
    const outcomes = [await outcomeOf(kafka.config), await outcomeOf({ "bootstrap.servers": await kafka.listen() })];
    await kafka.close();
    console.log(JSON.stringify(outcomes));`;
    writeFileSync(join(directory, "in-memory.mjs"), code);
    const { stdout } = await run(program, [...flags, "in-memory.mjs"], { cwd: directory, timeout: 120_000 });
    expect(JSON.parse(stdout)).toEqual([goodReport("client"), goodReport("client")]);
  },
);

test("in a Worker, it serves clients without sockets, and says that it cannot listen", async () => {
  const code = `${IMPORTS}
    export default {
      async fetch() {
        const kafka = new InMemoryKafka({ brokers: 3 });
        const outcomes = [await outcomeOf(kafka.config), await kafka.listen().catch(({ message }) => message)];
        await kafka.close();
        return Response.json(outcomes);
      },
    };`;
  writeFileSync(join(directory, "in-memory-worker.mjs"), code);
  const ask = await serveWorker(directory, "in-memory-worker.mjs");
  expect(await ask("/")).toEqual([goodReport("broker"), expect.stringContaining("cannot listen")]);
});

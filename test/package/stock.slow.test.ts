import { cpSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { pack, ROOT, run } from "../runtimes/programs.ts";
import { login, TRUST } from "../security/credentials.ts";
import { securedCluster } from "../security/secured-cluster.ts";
import { GOOD_REPORT } from "./stock/report.ts";

const secured = securedCluster(undefined, ["both"]);
const project = mkdtempSync(join(tmpdir(), "kafka-wire-stock-"));
const lambda = mkdtempSync(join(tmpdir(), "kafka-wire-lambda-"));

beforeAll(async () => {
  cpSync(join(ROOT, "test/package/stock"), project, { recursive: true });
  cpSync(join(ROOT, "test/docs/types.ts"), join(project, "esm/types.ts"));
  writeFileSync(join(project, "esm/package.json"), '{ "type": "module" }');
  await run(
    "npm",
    ["install", "--no-audit", "--no-fund", "--ignore-scripts", "--prefer-offline", await pack(project)],
    { cwd: project },
  );
});
afterAll(() => {
  for (const directory of [project, lambda]) rmSync(directory, { recursive: true });
});

/** Rejects, with all that the program printed, unless it exits by itself with 0. */
async function start(command: string, ...args: string[]) {
  const settings = { ...secured.at("both"), ...TRUST, ...login("SCRAM-SHA-256") };
  const PATH = `${join(project, "node_modules/.bin")}:${process.env.PATH}`;
  const env = { PATH, NO_COLOR: "1", KAFKA_SETTINGS: JSON.stringify(settings) };
  const { stdout, stderr } = await run(command, args, { cwd: project, env, timeout: 120_000 }).catch((error) => {
    throw new Error(`${error.message}\n${error.stdout}`);
  });
  return stdout + stderr;
}

async function invoke(file: string) {
  const script = "import(process.argv[1]).then(async (it) => console.log(JSON.stringify(await it.handler())))";
  // Without require(esm), as before Node 20.19.
  return JSON.parse(await start("node", "--no-experimental-require-module", "-e", script, file));
}

describe("Jest", () => {
  test("with no configuration", async () => {
    expect(await start("jest", "plain.spec.js")).toMatch(/^Tests: +1 passed, 1 total/m);
  });

  test("with the in-memory Kafka, under fake timers", async () => {
    const config = JSON.stringify({ fakeTimers: { enableGlobally: true } });
    expect(await start("jest", "--config", config, "in-memory.spec.js")).toMatch(/^Tests: +1 passed, 1 total/m);
  });

  test("with ts-jest", async () => {
    expect(await start("jest", "--preset", "ts-jest", "jest.spec.ts")).toMatch(/^Tests: +8 passed, 8 total/m);
  });

  test("with timers that are fake before the package loads", async () => {
    const config = JSON.stringify({ fakeTimers: { enableGlobally: true } });
    expect(await start("jest", "--config", config, "plain.spec.js")).toMatch(/^Tests: +1 passed, 1 total/m);
  });
});

test.each(["forks", "vmThreads"])("vitest, with the pool %s", async (pool) => {
  expect(await start("vitest", "run", "--pool", pool, "vitest.spec.mts")).toMatch(/Tests +2 passed \(2\)/);
});

const COMPILERS = {
  oldest: "node_modules/typescript-oldest/bin/tsc",
  5: "node_modules/typescript/bin/tsc",
  7: join(ROOT, "node_modules/typescript/bin/tsc"),
};

describe("tsc, which checks our declarations too", () => {
  test("with module commonjs: the output runs, also under the mock timers of node:test", async () => {
    await start("node", COMPILERS[5]);
    expect(await invoke(join(project, "build/lambda.js"))).toMatchObject(GOOD_REPORT);
    expect(await start("node", "--test-reporter=tap", "node-test.js")).toContain("# pass 1");
  });

  test.each([
    ["oldest", "commonjs", "node10"],
    [5, "node16", "node16"],
    [5, "esnext", "bundler"],
    [7, "nodenext", "nodenext"],
  ])("version %s, with module %s and moduleResolution %s", async (version, module, resolution) => {
    const flags = ["--noEmit", "--types", "node", "--module", module, "--moduleResolution", resolution];
    expect(await start("node", COMPILERS[version], ...flags)).toBe("");
  });

  test("version 5 infers and refuses what version 7 does", async () => {
    const flags = ["--noEmit", "--strict", "--types", "node", "--module", "nodenext", "--target", "esnext"];
    expect(await start("node", COMPILERS[5], ...flags, "esm/types.ts")).toBe("");
  });
});

test.each([
  ["index.js", []],
  ["minified.mjs", ["--format=esm", "--minify"]],
  // With conditions of its own, esbuild leaves out `module`.
  ["conditions.js", ["--conditions=production"]],
])("an esbuild bundle for Lambda, %s, runs with no other file", async (name, flags) => {
  const file = join(lambda, name);
  const common = ["--bundle", "--platform=node", "--target=node20", "--log-level=warning", `--outfile=${file}`];
  expect(await start("esbuild", "lambda.ts", ...common, ...flags)).toBe("");
  expect(await invoke(file)).toMatchObject(GOOD_REPORT);
});

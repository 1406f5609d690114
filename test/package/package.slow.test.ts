import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { build } from "esbuild";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { goodReport, newProject, programs, ROOT, run } from "../runtimes/programs.ts";
import { login, TRUST } from "../security/credentials.ts";
import { securedCluster } from "../security/secured-cluster.ts";

const secured = securedCluster(undefined, ["both"]);
const { node24, publint, attw } = programs();
const settings = () => ({ ...secured.at("both"), ...TRUST, ...login("SCRAM-SHA-256") });

function installed(source?: string) {
  const project = { directory: "", tarball: "" };
  beforeAll(async () => void Object.assign(project, await newProject(source)));
  afterAll(() => rmSync(project.directory, { recursive: true }));
  const start = (program: string, ...args: string[]) => run(program, args, { cwd: project.directory });
  const doJob = async (file: string) => JSON.parse((await start(node24, file, JSON.stringify([settings()]))).stdout);
  return { project, start, doJob, at: (name: string) => join(project.directory, name) };
}

// A git install is of the last commit, whatever has changed since.
describe.each([
  ["the tarball", undefined],
  ["a git URL", `git+${pathToFileURL(ROOT)}`],
])("installed from %s", (_, source) => {
  const { start, doJob, at } = installed(source);

  test("it is one package, with its notices", () => {
    expect(readdirSync(at("node_modules")).filter((name) => !name.startsWith("."))).toEqual(["kafka-wire"]);
    expect(existsSync(at("node_modules/kafka-wire/node_modules"))).toBe(false);
    const notices = readFileSync(at("node_modules/kafka-wire/dist/THIRD-PARTY-NOTICES.txt"), "utf8");
    expect(notices.match(/^\S+(?= \d+\.\d+\.\d+ \()/gm)).toEqual([
      "@exodus/bytes",
      "buffer-layout",
      "crc-32",
      "fflate",
      "fzstd",
      "snappyjs",
    ]);
  });

  test("the library produces and consumes", async () => {
    expect(await doJob("main.mjs")).toEqual([goodReport("client")]);
  });

  test("so does the command", async () => {
    const lines = Object.entries(settings()).map(([key, value]) => `${key}=${value}`);
    writeFileSync(at("client.properties"), lines.join("\n"));
    const topic = await secured.admin.createTopic();
    const flags = `--bootstrap-server ${settings()["bootstrap.servers"]} --command-config client.properties --topic ${topic}`;
    const command = "node_modules/.bin/kafka-wire";
    const script = `echo hello | ${command} produce ${flags} && ${command} consume --until-end ${flags}`;
    expect((await start("sh", "-c", script)).stdout).toBe("hello\n");
  });
});

describe("the tarball", () => {
  const { project, start, doJob, at } = installed();

  test("can be required, and its errors are instances of the imported KafkaError too", async () => {
    const script = `
      const { KafkaError } = require("kafka-wire");
      try { require("kafka-wire/protocol").apis.Metadata.response.decode(new Uint8Array(1), 0); } catch (error) {
        import("kafka-wire").then((imported) => console.log(error instanceof KafkaError, error instanceof imported.KafkaError));
      }`;
    expect((await start(node24, "--input-type=commonjs", "-e", script)).stdout).toBe("true true\n");
  });

  test("passes publint and attw", async () => {
    expect((await start(publint, "run", "--strict", project.tarball)).stdout).toContain("All good");
    expect((await start(attw, project.tarball)).stdout).toContain("No problems found");
  });

  async function typeErrors(entries: string[], moreOptions = {}) {
    writeFileSync(at("use.mts"), entries.map((entry, at) => `export * as entry${at} from "${entry}";\n`).join(""));
    const compilerOptions = {
      strict: true,
      noEmit: true,
      module: "nodenext",
      target: "es2022",
      types: [],
      ...moreOptions,
    };
    writeFileSync(at("tsconfig.json"), JSON.stringify({ compilerOptions, files: ["use.mts"] }));
    const checked = await start(process.execPath, join(ROOT, "node_modules/typescript/bin/tsc")).catch(
      (error) => error,
    );
    return [checked.stdout, checked.code];
  }

  test("has types that need no @types/node, but for kafkajs's, which find it by themselves", async () => {
    const { exports } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
    const paths = Object.keys(exports).filter((path) => exports[path].types && path !== "./kafkajs");
    expect(await typeErrors(paths.map((path) => `kafka-wire${path.slice(1)}`))).toEqual(["", undefined]);
    const typeRoots = [join(ROOT, "node_modules/@types")];
    expect(await typeErrors(["kafka-wire/kafkajs"], { typeRoots })).toEqual(["", undefined]);
  });

  test("works as one bundled file, with node_modules gone", async () => {
    const options = { bundle: true, minify: true, platform: "node", format: "esm" } as const;
    await build({ entryPoints: [at("main.mjs")], outfile: at("bundle.mjs"), ...options });
    rmSync(at("node_modules"), { recursive: true });
    expect(await doJob("bundle.mjs")).toEqual([goodReport("client")]);
  });
});

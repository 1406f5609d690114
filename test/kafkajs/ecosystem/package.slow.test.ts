import { createHash } from "node:crypto";
import { once } from "node:events";
import { copyFileSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { HERE, installPackages, ROOT, run } from "./packages.ts";

const load = createRequire(import.meta.url);
const node = (...args: string[]) => run(process.execPath, args);
const scratch = mkdtempSync(join(tmpdir(), "kafka-wire-alias-"));
let tarball: string;

beforeAll(async () => {
  tarball = await installPackages();
});

afterAll(() => rmSync(scratch, { recursive: true }));

test("it exports what kafkajs does, with the same constants, to require and to import", async () => {
  const [ours, original] = [load("kafkajs"), load("original-kafkajs")];
  const shape = (api: object) =>
    JSON.parse(JSON.stringify(api, (_, value) => (typeof value === "function" ? "function" : value)));
  expect(shape(ours)).toEqual(shape(original));
  const imported = await node("-e", 'import("kafkajs").then((api) => console.log(Object.keys(api).join()))');
  expect(imported.trim().split(",")).toEqual(expect.arrayContaining(Object.keys(original)));

  const parents = (api: object) =>
    Object.entries(api).map(([name, value]) => [name, Object.getPrototypeOf(value).name]);
  const errorsOf = (name: string) => parents(load(`${name}/src/errors`)).filter(([key]) => key.startsWith("KafkaJS"));
  expect(errorsOf("kafkajs").sort()).toEqual(errorsOf("original-kafkajs").sort());

  const clientsOf = ({ Kafka }) => {
    const kafka = new Kafka({ brokers: [], logLevel: 0 });
    return [kafka.producer(), kafka.consumer({ groupId: "g" }), kafka.admin()].map(shape);
  };
  expect(clientsOf(ours)).toEqual(clientsOf(original));
});

test("a tracer that replaces the export of src/index.js replaces Kafka", async () => {
  const program = `
    const Kafka = require("kafkajs/src/index.js");
    require.cache[require.resolve("kafkajs/src/index.js")].exports = class Traced extends Kafka {};
    const kafka = new (require("kafkajs").Kafka)({ brokers: [] });
    console.log(kafka.constructor.name, typeof kafka.producer().send);`;
  expect(await node("--input-type=commonjs", "-e", program)).toBe("Traced function\n");
});

describe("its types", () => {
  const compilers = { "4.9": join(HERE, "node_modules/typescript"), "our own": join(ROOT, "node_modules/typescript") };
  const cases = Object.keys(compilers).flatMap((version) =>
    ["kafkajs", "original-kafkajs"].map((name) => [version, name]),
  );

  test.each(cases)("TypeScript %s compiles a typical program against %s", async (version, name) => {
    const project = join(HERE, ".cache", "tsconfig.json");
    const paths = { kafkajs: [`../node_modules/${name}/types/index.d.ts`] };
    // Today's compiler finds fault with these old types of Node's.
    const skipLibCheck = version !== "4.9";
    const compilerOptions = { strict: true, noEmit: true, module: "node16", target: "es2020", types: ["node"] };
    const config = { compilerOptions: { ...compilerOptions, skipLibCheck, paths }, files: ["../typed.cts"] };
    writeFileSync(project, JSON.stringify(config));
    expect(await node(join(compilers[version], "bin/tsc"), "-p", project)).toBe("");
  });

  test("the names in kafkajs's types are there, except those of its private objects", async () => {
    const ts = load("typescript");
    const namesOf = (name: string) => {
      const file = join(HERE, "node_modules", name, "types/index.d.ts");
      const program = ts.createProgram([file], { moduleResolution: ts.ModuleResolutionKind.NodeJs });
      const checker = program.getTypeChecker();
      const exported = checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(file)));
      return exported.map((symbol) => symbol.name);
    };
    const ours = new Set(namesOf("kafkajs"));
    const helpers = ["Without", "XOR", "SASLMechanismOptionsMap", "SASLMechanismOptions"];
    const ofPrivateObjects = ["CoordinatorMetadata", "ApiVersions", "Broker", "ConsumerGroup"];
    expect(namesOf("original-kafkajs").filter((name) => !ours.has(name))).toEqual([...helpers, ...ofPrivateObjects]);
  });
});

describe("the lines in the docs", () => {
  const page = readFileSync(join(ROOT, "docs/kafkajs.md"), "utf8");
  const blockFor = (manager: string) =>
    page.match(new RegExp(`\\*\\*${manager}\\*\\*.*?\`\`\`json\n(.*?)\`\`\``, "s"))?.[1] ?? "";
  const managers = [
    { name: "npm", docs: "npm", command: ["npm", "install", "--no-audit"] },
    { name: "pnpm", docs: "pnpm", command: [join(HERE, "node_modules/pnpm/bin/pnpm.cjs"), "install"] },
    { name: "Yarn 1", docs: "Yarn", command: [join(HERE, "node_modules/yarn/bin/yarn.js"), "install"] },
    { name: "Yarn 4", docs: "Yarn", command: [join(HERE, "node_modules/yarn-berry/bin/yarn.js"), "install"] },
  ];
  /** The only registry that the installs know. It has our package, and a library that depends on kafkajs. */
  const tarballs = new Map<string, { manifest: { name: string; version: string }; bytes: Buffer }>();
  const registry = createServer(({ url = "", headers }, response) => {
    const [, name, isTarball] = decodeURIComponent(url).match(/^\/(.*?)(\/-\/.*)?$/) ?? [];
    const { manifest, bytes } = tarballs.get(name) ?? {};
    if (!manifest || isTarball) return void response.writeHead(bytes ? 200 : 404).end(bytes);
    const { version } = manifest;
    const tarball = `http://${headers.host}/${name}/-/${basename(name)}-${version}.tgz`;
    const dist = { tarball, shasum: createHash("sha1").update(bytes).digest("hex") };
    const versions = { [version]: { ...manifest, name, dist } };
    response.end(
      JSON.stringify({ name, "dist-tags": { latest: version }, versions, time: { [version]: new Date(0) } }),
    );
  });

  beforeAll(async () => {
    const library = join(scratch, "package");
    const manifest = { name: "uses-kafkajs", version: "1.0.0", dependencies: { kafkajs: "^2.2.0" } };
    mkdirSync(library);
    writeFileSync(join(library, "package.json"), JSON.stringify(manifest));
    writeFileSync(join(library, "index.js"), 'module.exports = require("kafkajs");');
    await run("tar", ["-czf", "library.tgz", "package"], scratch);
    tarballs.set(manifest.name, { manifest, bytes: readFileSync(join(scratch, "library.tgz")) });
    tarballs.set("@your-scope/kafkajs", { manifest: load("kafkajs/package.json"), bytes: readFileSync(tarball) });
    await once(registry.listen(0, "127.0.0.1"), "listening");
    return () => void registry.close();
  });

  const cases = managers.flatMap((manager) => ["a tarball", "a registry"].map((source) => ({ ...manager, source })));
  test.each(cases)("$name gives our package from $source to a program and its libraries", async (given) => {
    const project = mkdtempSync(join(scratch, "project-"));
    const alias = page.match(/`(npm:[^`]+)`/)?.[1] ?? "";
    const block = blockFor(given.docs);
    const lines = JSON.parse(given.source === "a tarball" ? block : block.replace(/file:[^"]+/g, alias));
    lines.dependencies["uses-kafkajs"] = "1.0.0";
    writeFileSync(join(project, "package.json"), JSON.stringify({ name: "project", private: true, ...lines }));
    copyFileSync(tarball, join(project, basename(tarball)));

    const url = `http://127.0.0.1:${(registry.address() as AddressInfo).port}`;
    const env = {
      HOME: project,
      CI: "",
      npm_config_registry: url,
      npm_config_cache: join(project, ".cache"),
      npm_config_update_notifier: "false",
      NPM_CONFIG_REGISTRY: url,
      ...(given.name === "Yarn 1" && { YARN_REGISTRY: url, YARN_DISABLE_SELF_UPDATE_CHECK: "true" }),
      ...(given.name === "Yarn 4" && {
        YARN_NPM_REGISTRY_SERVER: url,
        YARN_UNSAFE_HTTP_WHITELIST: "127.0.0.1",
        YARN_ENABLE_TELEMETRY: "0",
        YARN_NODE_LINKER: "node-modules",
      }),
    };
    const [program, ...args] = given.name === "npm" ? given.command : [process.execPath, ...given.command];
    await run(program, args, project, env);
    const check = 'console.log(require("kafkajs/package.json").name, require("uses-kafkajs") === require("kafkajs"))';
    expect(await run(process.execPath, ["-e", check], project)).toBe("kafka-wire-kafkajs true\n");
  });
});

// Makes dist/: the bundles with their WebAssembly kernels, the licences of the libraries in them, and the declarations.
import { spawnSync } from "node:child_process";
import { chmodSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { embedKernels } from "./kernels.mjs";
import { thirdPartyNotices } from "./notices.mjs";

const root = fileURLToPath(new URL("..", import.meta.url));
process.chdir(root);
await embedKernels();
rmSync("dist", { recursive: true, force: true });

/** To add an entry, list it in package.json. The source of `kafka-wire/NAME` is src/NAME/index.ts. */
const ENTRIES = Object.entries(JSON.parse(readFileSync("package.json", "utf8")).exports)
  .filter(([, targets]) => targets.types)
  .map(([path, targets]) => ({ name: path.slice(2) || "index", source: `src${path.slice(1)}/index.ts`, targets }));
/** These share their chunks. Any other entry is bundled alone, so that it adds nothing to what the clients load. */
const CORE = ["index", "protocol", "network", "debug"];
/** Nobody imports the parts. Each keeps a client in chunks of its own, which a user's bundler can leave out whole. */
const PARTS = {
  "parts/consumer": "src/consumer/kafka-consumer.ts",
  "parts/share-consumer": "src/consumer/share/kafka-share-consumer.ts",
  "parts/producer": "src/producer/kafka-producer.ts",
  "parts/admin": "src/admin/admin-client.ts",
  // A bundler cannot see that defining a codec has no side effects, so each needs a chunk too.
  ...Object.fromEntries(readdirSync("src/protocol/apis").map((name) => [`parts/${name}`, `src/protocol/apis/${name}`])),
  "parts/consumer-offsets": "src/protocol/consumer-offsets/decode.ts",
  "parts/records": "src/protocol/records/decode-records.ts",
};

/** Bundles the entries that have this export condition. */
function bundlesFor(condition, options, parts = {}) {
  const entries = ENTRIES.filter(({ targets }) => targets[condition]).map(({ name, source }) => [name, source]);
  const core = [...entries.filter(([name]) => CORE.includes(name)), ...Object.entries(parts)];
  const others = entries.filter(([name]) => !CORE.includes(name)).map((entry) => [entry]);
  return [core, ...others].map((group) => bundle({ entryPoints: Object.fromEntries(group), ...options }));
}

async function bundle(options) {
  const { metafile, outputFiles } = await build({
    absWorkingDir: root,
    bundle: true,
    // Entries share their common code, so a program that imports several loads it once.
    splitting: true,
    chunkNames: "chunks/[hash]",
    format: "esm",
    platform: "node",
    target: "node20",
    metafile: true,
    write: false,
    logLevel: "warning",
    ...options,
  }).catch((error) => {
    if (!error.errors) throw error;
    process.exit(1); // esbuild has printed them
  });
  for (const { path, text } of outputFiles) {
    if (basename(dirname(path)) === "parts") continue;
    mkdirSync(dirname(path), { recursive: true });
    // No chunk has side effects, and a user's bundler would warn of each import that is made only for them.
    writeFileSync(path, text.replace(/^import "\.[^"]+";\n/gm, ""));
  }
  return Object.values(metafile.outputs);
}

const outputs = await Promise.all([
  // Every chunk slows an import, so what runtimes load is cut by its own entries alone.
  ...bundlesFor("default", { outdir: "dist" }),
  // esbuild cannot split CommonJS, so each entry is whole.
  ...bundlesFor("require", {
    outdir: "dist",
    outExtension: { ".js": ".cjs" },
    format: "cjs",
    splitting: false,
    // Jest refuses `import()`.
    supported: { "dynamic-import": false },
    logOverride: { "empty-import-meta": "error" },
  }),
  ...bundlesFor("module", { outdir: "dist/module" }, PARTS),
  bundle({ entryPoints: { cli: "src/cli/main.ts" }, outdir: "dist", chunkNames: "cli/[hash]" }),
  ...bundlesFor(
    "workerd",
    {
      outdir: "dist/workerd",
      platform: "browser",
      conditions: ["workerd"],
      external: ["cloudflare:sockets"],
    },
    PARTS,
  ),
]);

const cli = readFileSync("dist/cli.js", "utf8");
if (!cli.startsWith("#!")) writeFileSync("dist/cli.js", `#!/usr/bin/env node\n${cli}`);
chmodSync("dist/cli.js", 0o755);

writeFileSync("dist/THIRD-PARTY-NOTICES.txt", thirdPartyNotices(outputs.flat()));

const tsc = spawnSync(process.execPath, ["node_modules/typescript/bin/tsc"], { stdio: "inherit" });
if (tsc.status !== 0) process.exit(tsc.status ?? 1);

// kafkajs's constants are enums to the compiler, and plain objects at run time. Only a declaration can say that.
for (const name of ["logger", "admin/constants", "producer/compression"]) {
  const path = `dist/types/kafkajs/${name}.d.ts`;
  const constants = /^export declare const (\w+): \{([^}]+)\};\nexport type \1 = .+$/gm;
  const asEnum = (_, type, fields) =>
    `export declare enum ${type} {${fields.replace(/readonly (\w+): (\d+);/g, "$1 = $2,")}}`;
  writeFileSync(path, readFileSync(path, "utf8").replace(constants, asEnum));
}

// The declarations count as CommonJS, and the ES modules re-export them. So both see the same types, even of a class
// with private fields.
writeFileSync("dist/types/package.json", '{ "type": "commonjs" }\n');
for (const { name, source } of ENTRIES) {
  writeFileSync(`dist/${name}.d.ts`, `export * from "${source.replace(/^src(.*)\.ts$/, "./types$1.js")}";\n`);
}

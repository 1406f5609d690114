// Makes dist/: the bundles with their WebAssembly kernels, the licences of the libraries in them, and the declarations.
import { spawnSync } from "node:child_process";
import { chmodSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { embedKernels } from "./kernels.mjs";
import { thirdPartyNotices } from "./notices.mjs";

const root = fileURLToPath(new URL("..", import.meta.url));
process.chdir(root);
await embedKernels();
rmSync("dist", { recursive: true, force: true });

const LIBRARY = {
  index: "src/index.ts",
  protocol: "src/protocol/index.ts",
  network: "src/network/index.ts",
};
/** It needs files and listening sockets, which a Worker lacks. */
const DEBUG = { debug: "src/debug/index.ts" };
/** Nobody imports the parts. Each keeps a client in chunks of its own, which a user's bundler can leave out whole. */
const FOR_BUNDLERS = {
  ...LIBRARY,
  "parts/consumer": "src/consumer/kafka-consumer.ts",
  "parts/producer": "src/producer/kafka-producer.ts",
  "parts/admin": "src/admin/admin-client.ts",
};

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
  bundle({ entryPoints: { ...LIBRARY, ...DEBUG }, outdir: "dist" }),
  // esbuild cannot split CommonJS, so each entry is whole.
  bundle({
    entryPoints: { ...LIBRARY, ...DEBUG },
    outdir: "dist",
    outExtension: { ".js": ".cjs" },
    format: "cjs",
    splitting: false,
    // Jest refuses `import()`.
    supported: { "dynamic-import": false },
    logOverride: { "empty-import-meta": "error" },
  }),
  bundle({ entryPoints: { ...FOR_BUNDLERS, ...DEBUG }, outdir: "dist/module" }),
  bundle({ entryPoints: { cli: "src/cli/main.ts" }, outdir: "dist", chunkNames: "cli/[hash]" }),
  bundle({
    entryPoints: FOR_BUNDLERS,
    outdir: "dist/workerd",
    platform: "browser",
    conditions: ["workerd"],
    external: ["cloudflare:sockets"],
  }),
]);

const cli = readFileSync("dist/cli.js", "utf8");
if (!cli.startsWith("#!")) writeFileSync("dist/cli.js", `#!/usr/bin/env node\n${cli}`);
chmodSync("dist/cli.js", 0o755);

writeFileSync("dist/THIRD-PARTY-NOTICES.txt", thirdPartyNotices(outputs.flat()));

const tsc = spawnSync(process.execPath, ["node_modules/typescript/bin/tsc"], { stdio: "inherit" });
if (tsc.status !== 0) process.exit(tsc.status ?? 1);

// The declarations count as CommonJS, and the ES modules re-export them. So both see the same types, even of a class
// with private fields.
writeFileSync("dist/types/package.json", '{ "type": "commonjs" }\n');
for (const [name, source] of Object.entries({ ...LIBRARY, ...DEBUG })) {
  writeFileSync(`dist/${name}.d.ts`, `export * from "${source.replace(/^src(.*)\.ts$/, "./types$1.js")}";\n`);
}

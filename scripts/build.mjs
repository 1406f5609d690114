// Makes dist/: the bundle, the licences of the libraries in it, and the declarations.
import { spawnSync } from "node:child_process";
import { chmodSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { thirdPartyNotices } from "./notices.mjs";

const root = fileURLToPath(new URL("..", import.meta.url));
process.chdir(root);
rmSync("dist", { recursive: true, force: true });

const { metafile } = await build({
  absWorkingDir: root,
  entryPoints: {
    index: "src/index.ts",
    protocol: "src/protocol/index.ts",
    network: "src/network/index.ts",
    cli: "src/cli/main.ts",
  },
  outdir: "dist",
  bundle: true,
  // Entries share their common code, so there is one KafkaError and `instanceof` works across them.
  splitting: true,
  chunkNames: "chunks/[hash]",
  format: "esm",
  platform: "node",
  target: "node20",
  metafile: true,
  logLevel: "warning",
}).catch((error) => {
  if (!error.errors) throw error;
  process.exit(1); // esbuild has printed them
});

const cli = readFileSync("dist/cli.js", "utf8");
if (!cli.startsWith("#!")) writeFileSync("dist/cli.js", `#!/usr/bin/env node\n${cli}`);
chmodSync("dist/cli.js", 0o755);

writeFileSync("dist/THIRD-PARTY-NOTICES.txt", thirdPartyNotices(metafile));

const tsc = spawnSync(process.execPath, ["node_modules/typescript/bin/tsc"], { stdio: "inherit" });
process.exitCode = tsc.status ?? 1;

import { execFile } from "node:child_process";
import { cpSync, mkdtempSync, readdirSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { install } from "../../scripts/install.mjs";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const HERE = join(ROOT, "test/runtimes");
const MODULES = join(HERE, "node_modules");

export const run = promisify(execFile);

/** The real programs from npm. Each has a package for this platform, which spares us its install script. */
export function programs() {
  install(HERE, "Bun, Deno, workerd, Node 20 and 24, and the package checkers");
  const find = (scope: string, prefix: string, path: string) => {
    const name = readdirSync(join(MODULES, scope)).find((each) => each.startsWith(prefix));
    return join(MODULES, scope, name, path);
  };
  const system = process.platform === "darwin" ? "bin-darwin" : process.platform;
  return {
    node20: find(".", `node20-${system}-`, "bin/node"),
    node24: find(".", `node-${system}-`, "bin/node"),
    bun: find("@oven", "bun-", "bin/bun"),
    deno: find("@deno", process.platform, "deno"),
    workerd: find("@cloudflare", "workerd-", "bin/workerd"),
    publint: join(MODULES, ".bin/publint"),
    attw: join(MODULES, ".bin/attw"),
  };
}

/** Packs what is built into `directory`, and returns the tarball's path. */
export async function pack(directory: string) {
  await run("npm", ["pack", "--ignore-scripts", "--pack-destination", directory], { cwd: ROOT });
  return join(
    directory,
    readdirSync(directory).find((name) => name.endsWith(".tgz")),
  );
}

/** A new project outside the checkout, with the job and the examples. It installs `source`, or else our tarball. */
export async function newProject(source?: string) {
  const directory = mkdtempSync(join(tmpdir(), "kafka-wire-project-"));
  writeFileSync(join(directory, "package.json"), '{ "private": true }');
  for (const name of ["job.mjs", "main.mjs", "streams.mjs", "worker.mjs", "telemetry-worker.mjs"])
    cpSync(join(HERE, name), join(directory, name));
  cpSync(join(ROOT, "examples"), join(directory, "examples"), { recursive: true });
  const tarball = source ? undefined : await pack(directory);
  await run("npm", ["install", "--no-audit", "--no-fund", source ?? tarball], { cwd: directory });
  return { directory, tarball };
}

/** What job.mjs gives when all is well. */
export function goodReport(zstdBy: "client" | "broker") {
  const by = (who: string) => ({ by: who, right: 500, committed: 500 });
  return { gzip: by("client"), snappy: by("client"), lz4: by("client"), zstd: by(zstdBy) };
}

// The libraries that users bring. They are large, so only these tests install them.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { requireProgram } from "../debug/tools.ts";

export const HERE = dirname(fileURLToPath(import.meta.url));
/** For generated files. Code in it can import the packages. */
export const SCRATCH = join(HERE, ".cache");

export const load = createRequire(import.meta.url);

export function npm(...args: string[]): void {
  execFileSync("npm", args, { cwd: HERE, stdio: "pipe" });
}

/** Installs only if the lock file has changed, which keeps the build of `kerberos`. */
export function installPackages(): void {
  mkdirSync(SCRATCH, { recursive: true });
  const lock = readFileSync(join(HERE, "package-lock.json"), "utf8");
  const installed = join(HERE, "node_modules/.installed-lock");
  if (existsSync(installed) && readFileSync(installed, "utf8") === lock) return;
  // The script of `kerberos` would download a binary from outside the registry.
  npm("ci", "--ignore-scripts");
  writeFileSync(installed, lock);
}

export function buildKerberos(): void {
  if (existsSync(join(HERE, "node_modules/kerberos/build/Release/kerberos.node"))) return;
  requireProgram(["krb5-config"], "apt install libkrb5-dev");
  // Node's headers are installed beside it.
  npm("run", "build:kerberos", "--", `--nodedir=${join(process.execPath, "../..")}`);
}

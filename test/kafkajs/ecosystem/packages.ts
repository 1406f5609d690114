// The libraries that kafkajs programs use, with our packed package in the place of kafkajs.
import { execFile } from "node:child_process";
import { mkdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { install } from "../../../scripts/install.mjs";

export const HERE = dirname(fileURLToPath(import.meta.url));
export const ROOT = join(HERE, "../../..");

/** Resolves with what the program has printed. A failure shows it too. */
export async function run(program: string, args: string[], cwd = HERE, env: object = {}): Promise<string> {
  const options = { cwd, env: { ...process.env, ...env }, timeout: 200_000 };
  const { stdout } = await promisify(execFile)(program, args, options).catch((error) => {
    throw new Error(`${error.message}${error.stdout}`);
  });
  return stdout;
}

/** Packs the current build, and returns the tarball's path. */
export async function installPackages(): Promise<string> {
  install(HERE, "the libraries that use kafkajs");
  const installed = join(HERE, "node_modules/kafkajs");
  rmSync(installed, { recursive: true, force: true });
  for (const directory of [installed, join(HERE, ".cache")]) mkdirSync(directory, { recursive: true });
  await run(process.execPath, [join(ROOT, "scripts/kafkajs-package.mjs")]);
  const pack = ["pack", "--ignore-scripts", "--silent", "--pack-destination=.cache", join(ROOT, "packages/kafkajs")];
  const tarball = join(HERE, ".cache", (await run("npm", pack)).trim());
  await run("tar", ["-xzf", tarball, "--strip-components=1", "-C", installed]);
  return tarball;
}

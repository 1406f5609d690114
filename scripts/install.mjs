// This runs before anything is installed, so it may use only Node itself.
import { spawnSync } from "node:child_process";
import { statSync } from "node:fs";
import { join } from "node:path";

/** Shows the command's output only if it fails, and then exits. */
export function runQuietly(command, cwd) {
  const { status, stdout, stderr } = spawnSync(command, { cwd, shell: true, encoding: "utf8" });
  if (status === 0) return;
  console.error(`${stdout}${stderr}\n"${command}" failed.`);
  process.exit(status ?? 1);
}

/** Installs what the directory's lock file lists, unless that has been done since it last changed. */
export function install(directory, what) {
  const modified = (path) => statSync(join(directory, path), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  // npm writes this file last, so an interrupted install does not count.
  if (modified("node_modules/.package-lock.json") >= modified("package-lock.json")) return;
  console.error(`Installing ${what}`);
  // No dependency needs its install script, and our own would build a second time.
  runQuietly("npm ci --include=dev --ignore-scripts --no-audit --no-fund", directory);
}

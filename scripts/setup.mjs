// Makes a fresh clone ready to run. It runs before anything is installed, so it may use only Node itself.
import { spawnSync } from "node:child_process";
import { statSync } from "node:fs";
import { fileURLToPath } from "node:url";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));

const modified = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

/** Shows the command's output only if it fails. */
function run(command) {
  const { status, stdout, stderr } = spawnSync(command, { shell: true, encoding: "utf8" });
  if (status === 0) return;
  console.error(`${stdout}${stderr}\n"${command}" failed.`);
  process.exit(status ?? 1);
}

// npm writes this file last, so an interrupted install does not count.
if (modified("node_modules/.package-lock.json") < modified("package-lock.json")) {
  console.error("Installing the development dependencies");
  // No dependency needs its install script, and our own would build a second time.
  run("npm ci --include=dev --ignore-scripts --no-audit --no-fund");
}
run("node scripts/build.mjs");

import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";

/** The Node 24 that npm installed for this platform, since the peers need a recent one; else the running Node. */
export function findNode(): { path: string; description: string } {
  const system = { darwin: "bin-darwin", win32: "win" }[process.platform as string] ?? process.platform;
  const path = fileURLToPath(new URL(`node_modules/node-${system}-${process.arch}/bin/node`, import.meta.url));
  const { status, stdout } = spawnSync(path, ["-p", "process.versions.node"], { encoding: "utf8" });
  if (status === 0) return { path, description: `Node ${stdout.trim()}` };
  const description = `the running Node, ${process.versions.node} (no package of Node 24 runs on this platform)`;
  return { path: process.execPath, description };
}

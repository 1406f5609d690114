import { execFileSync } from "node:child_process";
import { programs } from "../test/runtimes/programs.ts";

export const RUNTIMES = { node24: "Node 24", node20: "Node 20", bun: "Bun", deno: "Deno" };
export type Runtime = keyof typeof RUNTIMES;

/** The program and its flags. It is installed on first use. */
export function commandOf(runtime: Runtime): string[] {
  // Deno lets a script read /proc only with every permission.
  return [programs()[runtime], ...(runtime === "deno" ? ["run", "--allow-all"] : [])];
}

export function describeRuntime(runtime: Runtime): string {
  const [version] = /\d+\.\d+\.\d+/.exec(execFileSync(programs()[runtime], ["--version"], { encoding: "utf8" }));
  return `${RUNTIMES[runtime].split(" ")[0]} ${version}`;
}

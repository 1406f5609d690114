import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { onTestFinished } from "vitest";
import { pem } from "../security/credentials.ts";
import { programs, ROOT } from "./programs.ts";

/** Bundles a Worker as Wrangler does, and serves it for one test. It may reach loopback only, and trusts our CA. */
export async function serveWorker(directory: string, entry: string, variables: Record<string, string> = {}) {
  await build({
    absWorkingDir: directory,
    entryPoints: [entry],
    outfile: "bundled-worker.js",
    bundle: true,
    format: "esm",
    conditions: ["workerd", "worker", "browser"],
    // For the libraries that a Worker uses beside ours.
    nodePaths: [join(ROOT, "node_modules")],
    external: ["cloudflare:*"],
  });
  const bindings = Object.entries(variables).map(([name, text]) => `(name = "${name}", text = "${text}")`);
  // At this date no node: module exists without a flag.
  const config = `
    using Workerd = import "/workerd/workerd.capnp";
    const config :Workerd.Config = (
      services = [
        (name = "main", worker = (
          modules = [(name = "main", esModule = embed "bundled-worker.js")],
          compatibilityDate = "2025-01-01",
          bindings = [${bindings}],
        )),
        (name = "internet", network = (
          allow = ["local"],
          tlsOptions = (trustedCertificates = [${JSON.stringify(pem("ca.pem"))}]),
        )),
      ],
      sockets = [(name = "http", address = "127.0.0.1:0", http = (), service = "main")],
    );`;
  writeFileSync(join(directory, "worker.capnp"), config);
  const child = spawn(programs().workerd, ["serve", "worker.capnp", "--control-fd=3"], {
    cwd: directory,
    stdio: ["ignore", "inherit", "inherit", "pipe"],
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  const [listening] = await Promise.race([once(child.stdio[3], "data"), once(child, "exit")]);
  const { port } = JSON.parse(listening);
  return async (path: string, body?: string) => {
    const response = await fetch(`http://127.0.0.1:${port}${path}`, { method: body ? "POST" : "GET", body });
    return response.ok ? response.json() : response.text();
  };
}

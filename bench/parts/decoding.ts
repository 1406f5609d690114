import { spawnSync } from "node:child_process";
import { rmSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { writeLargeCapture } from "../../test/debug/large.ts";
import { requireProgram } from "../../test/debug/tools.ts";
import { cached } from "../cache.ts";
import { fixed, printTable, printTarget, whole } from "../report.ts";

const CLI = fileURLToPath(new URL("../../dist/cli.js", import.meta.url));
const PEAK = new URL("../lap/peak.mjs", import.meta.url).href;
const FILE_BYTES = 1e9;
/** One partition's share of a fetch, by default. */
const RESPONSE_BYTES = 1024 * 1024;

/** Has `decode` and tshark print every field of a 1 GB capture, once each. */
export function timeDecoding(node: string): void {
  const tshark = requireProgram(["tshark"], "apt install tshark, or brew install wireshark");
  const [path, page] = [cached("large.pcapng"), cached("large.html")];
  const ours = (...args: string[]) => time(node, "--import", PEAK, CLI, ...args, path);
  try {
    const records = writeLargeCapture(path, FILE_BYTES, RESPONSE_BYTES);
    const rows = {
      "`decode`": ours("decode"),
      "`decode --json`": ours("decode", "--json"),
      "`report`": ours("report", "--output", page),
    };
    const theirs = time(tshark, "-V", "-r", path);
    printTable(
      [`1 GB, ${whole(records)} records`, "Seconds", "Against `tshark -V`", "Peak RSS, MB"],
      Object.entries({ ...rows, "`tshark -V`": theirs }).map(([title, { seconds, megabytes }]) => {
        return [title, fixed(seconds, 1), fixed(seconds / theirs.seconds), whole(megabytes)];
      }),
    );
    const { seconds, megabytes } = rows["`decode`"];
    const found = `${fixed(seconds / theirs.seconds)} of its time, in ${whole(megabytes)} MB`;
    printTarget(
      "`decode` faster than `tshark -V`, in under 200 MB",
      found,
      seconds < theirs.seconds && megabytes < 200,
    );
  } finally {
    for (const file of [path, page]) rmSync(file, { force: true });
  }
}

function time(program: string, ...args: string[]) {
  const startedAt = performance.now();
  const { status, stderr } = spawnSync(program, args, { stdio: ["ignore", "ignore", "pipe"], encoding: "utf8" });
  if (status !== 0) throw new Error(`${program} failed: ${stderr}`);
  return {
    seconds: (performance.now() - startedAt) / 1000,
    megabytes: Number(/^peak (\d+)$/m.exec(stderr)?.[1]) / 1e6,
  };
}

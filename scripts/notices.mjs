import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

/** The licence of every package that has code in the bundle, going by the outputs in esbuild's metafile. */
export function thirdPartyNotices(outputs) {
  const directories = outputs
    .flatMap((output) => Object.entries(output.inputs))
    .filter(([, input]) => input.bytesInOutput > 0)
    .flatMap(([path]) => path.match(/^.*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? []);
  const notices = [...new Set(directories)].sort().map(notice);
  return ["kafka-wire includes code from these packages.\n", ...notices].join(`\n${"=".repeat(80)}\n`);
}

function notice(directory) {
  const read = (file) => readFileSync(join(directory, file), "utf8");
  const { name, version, license } = JSON.parse(read("package.json"));
  const files = readdirSync(directory).filter((file) => /^(licen[cs]e|notice)/i.test(file));
  if (files.length === 0) throw new Error(`${name} is in the bundle, but has no licence file to pass on.`);
  return `${name} ${version} (${license})\n\n${files.map((file) => read(file).trimEnd()).join("\n\n")}\n`;
}

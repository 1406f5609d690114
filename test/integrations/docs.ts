import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { HERE, SCRATCH } from "./packages.ts";

const ROOT = join(HERE, "../..");

/** The first code block in that language under a heading of the docs. */
export function blockOf(page: string, heading: string, language = "js"): string {
  const text = readFileSync(join(ROOT, "docs", page), "utf8");
  const [, section] = text.split(new RegExp(`^#+ ${heading}\n`, "m"));
  return section.split(`\`\`\`${language}\n`)[1].split("```")[0];
}

export function writeModule(name: string, code: string): string {
  const file = join(SCRATCH, name);
  writeFileSync(file, code);
  return file;
}

/** What the compiler says about this code, with the built package's types and the libraries' own. */
export function typeErrorsOf(name: string, code: string): string {
  const compilerOptions = {
    strict: true,
    noEmit: true,
    skipLibCheck: true,
    module: "nodenext",
    target: "esnext",
    types: ["node"],
    paths: { "kafka-wire": [join(ROOT, "dist/index.d.ts")] },
  };
  const files = [writeModule(`${name}.mts`, code)];
  const project = writeModule(`${name}.json`, JSON.stringify({ compilerOptions, files }));
  const tsc = join(ROOT, "node_modules/typescript/bin/tsc");
  const { stdout, stderr } = spawnSync(process.execPath, [tsc, "-p", project], { encoding: "utf8" });
  return stdout + stderr;
}

/** The `settings` that the code under a heading of security.md makes. */
export async function settingsOf(heading: string): Promise<Record<string, unknown>> {
  const file = writeModule(
    `${heading.replaceAll(" ", "-")}.mjs`,
    `${blockOf("security.md", heading)}export { settings };`,
  );
  return (await import(file)).settings;
}

/** What the compiler says when that code is written in a constructor's call. */
export function typeErrorsOfSettings(heading: string): string {
  const code = blockOf("security.md", heading)
    .replace(
      "const settings = {",
      'import { KafkaProducer } from "kafka-wire";\nnew KafkaProducer({ "bootstrap.servers": "a:1",',
    )
    .replace(/;\n$/, ");");
  return typeErrorsOf(heading.replaceAll(" ", "-"), code);
}

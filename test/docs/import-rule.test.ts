import { spawnSync } from "node:child_process";
import { copyFileSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test } from "vitest";

const root = fileURLToPath(new URL("../..", import.meta.url));

const FILES = {
  "src/consumer/down.ts": 'export { one } from "../common/one.ts";',
  "src/common/one.ts": "export const one = 1;",
  "src/runtime/node.ts": 'export { connect } from "node:net";',
  "src/protocol/records/up.ts": 'export { one } from "../../consumer/down.ts";',
  "src/network/node.ts": 'export { connect } from "node:net";',
  "src/cluster/global.ts": "export const pid = process.pid;",
  "src/consumer/group/top.ts": "export type Top = 1;",
  "src/consumer/fetch/up.ts": 'export type { Top } from "../group/top.ts";',
  "src/consumer/consumer.ts": 'export type { Top } from "./group/top.ts";',
  "src/consumer/group/facade.ts": 'export type { Top } from "../consumer.ts";',
  "src/producer/sending/a.ts": 'import type { B } from "./b.ts";\nexport type A = B[];',
  "src/producer/sending/b.ts": 'import type { A } from "./a.ts";\nexport type B = A[];',
  "src/producer/config.ts": 'export type { A } from "./sending/a.ts";',
  "src/common/a.ts": 'import { b } from "./b.ts";\nexport const a = () => b;',
  "src/common/b.ts": 'import { a } from "./a.ts";\nexport const b = () => a;',
};

test("the linter refuses an upward import, Node outside the runtime, and a cycle, in types too", () => {
  const directory = mkdtempSync(join(tmpdir(), "kafka-wire-lint-"));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  for (const name of ["biome.json", ".gitignore"]) copyFileSync(join(root, name), join(directory, name));
  for (const [path, text] of Object.entries(FILES)) {
    mkdirSync(dirname(join(directory, path)), { recursive: true });
    writeFileSync(join(directory, path), text);
  }
  const biome = join(root, "node_modules/@biomejs/biome/bin/biome");
  const { stdout } = spawnSync(process.execPath, [biome, "lint", "--reporter=github", "src"], {
    cwd: directory,
    encoding: "utf8",
  });
  expect(
    [...stdout.matchAll(/title=lint\/\w+\/(\w+),file=.*?(src[^,]+)/g)]
      .map(([, rule, file]) => `${file} ${rule}`)
      .sort(),
  ).toEqual([
    "src/cluster/global.ts noRestrictedGlobals",
    "src/common/a.ts noImportCycles",
    "src/common/b.ts noImportCycles",
    "src/consumer/fetch/up.ts noRestrictedImports",
    "src/consumer/group/facade.ts noRestrictedImports",
    "src/network/node.ts noNodejsModules",
    "src/producer/config.ts noRestrictedImports",
    "src/producer/sending/a.ts noImportCycles",
    "src/producer/sending/b.ts noImportCycles",
    "src/protocol/records/up.ts noRestrictedImports",
  ]);
});

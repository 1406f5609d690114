// Fills packages/kafkajs/dist from the build. `npm pack ./packages/kafkajs` runs it.
import { cpSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));

const TARGET = "packages/kafkajs/dist";
rmSync(TARGET, { recursive: true, force: true });
for (const file of ["dist/kafkajs.cjs", "dist/THIRD-PARTY-NOTICES.txt", "LICENSE"]) {
  cpSync(file, join(TARGET, file.replace("dist/", "")));
}

/** Copies a declaration and those that it imports. TypeScript 4 cannot resolve an import that ends in ".ts". */
function copyDeclaration(path) {
  const target = join(TARGET, path);
  if (existsSync(target)) return;
  const text = readFileSync(join("dist", path), "utf8");
  const imports = /"(\.\.?\/[^"]+)\.ts"/g;
  mkdirSync(dirname(target), { recursive: true });
  writeFileSync(target, text.replace(imports, '"$1.js"'));
  for (const [, name] of text.matchAll(imports)) copyDeclaration(join(dirname(path), `${name}.d.ts`));
}
copyDeclaration("types/kafkajs/index.d.ts");

import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { transformSync } from "esbuild";
import { expect, onTestFinished, test } from "vitest";
import { uniqueName } from "../support/admin.ts";
import { sharedBroker } from "../support/consumers.ts";

const { cluster, admin } = sharedBroker();
const root = fileURLToPath(new URL("../..", import.meta.url));

/** Every `ts` block in the docs, with the `text` block after it, which is what it prints. */
const examples = [
  "README.md",
  ...readdirSync(join(root, "docs"))
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`),
].flatMap((page) =>
  [...readFileSync(join(root, page), "utf8").matchAll(/```ts\n(.*?)```\n(?:\n```text\n(.*?)```)?/gs)].map(
    ([, code, output], at) => ({
      name: `${page} ${at + 1}`,
      code,
      output,
    }),
  ),
);

// The recipes need more than one topic, so recipes.broker.test.ts runs them.
const printing = examples.filter(({ name }) => !name.startsWith("docs/recipes.md"));

test.each(printing)("$name prints what the page shows", async ({ code, output }) => {
  const topic = await admin.createTopic();
  await admin.produce(topic, 0, ["created", "paid"]);
  // A replay has the names that were recorded.
  const local = !code.includes("localhost:9092")
    ? code
    : code
        .replaceAll("localhost:9092", cluster.bootstrapServers)
        .replaceAll('"orders"', `"${topic}"`)
        .replaceAll("billing", uniqueName("group"));
  const child = spawn(process.execPath, ["--input-type=module"], { cwd: root, stdio: "pipe" });
  const closed = once(child, "close");
  onTestFinished(() => void child.kill("SIGKILL"));
  child.stdin.end(transformSync(local, { loader: "ts" }).code);

  let printed = "";
  const hasPrinted = new Promise((resolve) => {
    for (const stream of [child.stdout, child.stderr])
      stream.on("data", (data) => {
        printed += data;
        if (printed.length >= output.length) resolve(true);
      });
  });
  await Promise.race([hasPrinted, closed]);
  // An example that closes its client must then exit by itself; the others read for ever.
  if (code.includes("SIGTERM") || !code.includes(".close()")) child.kill();
  const [exitCode] = await closed;
  expect(printed).toBe(output);
  // One with no client may have ended by itself before the signal came.
  expect(code.includes(".close()") ? [0] : [0, null]).toContain(exitCode);
});

test("the examples, and the promises of the types, compile against the built package", () => {
  // Inside the checkout, where the package's own name resolves.
  mkdirSync(join(root, ".cache"), { recursive: true });
  const directory = mkdtempSync(join(root, ".cache", "docs-"));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  for (const [at, { code }] of examples.entries()) writeFileSync(join(directory, `${at}.ts`), code);
  const compilerOptions = { strict: true, noEmit: true, module: "nodenext", target: "esnext", types: ["node"] };
  writeFileSync(
    join(directory, "tsconfig.json"),
    JSON.stringify({ compilerOptions, include: ["*.ts", "../../test/docs/types.ts"] }),
  );
  const { stdout, status } = spawnSync(
    process.execPath,
    [join(root, "node_modules/typescript/bin/tsc"), "-p", directory],
    { encoding: "utf8" },
  );
  expect([stdout, status]).toEqual(["", 0]);
});

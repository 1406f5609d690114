import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { expect, test } from "vitest";
import { listApi } from "./listing.ts";

const path = (relative: string) => fileURLToPath(new URL(`../../${relative}`, import.meta.url));
const read = (relative: string) => readFileSync(path(relative), "utf8");

test("the public API is as api.txt lists it (if a change is meant: npx vitest run test/package/api -u)", async () => {
  const entries = Object.entries(JSON.parse(read("package.json")).exports).flatMap(([name, { types }]) =>
    types ? [[name.replace(".", "kafka-wire"), path(types)]] : [],
  );
  await expect(listApi(Object.fromEntries(entries))).toMatchFileSnapshot(path("api.txt"));
});

test.each(["common/client-config", "common/security-config", "consumer/config", "producer/config"])(
  "every setting in %s has its meaning on hover",
  (name) => {
    const [settings] = /^export interface \w+Config\b.*?^}/ms.exec(read(`dist/types/${name}.d.ts`));
    const keys = [...settings.matchAll(/(.*)\n {4}("[\w.]+"|\w+)\??:/g)];
    expect(keys.length).toBeGreaterThan(10);
    expect(keys.filter(([, before]) => !before.endsWith("*/")).map(([, , key]) => key)).toEqual([]);
  },
);

test.each([
  ["node", { platform: "node" }],
  ["workerd", { conditions: ["workerd"], external: ["cloudflare:sockets"] }],
] as const)("R39: a bundle of the consumer for %s has no other client, and no computed code", async (_, options) => {
  const bundleOf = async (names: string) => {
    const stdin = { contents: `export { ${names} } from "kafka-wire";`, resolveDir: path(".") };
    const { outputFiles, warnings } = await build({ stdin, bundle: true, format: "esm", write: false, ...options });
    expect(warnings).toEqual([]);
    return outputFiles[0].text;
  };
  const [consumer, all] = [
    await bundleOf("KafkaConsumer"),
    await bundleOf("KafkaConsumer, KafkaProducer, AdminClient"),
  ];
  for (const mark of ["linger.ms", "InitProducerId", "CreateTopics", "compressLz4("]) {
    const pattern = new RegExp(`\\b${mark.replace("(", "\\(")}`);
    expect([mark, pattern.test(all), pattern.test(consumer)]).toEqual([mark, true, false]);
  }
  expect(all).not.toMatch(/\beval\(|new Function\(|\bimport\([^"]|\b__require\("/);
});

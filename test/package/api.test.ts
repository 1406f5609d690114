import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { expect, test } from "vitest";
import { resolveConsumerSettings } from "../../src/consumer/config.ts";
import { resolveProducerSettings } from "../../src/producer/config.ts";
import { listApi } from "./listing.ts";

const path = (relative: string) => fileURLToPath(new URL(`../../${relative}`, import.meta.url));
const read = (relative: string) => readFileSync(path(relative), "utf8");

test("the public API is as api.txt lists it (if a change is meant: npx vitest run test/package/api -u)", async () => {
  const entries = Object.entries(JSON.parse(read("package.json")).exports).flatMap(([name, { types }]) =>
    types ? [[name.replace(".", "kafka-wire"), path(types.default)]] : [],
  );
  await expect(listApi(Object.fromEntries(entries))).toMatchFileSnapshot(path("api.txt"));
});

test("every entry has its types for resolvers that do not read exports", () => {
  const { exports, typesVersions } = JSON.parse(read("package.json"));
  const paths = Object.keys(exports).filter((path) => path !== "." && exports[path].types);
  expect(typesVersions["*"]).toEqual(
    Object.fromEntries(paths.map((path) => [path.slice(2), [exports[path].types.default]])),
  );
});

const CONFIGS = ["common/config/client-config", "common/config/security-config", "consumer/config", "producer/config"];

test.each(CONFIGS)("every setting in %s has its meaning on hover", (name) => {
  const [settings] = /^export interface \w+Config\b.*?^}/ms.exec(read(`dist/types/${name}.d.ts`));
  const keys = [...settings.matchAll(/(.*)\n {4}("[\w.]+"|\w+)\??:/g)];
  expect(keys.length).toBeGreaterThan(10);
  expect(keys.filter(([, before]) => !before.endsWith("*/")).map(([, , key]) => key)).toEqual([]);
});

test("every default that is a number, a flag or a word is the one shown on hover", () => {
  const types = CONFIGS.map((name) => read(`dist/types/${name}.d.ts`)).join("");
  const comments = new Map(
    [...types.matchAll(/\/\*\*((?:(?!\*\/).)*)\*\/\s+"?([\w.]+)"?\?:/gs)].map(([, text, key]) => [key, text]),
  );
  const servers = { "bootstrap.servers": "a:1" };
  const defaults = Object.entries({ ...resolveConsumerSettings(servers), ...resolveProducerSettings(servers) });
  const unshown = defaults
    .filter(([, value]) => /number|boolean|string/.test(typeof value) && value !== "")
    .filter(([key, value]) => !comments.get(key)?.includes(`@default ${JSON.stringify(value)}`));
  // `acks` is shown as "all", and the others have no fixed default.
  expect(unshown.map(([key]) => key)).toEqual(["client.id", "enable.auto.commit", "acks", "enable.idempotence"]);
});

test.each([
  ["node", { platform: "node" }],
  ["workerd", { conditions: ["workerd"], external: ["cloudflare:sockets"] }],
] as const)("a bundle of the consumer for %s has no other client, and no computed code", async (_, options) => {
  const bundleOf = async (names: string) => {
    const stdin = { contents: `export { ${names} } from "kafka-wire";`, resolveDir: path(".") };
    const { outputFiles, warnings } = await build({ stdin, bundle: true, format: "esm", write: false, ...options });
    expect(warnings).toEqual([]);
    return outputFiles[0].text;
  };
  const [consumer, all] = [
    await bundleOf("KafkaConsumer"),
    await bundleOf("KafkaConsumer, KafkaShareConsumer, KafkaProducer, AdminClient"),
  ];
  for (const mark of ["UniformStickyPartitioner", "InitProducerId", "CreateTopics", "ShareFetch", "compressLz4("]) {
    const pattern = new RegExp(`\\b${mark.replace("(", "\\(")}`);
    expect([mark, pattern.test(all), pattern.test(consumer)]).toEqual([mark, true, false]);
  }
  expect(all).not.toMatch(/\beval\(|new Function\(|\bimport\([^"]|\b__require\("/);
});

import { existsSync, readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { VERSION } from "../../src/common/version.ts";
import { resolveConsumerSettings } from "../../src/consumer/config.ts";
import { resolveProducerSettings } from "../../src/producer/config.ts";
import { apis } from "../../src/protocol/index.ts";

const ROOT = new URL("../../", import.meta.url);
const read = (path) => readFileSync(new URL(path, ROOT), "utf8");

test("the docs have every setting, with its numeric default", () => {
  const rows = read("docs/configuration.md")
    .split("\n")
    .map((line) => line.split("|"));
  const servers = { "bootstrap.servers": "a:1" };
  const settings = { ...resolveConsumerSettings(servers), ...resolveProducerSettings(servers) };
  for (const [key, value] of Object.entries(settings)) {
    if (/\b(?:ssl|sasl)\./.test(key)) {
      expect(read("docs/security.md")).toContain(`\`${key}\``);
      continue;
    }
    const row = rows.find(([, keys]) => keys?.includes(`\`${key}\``));
    expect(row, key).toBeDefined();
    if (typeof value === "number") expect(row[2].trim().split(", "), key).toContain(String(value));
  }
});

test("the protocol page lists exactly our APIs and versions", () => {
  const rows = Object.values(apis).map(({ key, name, minVersion, maxVersion, oldestVersion }) => {
    const removed = oldestVersion < minVersion ? `${oldestVersion}-${minVersion - 1} ` : "";
    return `| ${key} | ${name} | ${minVersion}-${maxVersion} | ${removed}|`;
  });
  expect(read("docs/protocol.md").match(/^\| \d+ \|.*$/gm)).toEqual(rows);
});

test("links between pages lead somewhere", () => {
  for (const page of [
    "README.md",
    ...readdirSync(new URL("docs", ROOT))
      .filter((name) => name.endsWith(".md"))
      .map((name) => `docs/${name}`),
  ]) {
    const targets = [...read(page).matchAll(/\]\(([^):#]+)(?:#[^)]*)?\)/g)].map(([, target]) => target);
    expect(
      targets.filter((target) => !existsSync(new URL(target, new URL(page, ROOT)))),
      page,
    ).toEqual([]);
  }
});

test("the package has no dependencies, and tells brokers its own version", () => {
  const { version, dependencies } = JSON.parse(read("package.json"));
  expect([version, dependencies]).toEqual([VERSION, undefined]);
});

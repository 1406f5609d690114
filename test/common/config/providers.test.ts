// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are Kafka's placeholders
import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { afterAll, beforeEach, expect, test, vi } from "vitest";
import { resolveConsumerSettings } from "../../../src/consumer/config.ts";
import { kafkaErrorOf } from "../../support/properties.ts";

const PACKAGE = "org.apache.kafka.common.config.provider";
const PROVIDERS = {
  "bootstrap.servers": "broker.test:9092",
  "config.providers": "env, file,dir",
  "config.providers.env.class": `${PACKAGE}.EnvVarConfigProvider`,
  "config.providers.file.class": `${PACKAGE}.FileConfigProvider`,
  "config.providers.dir.class": `${PACKAGE}.DirectoryConfigProvider`,
};

const root = mkdtempSync(join(tmpdir(), "kafka-wire-providers-"));
afterAll(() => rmSync(root, { recursive: true }));
for (const directory of ["open", "open-not"]) mkdirSync(join(root, directory));
writeFileSync(join(root, "open/app"), "\uFEFFgroup=old\r\ngroup = from-file\r\nnoted=hunter2 # prod\r\n");
writeFileSync(join(root, "open/group"), "from-directory\n");
writeFileSync(join(root, "open/latin1"), Buffer.from("büro", "latin1"));
writeFileSync(join(root, "open/large"), Buffer.alloc(1024 * 1024 + 1, "a"));
writeFileSync(join(root, "open-not/app"), "group=hunter2");
symlinkSync(join(root, "open-not/app"), join(root, "open/link"));

beforeEach(() => {
  vi.stubEnv("TEST_GROUP", "billing");
  vi.stubEnv("TEST_NUMBER", "7");
  vi.stubEnv("TEST_NESTED", "$&${env:TEST_GROUP}");
  return () => void vi.unstubAllEnvs();
});

const resolve = (config: object) => resolveConsumerSettings({ ...PROVIDERS, ...config });
const groupOf = (text: string, more = {}) => resolve({ ...more, "group.id": text.replace("ROOT", root) })["group.id"];
const invalid = (text: string) => ({ code: "INVALID_CONFIG", message: expect.stringContaining(text) });

test.each([
  ["${env:TEST_GROUP}", "billing"],
  ["a-${env:TEST_GROUP}-${env:TEST_NUMBER}", "a-billing-7"],
  ["${env:TEST_NESTED}", "$&${env:TEST_GROUP}"],
  ["${file:ROOT/open/app:group}", "from-file"],
  ["${dir:ROOT/open:group}", "from-directory"],
  ["a$b{c}${", "a$b{c}${"],
])("%s gives %s", (text, expected) => expect(groupOf(text)).toBe(expected));

test("a placeholder works in a number, in a list and under an alias", () => {
  const settings = resolve({
    "max.poll.records": "${env:TEST_NUMBER}",
    "bootstrap.servers": ["a.test:${env:TEST_NUMBER}"],
    "queued.max.messages.kbytes": "${env:TEST_NUMBER}",
  });
  expect(settings).toMatchObject({
    "max.poll.records": 7,
    "bootstrap.servers": [{ host: "a.test", port: 7 }],
    "fetch.buffer.max.bytes": 7168,
  });
});

test.each([
  ["${env:TEST_MISSING}", "TEST_MISSING is not set"],
  ["${env:constructor}", "constructor is not set"],
  ["${env:TEST_GROUP:-default}", "no default value"],
  ["${env:TEST_GROUP", "no closing brace"],
  ["${vault:hunter2:a}", "names no provider"],
  ["${hunter2}", "names no provider"],
  ["${file:group}", "must have a path"],
  ["${file:ROOT/missing:group}", "ENOENT"],
  ["${file:ROOT/open/app:missing}", "has no property missing"],
  ["${file:ROOT/open/app:noted}", "has a comment after its value"],
  ["${dir:ROOT/open:../open-not/app}", "no slash"],
  ["${dir:ROOT/open:latin1}", "is not UTF-8"],
  ["${dir:ROOT/open:large}", "limit of 1 MiB"],
])("%s is refused", (text, cause) => {
  const error = kafkaErrorOf(() => groupOf(text));
  expect(error).toMatchObject(invalid(cause));
  expect(error.message).toMatch(/^"group.id" (?!.*hunter2)/);
});

test("a placeholder with no config.providers is refused", () => {
  const config = { "bootstrap.servers": "a.test:1", "group.id": "${env:TEST_GROUP}" };
  expect(kafkaErrorOf(() => resolveConsumerSettings(config))).toMatchObject(invalid("names no provider"));
});

test.each([
  [{ "config.providers.env.class": "com.example.Vault" }, '"config.providers.env.class" is not supported'],
  [{ "config.providers.env.class": undefined }, '"config.providers.env.class" is missing'],
  [{ "config.providers.env.param.allowlist.patern": "A" }, "There is no setting"],
  [{ "config.providers.env.param.allowlist.pattern": "(" }, "is not valid"],
  [{ "config.providers.dir.param.allowed.paths": "relative" }, "is not absolute"],
])("%j is refused", (config, cause) => expect(kafkaErrorOf(() => resolve(config))).toMatchObject(invalid(cause)));

test("allowlist.pattern must match the whole name", () => {
  const allowing = (pattern: string) => ({ "config.providers.env.param.allowlist.pattern": pattern });
  expect(groupOf("${env:TEST_GROUP}", allowing("TEST_.*"))).toBe("billing");
  expect(kafkaErrorOf(() => groupOf("${env:TEST_GROUP}", allowing("TEST|A")))).toMatchObject(invalid("does not allow"));
});

test("allowed.paths holds against a longer name, .. and a link", () => {
  const allowing = { "config.providers.file.param.allowed.paths": join(root, "open") };
  expect(groupOf("${file:ROOT/open/app:group}", allowing)).toBe("from-file");
  for (const path of ["open-not/app", "open/../open-not/app", "open/link"]) {
    const error = kafkaErrorOf(() => groupOf(`\${file:ROOT/${path}:group}`, allowing));
    expect(error, path).toMatchObject(invalid("allowed.paths does not allow"));
  }
});

test("no text keeps a placeholder of a declared provider", () => {
  const text = fc.string({ unit: fc.constantFrom("${", "${env:", "env", ":", "}", "TEST_GROUP}", "a"), maxLength: 8 });
  const property = fc.property(text, (given) => {
    const error = kafkaErrorOf(() => groupOf(`a${given}`));
    if (error) expect(error.code).toBe("INVALID_CONFIG");
    else expect(groupOf(`a${given}`)).not.toMatch(/\$\{env:[^}]*\}/);
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});

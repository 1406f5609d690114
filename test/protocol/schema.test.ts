import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { ADMIN } from "../../src/debug/conformance/meanings/admin.ts";
import { COMMON } from "../../src/debug/conformance/meanings/common.ts";
import { GROUPS } from "../../src/debug/conformance/meanings/groups.ts";
import { keyIn, MEANINGS } from "../../src/debug/conformance/meanings/index.ts";
import { RECORDS } from "../../src/debug/conformance/meanings/records.ts";
import { describeProtocol } from "../../src/debug/conformance/schema.ts";
import { readRemovedFiles } from "./vector-files.ts";

const schema = JSON.parse(JSON.stringify(describeProtocol()));
const named = (list, name: string) => list.find((each) => each.name === name);
const structOf = (field) => field.element ?? field;

function flatten(owner: string, parent: string, fields = []) {
  return fields.flatMap((field) => [{ owner, parent, field }, ...flatten(owner, field.name, structOf(field).fields)]);
}

const ALL = [
  { name: "header", ...schema.headers },
  ...schema.apis,
  ...schema.removed,
  ...schema.consumerProtocol,
  ...schema.consumerOffsets,
].flatMap((message) =>
  ["request", "response", "fields", "key", "value"].flatMap((part) =>
    Array.isArray(message[part]) ? flatten(message.name, part, message[part]) : [],
  ),
);

test("every field and every error has a meaning", () => {
  const isSentence = (text) => /^[A-Z`-].*\.$/.test(text ?? "");
  expect(ALL.length).toBeGreaterThan(1500);
  const lacking = ALL.filter(({ field }) => !isSentence(field.meaning));
  expect(lacking.map(({ owner, parent, field }) => `${owner}.${parent}.${field.name}`)).toEqual([]);
  expect(schema.errors.filter(({ meaning }) => !isSentence(meaning))).toEqual([]);
});

test("every meaning is used, and none hides another of the same key", () => {
  const used = new Set(ALL.map(({ field, ...place }) => keyIn(MEANINGS, place, field.name)));
  expect([COMMON, RECORDS, GROUPS, ADMIN].flatMap(Object.keys).filter((key) => !used.delete(key))).toEqual([]);
});

test("a name that means several things has the meaning of its place", () => {
  const meaningAt = (path: string) =>
    ALL.find(({ owner, parent, field }) => `${owner}.${parent}.${field.name}` === path).field.meaning;
  expect(meaningAt("Metadata.topics.name")).toMatch(/topic/);
  expect(meaningAt("DescribeConfigs.configs.name")).toMatch(/config/);
  expect(meaningAt("DescribeConfigs.resources.resourceType")).toMatch(/a broker \(4\)/);
  expect(meaningAt("CreateAcls.creations.resourceType")).toMatch(/the cluster \(4\)/);
});

test("every struct has a name of its own that can name a type", () => {
  const names = ALL.map(({ field }) => structOf(field)).flatMap(({ fields, structName }) =>
    fields ? [structName] : [],
  );
  expect(names.filter((name, at) => !/^[A-Z][A-Za-z\d]+$/.test(name ?? "") || names.indexOf(name) !== at)).toEqual([]);
  expect(names).toEqual(
    expect.arrayContaining([
      "FetchResponseTopicPartition",
      "ShareFetchRequestTopicPartitionAcknowledgementBatch",
      "AlterClientQuotasRequestEntryOp",
      "RemovedProduceRequestTopic",
      "SubscriptionOwnedPartition",
      "GroupMetadataValueMember",
    ]),
  );
});

test("the removed versions have the fields and types that Java 3.9 has", () => {
  const typesOf = (fields) => Object.fromEntries(fields.map((field) => [field.name, typeOf(field)]));
  const typeOf = ({ type, element, fields }) => (element ? [typeOf(element)] : fields ? typesOf(fields) : type);
  for (const { name, key, minVersion, maxVersion, types } of readRemovedFiles()) {
    const { request, response, ...facts } = named(schema.removed, name);
    expect(facts).toEqual({ name, key, minVersion, maxVersion });
    expect({ request: typesOf(request), response: typesOf(response) }, name).toEqual(types);
  }
});

test("the schema only adds to what the first one of format 1 said", () => {
  const file = new URL("../../fixtures/schema-format-1.json.gz", import.meta.url);
  const { apis, ...rest } = JSON.parse(gunzipSync(readFileSync(file)).toString());
  expect(schema).toMatchObject(rest);
  for (const api of apis) expect(named(schema.apis, api.name)).toMatchObject(api);
});

import { describe, expect, test } from "vitest";
import { BrokerVersions } from "../../src/network/versions.ts";
import { errorCodes, isRetriableCode } from "../../src/protocol/error-codes.ts";
import { encodeRequestFrame, responseBodyOf } from "../../src/protocol/headers.ts";
import { type Api, apis, type Codec, consumerProtocol, errorName } from "../../src/protocol/index.ts";
import {
  asOf,
  type FieldType,
  type MessageFile,
  readApiFiles,
  readRemovedFiles,
  readVectorFile,
  revive,
  toBytes,
  toHex,
} from "./vector-files.ts";

const apiFiles = readApiFiles();

function versionsOf({ minVersion, maxVersion }: { minVersion: number; maxVersion: number }): number[] {
  return Array.from({ length: maxVersion - minVersion + 1 }, (_, index) => minVersion + index);
}

/** Only the structs of a body, with every other field left out. */
function skeleton(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(skeleton);
  const isStruct = (field: unknown) => field?.constructor === Object;
  const structs = Object.entries(value as object).filter(([, field]) => [field].flat().some(isStruct));
  return Object.fromEntries(structs.map(([name, field]) => [name, skeleton(field)]));
}

/** A test for each version, which fails if the vectors do not cover it. */
function testVersions(file: MessageFile<string>, direction: string, codec: Codec<unknown>, versions: number[]): void {
  test.each(versions)(`${direction} v%i has Java's bytes and values`, (version) => {
    const vectors = file.vectors.filter((each) => each.direction === direction && each.version === version);
    expect(vectors.map((each) => each.case)).toContain("defaults");

    for (const { case: name, body: json, bytes } of vectors) {
      const body = revive(json, file.types[direction] as FieldType);
      const encode = (values: unknown) => toHex(codec.encode(values, version));
      if (bytes === null) {
        expect(() => encode(body), name).toThrow(expect.objectContaining({ code: "UNSUPPORTED_VERSION" }));
        continue;
      }
      expect(encode(body), name).toBe(bytes);
      if (name.startsWith("absent:")) continue;
      expect(codec.decode(toBytes(bytes), version), name).toStrictEqual(body);
      if (name === "defaults") expect(encode({}), "every field left out").toBe(bytes);
      if (name === "nested-defaults") expect(encode(skeleton(body)), "nested fields left out").toBe(bytes);
    }
  });
}

test("there are vectors for exactly the APIs that we export", () => {
  expect(apiFiles.map(({ name }) => name).sort()).toEqual(Object.keys(apis).sort());
});

describe.each(apiFiles)("$name", (file) => {
  const api: Api = apis[file.name as keyof typeof apis];

  test("has Java's key and versions", () => {
    const { name, key, minVersion, maxVersion, flexibleSince } = file;
    expect(api).toMatchObject({ name, key, minVersion, maxVersion, flexibleSince: flexibleSince ?? Infinity });
  });

  test("waits out throttling in the versions in which Java does", () => {
    const from = (since: number | null) => versionsOf(file).filter((version) => version >= (since ?? Infinity));
    expect(from(api.clientThrottlesSince)).toEqual(from(file.clientThrottlesSince));
  });

  test("has Java's headers", () => {
    expect(file.headers.map(({ version }) => version)).toEqual(versionsOf(api));
    const body = "c0ffee";
    for (const { version, correlationId, clientId, request, response, taggedResponse = response } of file.headers) {
      const size = ((request.length + body.length) / 2).toString(16).padStart(8, "0");
      const frame = encodeRequestFrame(
        { ...api, request: { encode: toBytes } },
        version,
        { correlationId, clientId },
        body,
      );
      expect(toHex(frame), `request v${version}`).toBe(size + request + body);
      for (const header of [response, taggedResponse]) {
        expect(toHex(responseBodyOf(api, version, toBytes(header + body))), `response v${version}`).toBe(body);
      }
    }
  });

  testVersions(file, "request", api.request, versionsOf(api));
  testVersions(file, "response", api.response, versionsOf(api));
});

test("there are 3.9's vectors for exactly the APIs that have removed versions", () => {
  const ours = Object.values(apis).filter(({ oldestVersion, minVersion }) => oldestVersion < minVersion);
  expect(
    readRemovedFiles()
      .map(({ name }) => name)
      .sort(),
  ).toEqual(ours.map(({ name }) => name).sort());
});

describe.each(readRemovedFiles())("the removed versions of $name", (file) => {
  const api: Api = apis[file.name as keyof typeof apis];

  test("end where Kafka 4's begin, and none is flexible", () => {
    expect([api.oldestVersion, api.minVersion - 1]).toEqual([file.minVersion, file.maxVersion]);
    expect(file.flexibleSince).toBeNull();
    expect(api.flexibleSince).toBeGreaterThan(file.maxVersion);
  });

  test("are never chosen", () => {
    const { minVersion, maxVersion } = file;
    const broker = new BrokerVersions({ apiKeys: [{ apiKey: api.key, minVersion, maxVersion }] } as never);
    const request = { api, build: () => ({}), maxVersion: Infinity } as never;
    expect(() => broker.encode({ id: 1, host: "old", port: 1 }, request, "c")).toThrow(
      `it speaks versions ${minVersion} to ${maxVersion}, and we ${api.minVersion} to`,
    );
  });

  for (const direction of ["request", "response"] as const) {
    const codec = api[direction];
    const decode = (bytes: Uint8Array, version: number) =>
      asOf(file.maxVersion, codec.body, codec.decode(bytes, version));
    testVersions(file, direction, { ...codec, decode }, versionsOf(file));
  }
});

describe.each(Object.entries(consumerProtocol))("consumer protocol %s", (name, { encode, decode }) => {
  const file = readVectorFile<MessageFile<"data">>(`consumer-protocol/${name}.json`);

  test("is written at Java's newest version unless another is given", () => {
    expect(decode(encode({})).version).toBe(file.maxVersion);
  });

  const codec: Codec<unknown> = {
    encode,
    decode(bytes, expectedVersion) {
      const { version, ...body } = decode(bytes);
      expect(version).toBe(expectedVersion);
      return body;
    },
  };
  testVersions(file, "data", codec, versionsOf(file));
});

test("the error table is Java's", () => {
  const ours = Object.values(errorCodes).map((code) => ({
    code,
    name: errorName(code),
    retriable: isRetriableCode(code),
  }));
  expect(ours).toEqual(readVectorFile<{ errors: unknown[] }>("errors.json").errors);
});

import { describe, expect, test } from "vitest";
import { SUITES } from "../../src/debug/conformance/cases.ts";
import { differencesOf } from "../../src/debug/conformance/differences.ts";
import { Program } from "../../src/debug/conformance/program.ts";
import { runCli } from "../cli/process.ts";
import { readApiFiles, readVectorFile } from "../protocol/vector-files.ts";
import { answer } from "./our-binding.ts";

const find = (suite: string, name: string, op: string) =>
  [...SUITES[suite]()].find((each) => each.name === name && each.question.op === op);

test.each(Object.keys(SUITES))("our own code passes the %s suite", (suite) => {
  const cases = [...SUITES[suite]()];
  expect(cases.length).toBeGreaterThan(20);
  expect(
    cases.flatMap((each) => differencesOf(each, answer(each.question)).map((fault) => `${each.name}: ${fault}`)),
  ).toEqual([]);
});

test("the schema has the types, defaults and errors that Java has", async () => {
  const schema = JSON.parse((await runCli(["schema"])).stdout.toString());
  const typeOf = ({ type, element, fields }) =>
    element
      ? [typeOf(element)]
      : fields
        ? Object.fromEntries(fields.map((field) => [field.name, typeOf(field)]))
        : type;
  for (const { name, key, minVersion, maxVersion, flexibleSince, types, vectors } of readApiFiles()) {
    const api = schema.apis.find((each) => each.name === name);
    expect(api).toMatchObject({ key, minVersion, maxVersion, flexibleSince });
    for (const direction of ["request", "response"]) {
      expect(typeOf({ fields: api[direction] }), name).toEqual(types[direction]);
      const { body } = vectors.findLast((each) => each.direction === direction && each.case === "defaults");
      expect(Object.fromEntries(api[direction].map((field) => [field.name, field.default])), name).toEqual(body);
    }
  }
  expect(schema.errors).toMatchObject(readVectorFile("errors.json").errors);
  expect(schema.apis[1].request[0]).toMatchObject({ name: "clusterId", minVersion: 12, maxVersion: null, tag: 0 });
});

test("a wrong answer is shown by its first wrong byte or value, with the field", () => {
  const encode = find("apis", "Heartbeat request v0, full", "encode");
  expect(differencesOf(encode, { bytes: encode.answer.bytes.replace("000186a2", "a2860100") })).toEqual([
    "byte 9 differs, in generationId, which is 100002",
    "  expected  07 c3 a9 f0 9f 99 82 31 00 01 86 a2 00 07 c3 a9",
    "  given     07 c3 a9 f0 9f 99 82 31 a2 86 01 00 00 07 c3 a9",
    "                                    ^^",
  ]);
  expect(differencesOf(encode, { bytes: `${encode.answer.bytes}00` })[0]).toBe(
    "byte 22 differs, after the end of the message",
  );
  expect(differencesOf(encode, {})[0]).toMatch(/^bytes should be .*, and is absent/);
  const header = find("headers", "Heartbeat v4 header", "encodeHeader");
  expect(differencesOf(header, { bytes: header.answer.bytes.slice(0, -2) })[0]).toBe(
    "byte 17 differs, in header, which is 0 tagged fields",
  );
  const decode = find("apis", "Heartbeat request v0, full", "decode");
  expect(differencesOf(decode, { body: { ...decode.answer.body, generationId: 1 } })).toEqual([
    "body.generationId should be 100002, and is 1",
  ]);
  expect(differencesOf([...SUITES.malformed()][0], { body: {} })).toEqual([
    "Java refuses this, and the program gave no error",
  ]);
});

describe("the program", () => {
  const answering = (line: string) => [
    process.execPath,
    "-e",
    `require("readline").createInterface({ input: process.stdin }).on("line", () => ${line})`,
  ];

  test.each([
    [answering("process.exit(3)"), 20_000, /ended with status 3/],
    [answering("console.log('ready')"), 20_000, /wrote "ready", which is no JSON object/],
    [answering("{}"), 100, /no answer in 100 ms. Does it flush/],
    [answering("process.stdout.write(Buffer.alloc(2 ** 26 + 1, 97))"), 20_000, /an answer of over 64 MiB/],
    [["/no/such/program"], 20_000, /could not be started.*ENOENT/],
  ])("that breaks off the conversation is told of: %#", async (command, timeoutMs, message) => {
    const program = new Program(command, timeoutMs);
    await expect(program.ask({}, "a case").finally(() => program.stop())).rejects.toThrow(message);
  });

  test.each([
    [
      'console.log("\\ufeff\\r\\n" + JSON.stringify({ error: "no" }) + "\\r")',
      "malformed",
      /^\d{3} passed, 0 failed, 0 skipped$/,
      0,
    ],
    ['console.log(JSON.stringify({ error: "no" }))', "partitioner", /^0 passed, 44 failed, 0 skipped$/, 1],
    ["console.log(JSON.stringify({ unsupported: true }))", "partitioner", /^0 passed, 0 failed, 44 skipped$/, 1],
  ])("that answers %s", async (line, suite, tally, status) => {
    const { stdout, exitCode } = await runCli(["conform", "--only", suite, "--", ...answering(line)]);
    expect([stdout.toString().trimEnd().split("\n").at(-1), exitCode]).toEqual([expect.stringMatching(tally), status]);
  });
});

import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parseFlags } from "../../src/cli/flags.ts";
import { formatJson } from "../../src/cli/format/json.ts";
import { defaultReader } from "../../src/cli/produce/default-reader.ts";
import { Failures } from "../../src/cli/produce/failures.ts";
import { FLAGS } from "../../src/cli/produce/flags.ts";
import { jsonReader } from "../../src/cli/produce/json-reader.ts";
import { LineSplitter, MAX_LINE_BYTES } from "../../src/cli/produce/lines.ts";
import { resolveOptions } from "../../src/cli/produce/options.ts";
import { asUtf8 } from "../../src/cli/text-file.ts";
import { KafkaError } from "../../src/index.ts";
import { kafkaErrorOf, mutationsOf, SEEDED } from "../support/properties.ts";

/** Latin-1 keeps every byte, and gives a diff that can be read. */
const bytes = (text: string) => Buffer.from(text, "latin1");
const shown = (field) => (field === null ? null : Buffer.from(field).toString("latin1"));
const fieldsOf = ({ key, value, headers = [] }) => [
  shown(key),
  shown(value),
  ...headers.map((header) => [header.key, shown(header.value)]),
];

describe("lines", () => {
  function linesOf(...chunks: string[]) {
    const splitter = new LineSplitter();
    return [...chunks.flatMap((chunk) => [...splitter.push(bytes(chunk))]), ...splitter.end()].map(shown);
  }

  test.each([
    ["", []],
    ["a\nb\n", ["a", "b"]],
    ["a\r\nb", ["a", "b"]],
    ["a\rb\r", ["a", "b"]],
    ["\n\r\n \n\n\r", ["", "", " ", "", ""]],
    ["\xef\xbb\xbf", []],
    ["\xef\xbb\xbfa\n\xef\xbb\xbfb", ["a", "\xef\xbb\xbfb"]],
    ["\xe9\0\x85\n\xff\xfe", ["\xe9\0\x85", "\xff\xfe"]],
  ])("%j", (input, expected) => {
    expect(linesOf(input)).toEqual(expected);
    expect(linesOf(...input)).toEqual(expected);
  });

  test("are the same however the input is cut into chunks", () => {
    const chunk = fc.string({ unit: fc.constantFrom("a", "\xff", "\r", "\n"), maxLength: 5 });
    const property = fc.property(fc.array(chunk), (chunks) => {
      const expected = chunks.join("").split(/\r\n|\r|\n/);
      if (expected.at(-1) === "") expected.pop();
      expect(linesOf(...chunks)).toEqual(expected);
    });
    fc.assert(property, SEEDED);
  });

  const converted = (input: Buffer, cut: number) =>
    buffer(asUtf8(Readable.from([input.subarray(0, cut), input.subarray(cut)])));

  test("in UTF-16 become UTF-8, wherever the input is cut", async () => {
    const property = fc.asyncProperty(
      fc.string({ unit: "binary" }),
      fc.boolean(),
      fc.nat(9),
      async (text, isBigEndian, cut) => {
        const input = Buffer.from(`\ufeff${text}`, "utf16le");
        expect(await converted(isBigEndian ? input.swap16() : input, cut)).toEqual(Buffer.from(text));
      },
    );
    await fc.assert(property, SEEDED);
    await expect(converted(Buffer.of(0xff, 0xfe, 0x61), 1)).rejects.toThrow("not valid UTF-16");
  });

  test.each(["", "ff", "ff00fffe", "610afffe", "efbbbf80"])(
    "with no mark of UTF-16 keep their bytes: %j",
    async (hex) => {
      expect((await converted(Buffer.from(hex, "hex"), 1)).toString("hex")).toBe(hex);
    },
  );

  test("may be as long as the limit, and no longer", () => {
    const mib = Buffer.alloc(2 ** 20, "a");
    const splitter = new LineSplitter();
    for (let size = 0; size < MAX_LINE_BYTES; size += mib.length) expect([...splitter.push(mib)]).toEqual([]);
    expect(() => [...splitter.push(bytes("a"))]).toThrow("128 MiB");
  });
});

describe("the default reader", () => {
  const KEY = { "parse.key": "true" };
  const HEADERS = { "parse.headers": " TRUE " };
  const LENIENT = { ...KEY, ...HEADERS, "ignore.error": "true" };
  const read = (properties, line: string) => fieldsOf(defaultReader(properties, expect.unreachable)(bytes(line)));

  test.each([
    [{}, "a\tb", [null, "a\tb"]],
    [{}, "", [null, ""]],
    [KEY, "\xff\t\xfe\t", ["\xff", "\xfe\t"]],
    [KEY, "\t", ["", ""]],
    [{ ...KEY, "key.separator": "→" }, "a\xe2\x86\x92b", ["a", "b"]],
    [{ ...KEY, ...HEADERS }, "a:1,a:2:3,,\tk\tv", ["k", "v", ["a", "1"], ["a", "2:3"]]],
    [HEADERS, "\xc3\xa9:\xff\tv", [null, "v", ["é", "\xff"]]],
    [{ ...HEADERS, "headers.separator": "(;| )+" }, "a:1; b:2\tv", [null, "v", ["a", "1"], ["b", "2"]]],
    [{ ...HEADERS, "headers.separator": "(?=h)" }, "h:1h:2\tv", [null, "v", ["h", "1"], ["h", "2"]]],
    [{ ...KEY, ...HEADERS, "null.marker": "-" }, "-\t-\t-", [null, null]],
    [{ ...HEADERS, "null.marker": "" }, "a:\t", [null, null, ["a", null]]],
    [LENIENT, "v", [null, "v"]],
    [LENIENT, "", [null, ""]],
    [{ ...KEY, "key.separator": " " }, " ", ["", ""]],
    [LENIENT, "a\tv", [null, "v", ["a", null]]],
  ])("with %j reads %j", (properties, line, expected) => {
    expect(read(properties, line)).toEqual(expected);
  });

  test.each([
    [KEY, "hunter2", "No key separator (a tab) found in it."],
    [{ ...KEY, "key.separator": "\\t" }, "a\thunter2", "$'\\t'"],
    [HEADERS, "hunter2", "No headers delimiter"],
    [HEADERS, "a:1,hunter2\tv", 'No headers key separator (":") found in header 2.'],
    [HEADERS, "\xff:hunter2\tv", "not UTF-8"],
    [{ ...LENIENT, "null.marker": "-" }, "-:hunter2\tv", "cannot be null"],
    [{ ...HEADERS, "headers.separator": "|" }, "", "[|]"],
    [{ ...HEADERS, "headers.separator": "(" }, "", "regular expression"],
    [{ "headers.separator": ":" }, "", "headers.separator and headers.key.separator may not be equal"],
    [{ "null.marker": "\t" }, "", "null.marker and key.separator may not be equal"],
  ])("with %j refuses %j, and does not repeat it", (properties, line, expected) => {
    const message = kafkaErrorOf(() => read(properties, line))?.message;
    expect(message).toContain(expected);
    expect(message).not.toContain("hunter2");
  });

  test.each([KEY, HEADERS])("with %j skips blank lines, which can hold no record", (properties) => {
    const reader = defaultReader(properties, expect.unreachable);
    expect([reader(bytes("")), reader(bytes("  "))]).toEqual([undefined, undefined]);
  });

  test("warns of what would have no effect", () => {
    const warnings: string[] = [];
    defaultReader({ "parse.keys": "true", "ignore.error": "yes" }, (warning) => warnings.push(warning));
    expect(warnings).toEqual([
      expect.stringContaining('Did you mean "parse.key"?'),
      expect.stringContaining("ignore.error"),
    ]);
  });

  test("gives back the fields that a line was joined from", () => {
    const field = fc.uint8Array().map((array) => shown(array).replace(/[\t,]/g, ""));
    const header = fc.tuple(fc.stringMatching(/^\w*$/), field);
    const property = fc.property(fc.array(header, { minLength: 1 }), field, field, (headers, key, value) => {
      const line = [headers.map((pair) => pair.join(":")).join(","), key, value].join("\t");
      expect(read({ ...KEY, ...HEADERS }, line)).toEqual([key, value, ...headers]);
    });
    fc.assert(property, SEEDED);
  });
});

describe("--json", () => {
  const readJson = jsonReader(() => {});
  const text = fc.string({ unit: "binary" });
  const field = fc.oneof(
    fc.constantFrom(null, Buffer.from("\ufeffa\r\n\u2028"), Buffer.from('{"base64":"AA=="}')),
    fc.uint8Array(),
    text.map((each) => Buffer.from(each)),
  );
  const records = fc.record({
    key: field,
    value: field,
    headers: fc.array(fc.record({ key: text, value: field })),
    partition: fc.nat(),
    timestamp: fc.maxSafeNat(),
  });

  test("takes back whatever consume printed", () => {
    const property = fc.property(records, (record) => {
      const printed: string[] = [];
      const whole = { ...record, topic: "a", offset: 1n, timestampType: "CreateTime", leaderEpoch: null };
      formatJson(whole, { text: (line) => printed.push(line) });
      const [read, ...others] = [...new LineSplitter().push(Buffer.from(printed.join("")))].map(readJson);
      expect(others).toEqual([]);
      expect(fieldsOf(read)).toEqual(fieldsOf(record));
      expect([read.partition, read.timestamp]).toEqual([record.partition, record.timestamp]);
    });
    fc.assert(property, SEEDED);
  });

  test("needs only the value, and skips blank lines", () => {
    expect(readJson(bytes('{"value":"a"}'))).toEqual({ key: null, value: "a", headers: [] });
    expect(readJson(bytes('{"value":null,"timestamp":-1}'))).toEqual({ key: null, value: null, headers: [] });
    expect(readJson(bytes(" \t"))).toBeUndefined();
  });

  test("takes numbers that are written as strings", () => {
    const line = '{"value":"a","partition":"0","partitionCount":"3","timestamp":"1706693400000"}';
    expect(readJson(bytes(line))).toMatchObject({ partition: 0, partitionCount: 3, timestamp: 1706693400000 });
  });

  test("warns once of timestamps that look like seconds, and keeps them", () => {
    const warnings: string[] = [];
    const read = jsonReader((warning) => warnings.push(warning));
    for (const timestamp of [0, 1_706_693_400_000, 1_706_693_401, 1_706_693_402]) {
      expect(read(bytes(JSON.stringify({ value: "a", timestamp })))?.timestamp).toBe(timestamp);
    }
    expect(warnings).toEqual([expect.stringContaining("1706693401 looks like seconds")]);
  });

  test.each([
    ["hunter2", "not valid JSON"],
    ['{"value":"hunter2",}', "at column 20"],
    ["{", "jq -c"],
    ['["hunter2"]', "'.[]'"],
    ['"hunter2"', "not an object"],
    ['{"value":"\xe9"}', "not UTF-8"],
    ['{"Value":"hunter2"}', 'mean "value"'],
    ['{"key":"hunter2"}', "tombstone"],
    ['{"value":{"id":"hunter2"}}', "put it in a string"],
    ['{"value":"a","key":12345678901234567890}', '"key" must be a string'],
    ['{"value":{"base64":"hunter2!"}}', "base64"],
    ['{"value":"\\ud83d"}', "surrogate"],
    ['{"value":"a","headers":{"a":"hunter2"}}', '"headers" must be'],
    ['{"value":"a","headers":[{"key":"a"}]}', '"headers" must be'],
    ['{"value":"a","partition":""}', '"partition" must be'],
    ['{"value":"a","partition":-1}', '"partition" must be'],
    ['{"value":"a","timestamp":"2024-01-31"}', "milliseconds"],
    ['{"value":"a","timestamp":1.5}', "milliseconds"],
  ])("refuses %s, and does not repeat it", (line, expected) => {
    const message = kafkaErrorOf(() => readJson(bytes(line)))?.message;
    expect(message).toContain(expected);
    expect(message).not.toContain("hunter2");
  });

  test("gives a record or a KafkaError, however a line is damaged", () => {
    const line = bytes('{"key":{"base64":"AP8="},"value":"a","headers":[{"key":"a","value":null}],"partition":1}');
    const property = fc.property(mutationsOf(line), (damaged) => {
      expect(kafkaErrorOf(() => readJson(Buffer.from(damaged)))?.code).toBeOneOf([undefined, "INVALID_ARGUMENT"]);
    });
    fc.assert(property, SEEDED);
  });
});

describe("flags", () => {
  const resolve = (line: string) =>
    resolveOptions(parseFlags(`--broker-list a:1 ${line}`.split(" "), FLAGS), expect.unreachable);

  test.each([
    ["--topic a", { "client.id": "console-producer", "linger.ms": 1000, retries: 3, "request.timeout.ms": 1500 }],
    ["--topic a --producer-property linger.ms=5", { "linger.ms": "5" }],
    ["--topic a --timeout 7 --command-property linger.ms=5", { "linger.ms": 7 }],
    ["--topic a --max-partition-memory-bytes 1 --batch-size 2", { "batch.size": 1 }],
    ["--topic a --request-required-acks -1", { acks: "-1" }],
    ["--topic a --compression-codec", { "compression.type": "gzip" }],
    ["--compression-codec --topic a", { "compression.type": "gzip" }],
    ["--compression-codec lz4 --topic a", { "compression.type": "lz4" }],
    ["--topic a --command-property compression.type=lz4", { "compression.type": "lz4" }],
    ["--topic a --line-reader kafka.tools.ConsoleProducer$LineMessageReader", { "bootstrap.servers": "a:1" }],
  ])("%s", (line, expected) => {
    expect(resolve(line).config).toMatchObject(expected);
  });

  test.each([
    ["--sync", "--topic"],
    ["--topic a --command-property transactional.id=a", "no transactions"],
    ["--topic a --timeout 1s", "--timeout takes a whole number"],
    ["--topic a --json --property parse.key=true", "--reader-property"],
    ["--topic a --line-reader com.example.Reader", "no Java class"],
    ["--topic a --compresion-codec gzip", "Did you mean --compression-codec?"],
  ])("%s is refused", (line, expected) => {
    expect(() => resolve(line)).toThrow(expected);
  });
});

test("failed lines are named in ranges, once for each cause", () => {
  const printed: string[] = [];
  const failures = new Failures((message) => printed.push(message));
  for (const line of [10, 9, 2, 11, 4, 5]) failures.add(line, new KafkaError("A", "One."));
  failures.add(3, new KafkaError("B", "Another."));
  failures.flush();
  failures.flush();
  expect(printed).toEqual(["Lines 2, 4-5, 9-11: One.", "Line 3: Another."]);
  expect(failures.count).toBe(7);
});

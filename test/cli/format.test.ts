import fc from "fast-check";
import { expect, test } from "vitest";
import { chooseFormatter } from "../../src/cli/consume/choose-formatter.ts";
import { defaultFormatter } from "../../src/cli/format/default.ts";
import type { Formatter, PrintedRecord } from "../../src/cli/format/formatter.ts";
import { findRenderer } from "../../src/cli/format/java-text.ts";
import { formatJson } from "../../src/cli/format/json.ts";

const RECORD: PrintedRecord = {
  topic: "orders",
  partition: 2,
  offset: 9007199254740993n,
  timestamp: 1706693400000,
  timestampType: "LogAppendTime",
  leaderEpoch: 4,
  key: null,
  value: Buffer.from("paid"),
  headers: [],
};

function print(format: Formatter, changes: Partial<PrintedRecord> = {}): string {
  const pieces: Uint8Array[] = [];
  format(
    { ...RECORD, ...changes },
    { bytes: (bytes) => pieces.push(bytes), text: (text) => pieces.push(Buffer.from(text)) },
  );
  return Buffer.concat(pieces).toString();
}

test("columns that a current broker's log cannot easily show", () => {
  const format = defaultFormatter(
    { "print.offset": " TRUE ", "print.timestamp": "true", "print.value": "no" },
    () => {},
  );
  expect(print(format)).toBe("LogAppendTime:1706693400000\tOffset:9007199254740993\n");
  expect(print(format, { timestampType: "NoTimestampType", offset: 0n })).toBe("NO_TIMESTAMP\tOffset:0\n");
});

test("the epoch is the record's, and a null is not deserialized", () => {
  const key = "org.apache.kafka.common.serialization.IntegerDeserializer";
  const format = defaultFormatter({ "print.epoch": "true", "print.key": "true", "key.deserializer": key }, () => {});
  expect(print(format)).toBe("Epoch:4\tnull\tpaid\n");
  expect(print(format, { leaderEpoch: null })).toBe("Epoch:NOT_PRESENT\tnull\tpaid\n");
});

test("an unknown property or deserializer is a warning, and the bytes are printed", () => {
  const warnings: string[] = [];
  const properties = { "print.keys": "true", "value.deserializer": "com.example.Mine" };
  expect(print(defaultFormatter(properties, (message) => warnings.push(message)))).toBe("paid\n");
  expect(warnings).toEqual([
    expect.stringContaining("value.deserializer"),
    expect.stringContaining('mean "print.key"'),
  ]);
});

// What toString() gives in Java.
test.each([
  ["Float", "3dcccccd", "0.1"],
  ["Float", "4b189680", "1.0E7"],
  ["Float", "4a000001", "2097152.2"],
  ["Float", "00000001", "1.4E-45"],
  ["Float", "ff800000", "-Infinity"],
  ["Double", "8000000000000000", "-0.0"],
  ["Double", "4059000000000000", "100.0"],
  ["Double", "3f50624dd2f1a9fc", "0.001"],
  ["Double", "3f1a36e2eb1c432d", "1.0E-4"],
  ["Double", "3fd3333333333334", "0.30000000000000004"],
  ["Double", "7ff8000000000000", "NaN"],
  ["Long", "8000000000000000", "-9223372036854775808"],
  ["Bytes", "61005c7e7fff", "a\\x00\\x5C~\\x7F\\xFF"],
  ["ByteBuffer", "0102", "java.nio.HeapByteBuffer[pos=0 lim=2 cap=2]"],
])("%s %s prints as %s", (type, hex, expected) => {
  const render = findRenderer(`org.apache.kafka.common.serialization.${type}Deserializer`);
  expect(render?.(Buffer.from(hex, "hex"))).toBe(expected);
});

test("JSON keeps the offset exact, null apart from empty, and repeated headers", () => {
  const headers = [
    { key: "a", value: Buffer.from("") },
    { key: "a", value: Buffer.of(0, 0, 0, 1) },
    { key: "__proto__", value: null },
  ];
  expect(JSON.parse(print(formatJson, { headers, value: Buffer.from("\uFEFFgrüße\n😀") }))).toEqual({
    ...RECORD,
    offset: "9007199254740993",
    value: "\uFEFFgrüße\n😀",
    headers: [
      { key: "a", value: "" },
      { key: "a", value: { base64: "AAAAAQ==" } },
      { key: "__proto__", value: null },
    ],
  });
});

test("any bytes come back from one line of JSON", () => {
  const text = fc.string({ unit: "binary" }).map((string) => Buffer.from(string));
  const property = fc.property(fc.oneof(fc.uint8Array(), text), (bytes) => {
    const line = print(formatJson, { value: bytes });
    const { value } = JSON.parse(line);
    expect(line).toMatch(/^[^\r\n]*\n$/);
    expect(typeof value === "string" ? Buffer.from(value) : Buffer.from(value.base64, "base64")).toEqual(
      Buffer.from(bytes),
    );
  });
  fc.assert(property, { seed: 1, numRuns: 500, examples: [[Uint8Array.from({ length: 256 }, (_, byte) => byte)]] });
});

test.each([
  "kafka.coordinator.group.GroupMetadataManager$OffsetsMessageFormatter",
  "kafka.coordinator.group.GroupMetadataManager\\$OffsetsMessageFormatter",
  "GroupMetadataManager$OffsetsMessageFormatter",
])("%s prints a commit, and says once that it skips newer ones", (formatter) => {
  const warnings: string[] = [];
  const format = chooseFormatter({ formatter }, (message) => warnings.push(message));
  const hex = (text: string) => Buffer.from(text.replaceAll(" ", ""), "hex");
  const key = hex("0001 000167 000174 00000000");

  expect(print(format, { key, value: hex("0003 000000000000002a 00000003 0000 0000018bcfe56800") })).toBe(
    "[g,t,0]::OffsetAndMetadata(offset=42, leaderEpoch=Optional[3], metadata=, commitTimestamp=1700000000000, expireTimestamp=None)\n",
  );
  expect(print(format, { key: hex("0002 000167"), value: hex("0063") })).toBe("");
  expect(warnings).toEqual([]);
  expect([1, 2].map(() => print(format, { key, value: hex("0063") }))).toEqual(["", ""]);
  expect(warnings).toEqual([expect.stringContaining("offset 9007199254740993 of orders-2")]);
  expect(() => print(format, { key, value: hex("0003 00") })).toThrow("Malformed OffsetCommit value");
});

test("JSON cannot drive the terminal", () => {
  expect(print(formatJson, { value: Buffer.from("a\u009b\u202eb") })).toContain('"a\\u009b\\u202eb"');
});

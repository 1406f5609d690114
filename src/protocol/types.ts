import { decodeUtf8, EMPTY_BYTES, encodeUtf8, fromBase64, isBytes, toBase64 } from "../common/bytes.ts";
import { Field, type Format } from "./field.ts";
import type { Reader } from "./reader.ts";
import type { Writer } from "./writer.ts";

function integer(name: "int8" | "int16" | "int32", bits: number): Field<number> {
  const limit = 2 ** (bits - 1);
  return new Field({
    name,
    read: (reader) => reader[name](),
    write(writer: Writer, value) {
      if (typeof value !== "number" || !Number.isInteger(value) || value < -limit || value >= limit) {
        writer.fail(`must be an integer from ${-limit} to ${limit - 1}`);
      }
      writer[name](value);
    },
    zero: () => 0,
  });
}

export const int8 = integer("int8", 8);
export const int16 = integer("int16", 16);
export const int32 = integer("int32", 32);

export const int64 = new Field<bigint>({
  name: "int64",
  read: (reader) => reader.int64(),
  write(writer: Writer, value) {
    if (typeof value !== "bigint" || BigInt.asIntN(64, value) !== value) writer.fail("must be a bigint of 64 bits");
    writer.int64(value);
  },
  zero: () => 0n,
});

/** Only ports have this type. */
export const uint16 = new Field<number>({
  name: "uint16",
  read: (reader) => reader.int16() & 0xffff,
  write(writer: Writer, value) {
    if (typeof value !== "number" || (value & 0xffff) !== value) writer.fail("must be an integer from 0 to 65535");
    writer.int16(value);
  },
  zero: () => 0,
});

export const float64 = new Field<number>({
  name: "float64",
  read: (reader) => reader.float64(),
  write(writer: Writer, value) {
    if (typeof value !== "number") writer.fail("must be a number");
    writer.float64(value);
  },
  zero: () => 0,
});

export const bool = new Field<boolean>({
  name: "bool",
  read: (reader) => reader.int8() !== 0,
  write(writer, value) {
    if (typeof value !== "boolean") writer.fail("must be true or false");
    writer.int8(value ? 1 : 0);
  },
  zero: () => false,
});

/** Stands for "no id". */
export const ZERO_UUID = "AAAAAAAAAAAAAAAAAAAAAA";

export function lackIds(topics: readonly { readonly topicId?: string }[] | null | undefined): boolean {
  return topics?.some(({ topicId = ZERO_UUID }) => topicId === ZERO_UUID) ?? false;
}

/** Kafka's text form of a UUID: URL-safe base64 with no padding. */
export function formatUuid(sixteenBytes: Uint8Array): string {
  return toBase64(sixteenBytes).slice(0, 22).replaceAll("+", "-").replaceAll("/", "_");
}

/** Converting a UUID is slow, and a client's requests and responses name the same topic again and again. */
let lastUuid: { text: string; bytes: Uint8Array } = { text: ZERO_UUID, bytes: new Uint8Array(16) };

export const uuid = new Field<string>({
  name: "uuid",
  read(reader) {
    const bytes = reader.bytes(16);
    for (let at = 0; at < 16; at++) if (bytes[at] !== lastUuid.bytes[at]) return formatUuid(bytes);
    return lastUuid.text;
  },
  write(writer: Writer, value) {
    if (value !== lastUuid.text) {
      if (typeof value !== "string" || !/^[\w-]{22}$/.test(value))
        writer.fail("must be a UUID of 22 base64url characters");
      const bytes = fromBase64(value.replaceAll("-", "+").replaceAll("_", "/"));
      // The last character has four unused bits. Text that sets them must not be what `read` returns.
      if (!/[AQgw]$/.test(value)) return writer.bytes(bytes);
      lastUuid = { text: value, bytes };
    }
    writer.bytes(lastUuid.bytes);
  },
  zero: () => ZERO_UUID,
});

type Prefix = "int16" | "int32";

/**
 * Reads a length or a count; -1 means null. Each element takes at least one byte, so it cannot exceed the bytes left.
 */
function readLength(reader: Reader, format: Format, prefix: Prefix, noun: string): number {
  const length = format.flexible ? reader.unsignedVarint() - 1 : reader[prefix]();
  if (length < -1) reader.fail(`its ${noun} is ${length}`);
  if (length > reader.remaining) reader.fail(`its ${noun} is ${length}, and only ${reader.remaining} bytes remain`);
  return length;
}

function writeLength(writer: Writer, format: Format, prefix: Prefix, length: number): void {
  if (format.flexible) writer.unsignedVarint(length + 1);
  else writer[prefix](length);
}

const MAX_STRING_BYTES = 0x7fff;

/** Every request has the client id, and often no other string. */
let lastString = { text: "", bytes: EMPTY_BYTES };

export const string = new Field<string>({
  name: "string",
  read(reader, format) {
    const length = readLength(reader, format, "int16", "length");
    if (length > MAX_STRING_BYTES)
      reader.fail(`its length is ${length}, and a string holds at most ${MAX_STRING_BYTES}`);
    return length < 0 ? null : decodeUtf8(reader.bytes(length));
  },
  write(writer: Writer, value, format) {
    if (value === null) return writeLength(writer, format, "int16", -1);
    if (typeof value !== "string") writer.fail("must be a string");
    if (value !== lastString.text) lastString = { text: value, bytes: encodeUtf8(value) };
    const encoded = lastString.bytes;
    if (encoded.length > MAX_STRING_BYTES) writer.fail(`is longer than ${MAX_STRING_BYTES} bytes`);
    writeLength(writer, format, "int16", encoded.length);
    writer.bytes(encoded);
  },
  zero: () => "",
});

export const bytes = new Field<Uint8Array>({
  name: "bytes",
  read(reader, format) {
    const length = readLength(reader, format, "int32", "length");
    return length < 0 ? null : reader.bytes(length);
  },
  write(writer: Writer, value, format) {
    if (value === null) return writeLength(writer, format, "int32", -1);
    if (!isBytes(value)) writer.fail("must be a Uint8Array");
    writeLength(writer, format, "int32", value.length);
    writer.bytes(value);
  },
  zero: () => EMPTY_BYTES,
  isZero: (value) => isBytes(value) && value.length === 0,
});

/** Record batches, left as bytes for `decodeRecords`. */
export const nonNullRecords = new Field<Uint8Array>({ ...bytes.type, name: "records" });
export const records = nonNullRecords.nullable().default(null);

export function array<T, In>(element: Field<T, In>): Field<T[], readonly In[]> {
  return new Field({
    name: "array",
    element,
    read(reader, format) {
      const count = readLength(reader, format, "int32", "count");
      reader.onValue?.("count", count);
      if (count < 0) return null;
      const items: T[] = [];
      for (let index = 0; index < count; index++) {
        reader.path.push(index);
        items.push(element.read(reader, format));
        reader.path.pop();
      }
      return items;
    },
    write(writer: Writer, value, format) {
      if (value === null) return writeLength(writer, format, "int32", -1);
      if (!Array.isArray(value)) writer.fail("must be an array");
      writeLength(writer, format, "int32", value.length);
      for (const [index, item] of value.entries()) {
        writer.path.push(index);
        element.write(writer, item, format);
        writer.path.pop();
      }
    },
    zero: () => [],
    isZero: (value) => Array.isArray(value) && value.length === 0,
  });
}

import { isBytes, viewOf } from "../common/bytes.ts";
import { hasMethods, type Setting } from "../common/config/settings.ts";
import { isThenable } from "../common/results.ts";
import { BYTES_ADVICE, findLossyPart } from "./json.ts";

export interface ProducerHeader {
  readonly key: string;
  readonly value: string | Uint8Array | null;
}

/** A string is encoded as UTF-8. */
type Serialized = string | Uint8Array | null;

/** Never given null: a null key or value stays null. It may add to `headers`, which is the record's own copy. */
export type SerializerFunction<T> = (
  data: T,
  context: { topic: string; headers: ProducerHeader[] },
) => Serialized | Promise<Serialized>;

/**
 * A serializer of @confluentinc/schemaregistry, or an object like it. It is never given null. `headers` is empty, and
 * what it sets there replaces the record's headers of that name.
 */
export interface SerializerObject<T> {
  serialize(topic: string, data: T, headers: Record<string, never>): Serialized | Promise<Serialized>;
}

export type CustomSerializer<T> = SerializerFunction<T> | SerializerObject<T>;

const JAVA_PACKAGE = "org.apache.kafka.common.serialization.";

/** Thrown by our own serializers. Its message completes "it must be ...". */
export class Unserializable extends Error {}

function expect(condition: boolean, what: string): void {
  if (!condition) throw new Unserializable(what);
}

export function passThrough<T extends string | Uint8Array = string | Uint8Array>(data: T): T {
  expect(typeof data === "string" || isBytes(data), 'a string or a Uint8Array; for objects, use "json"');
  return data;
}

function fixedWidth(width: number, write: (view: DataView) => void): Uint8Array {
  const bytes = new Uint8Array(width);
  write(viewOf(bytes));
  return bytes;
}

function whole(data: number | bigint, bits: number): bigint {
  const exact = typeof data === "bigint" || Number.isSafeInteger(data) ? BigInt(data) : undefined;
  expect(exact !== undefined && BigInt.asIntN(bits, exact) === exact, `a whole number that fits in ${bits} bits`);
  return exact as bigint;
}

function real(data: number): number {
  expect(typeof data === "number", "a number");
  return data;
}

function float(data: number): number {
  expect(Number.isFinite(Math.fround(real(data))) === Number.isFinite(data), "a number that fits in a 32-bit float");
  return data;
}

const byShortName = {
  bytes: passThrough<Uint8Array>,
  string: passThrough<string>,
  json(data: unknown): string {
    let text: string | undefined;
    try {
      text = JSON.stringify(data);
    } catch (cause) {
      throw new Unserializable("something that JSON can hold, with no bigint and no cycle", { cause });
    }
    expect(text !== undefined, "something that JSON can hold");
    // A Buffer has a `toJSON`. As the whole value, though, it has been serialized already.
    if (ArrayBuffer.isView(data)) throw new Unserializable(`something that JSON can hold, not bytes. ${BYTES_ADVICE}`);
    const lossy = findLossyPart(data);
    if (!lossy) return text;
    const where = lossy.path.length === 0 ? "it" : JSON.stringify(lossy.path.join("."));
    throw new Unserializable(`something that JSON can hold, but ${where} is ${lossy.kind}. ${lossy.advice}`);
  },
};

const byJavaClass = {
  ByteArraySerializer: passThrough<Uint8Array>,
  ByteBufferSerializer: passThrough<Uint8Array>,
  BytesSerializer: passThrough<Uint8Array>,
  StringSerializer: passThrough<string>,
  UUIDSerializer(data: string) {
    expect(typeof data === "string" && /^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/i.test(data), "a UUID");
    return data.toLowerCase();
  },
  ShortSerializer: (data: number) => fixedWidth(2, (view) => view.setInt16(0, Number(whole(data, 16)))),
  IntegerSerializer: (data: number) => fixedWidth(4, (view) => view.setInt32(0, Number(whole(data, 32)))),
  LongSerializer: (data: bigint | number) => fixedWidth(8, (view) => view.setBigInt64(0, whole(data, 64))),
  FloatSerializer: (data: number) => fixedWidth(4, (view) => view.setFloat32(0, float(data))),
  DoubleSerializer: (data: number) => fixedWidth(8, (view) => view.setFloat64(0, real(data))),
  BooleanSerializer(data: boolean) {
    expect(typeof data === "boolean", "true or false");
    return Uint8Array.of(Number(data));
  },
  VoidSerializer(_data: null): never {
    throw new Unserializable("null");
  },
};

type Named = typeof byShortName & {
  [Class in keyof typeof byJavaClass as `${typeof JAVA_PACKAGE}${Class}`]: (typeof byJavaClass)[Class];
};

export type SerializerName = keyof Named;
export type Serializable<Name extends SerializerName> = Parameters<Named[Name]>[0];

/** `"bytes"`, `"string"`, `"json"`, the class name of one of Java's standard serializers, a function, or a schema registry's serializer. */
export type Serializer = SerializerName | CustomSerializer<never>;

const byName = new Map<unknown, SerializerFunction<never>>([
  ...Object.entries(byShortName),
  ...Object.entries(byJavaClass).map(([name, serializer]) => [JAVA_PACKAGE + name, serializer] as const),
]);

function functionOf(serializer: SerializerObject<never>): SerializerFunction<never> {
  return (data, { topic, headers }) => {
    const added = {};
    const addHeaders = (bytes: Serialized) => {
      for (const [key, value] of Object.entries<Serialized>(added)) {
        // A record that was consumed may still have the schema id of its old value.
        const others = headers.filter((header) => header?.key !== key);
        headers.splice(0, headers.length, ...others, { key, value });
      }
      return bytes;
    };
    const result = serializer.serialize(topic, data, added);
    return isThenable(result) ? result.then(addHeaders) : addHeaders(result);
  };
}

export const serializerSetting: Setting<SerializerFunction<never>> = {
  accepts:
    '"bytes", "string", "json", the class name of one of Java\'s standard serializers, an object with the method serialize, or a function',
  default: passThrough,
  parse(value) {
    if (typeof value === "function") return value as SerializerFunction<never>;
    return hasMethods<SerializerObject<never>>(value, "serialize") ? functionOf(value) : byName.get(value);
  },
};

import { host } from "#host";
import { decodeUtf8, viewOf } from "../common/bytes.ts";
import { hasMethods, invalidConfig } from "../common/config/settings.ts";
import type { IfRelated } from "../common/types.ts";
import type { Header } from "../protocol/records/record.ts";

/** `Buffer` in a project that has Node's types, and `Uint8Array` in any other. */
type RuntimeBuffer = typeof globalThis extends { Buffer: { isBuffer(value: unknown): value is infer B } }
  ? B
  : Uint8Array;

/** Gets a `Buffer` where the runtime has one, and never null: a null key or value stays null. */
export type DeserializerFunction<T> = (
  bytes: RuntimeBuffer,
  context: { topic: string; headers: Header[] },
) => T | Promise<T>;

/** A deserializer of @confluentinc/schemaregistry, or an object like it. `headers` has the last value of each name. */
export interface DeserializerObject<T> {
  deserialize(topic: string, bytes: RuntimeBuffer, headers: Record<string, RuntimeBuffer | undefined>): T | Promise<T>;
}

export type CustomDeserializer<T> = DeserializerFunction<T> | DeserializerObject<T>;

/** A deserializer as the consumer calls it. */
export type Deserialize = (bytes: Uint8Array, context: { topic: string; headers: Header[] }) => unknown;

const JAVA_PACKAGE = "org.apache.kafka.common.serialization.";

export const keepBytes = (bytes: Uint8Array) => bytes;

/** A view of the same memory. */
function asBuffer(bytes: Uint8Array): RuntimeBuffer {
  return (host.Buffer?.from(bytes.buffer, bytes.byteOffset, bytes.length) ?? bytes) as RuntimeBuffer;
}

function fixedWidth<T>(width: number, read: (view: DataView) => T): (bytes: Uint8Array) => T {
  return (bytes) => {
    if (bytes.length !== width) throw new RangeError(`it has ${bytes.length} bytes, and must have ${width}`);
    return read(viewOf(bytes));
  };
}

const byShortName = {
  bytes: keepBytes,
  buffer: asBuffer,
  string: decodeUtf8,
  // Some .NET producers write a byte order mark.
  json: (bytes: Uint8Array): unknown => JSON.parse(decodeUtf8(bytes).replace(/^\uFEFF/, "")),
};

const byJavaClass = {
  ByteArrayDeserializer: keepBytes,
  ByteBufferDeserializer: keepBytes,
  BytesDeserializer: keepBytes,
  StringDeserializer: decodeUtf8,
  UUIDDeserializer(bytes: Uint8Array) {
    const text = decodeUtf8(bytes);
    if (!/^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/i.test(text)) throw new RangeError("it is not a UUID");
    return text.toLowerCase();
  },
  ShortDeserializer: fixedWidth(2, (view) => view.getInt16(0)),
  IntegerDeserializer: fixedWidth(4, (view) => view.getInt32(0)),
  LongDeserializer: fixedWidth(8, (view) => view.getBigInt64(0)),
  FloatDeserializer: fixedWidth(4, (view) => view.getFloat32(0)),
  DoubleDeserializer: fixedWidth(8, (view) => view.getFloat64(0)),
  BooleanDeserializer: fixedWidth(1, (view) => {
    if (view.getUint8(0) > 1) throw new RangeError("it is neither 0 nor 1");
    return view.getUint8(0) === 1;
  }),
  VoidDeserializer(): null {
    throw new RangeError("it is not null");
  },
};

type Named = typeof byShortName & {
  [Class in keyof typeof byJavaClass as `${typeof JAVA_PACKAGE}${Class}`]: (typeof byJavaClass)[Class];
};

/** `"bytes"`, `"buffer"`, `"string"`, `"json"`, the class name of one of Java's standard deserializers, a function, or a schema registry's deserializer. */
export type Deserializer = keyof Named | CustomDeserializer<unknown>;

export type DeserializerName = keyof Named;
export type Deserialized<Name extends DeserializerName> = ResultOf<Named[Name]>;
type ResultOf<F> = F extends (bytes: never) => infer T ? T : never;

/** What a deserializer gives: `T` if it is a function (`Name` is then no guide), and `Unset` if there is none. */
export type Gives<Name extends DeserializerName, T, Unset> = [T] extends [never]
  ? [Name] extends [never]
    ? Unset
    : Deserialized<Name>
  : T;

/** The deserializers that can give a `T`. */
export type DeserializerOf<T> =
  | CustomDeserializer<T | null>
  | { [Name in DeserializerName]: IfRelated<Deserialized<Name>, T, Name> }[DeserializerName];

const byName = new Map<string, (bytes: Uint8Array) => unknown>([
  ...Object.entries(byShortName),
  ...Object.entries(byJavaClass).map(([name, deserializer]) => [JAVA_PACKAGE + name, deserializer] as const),
]);

export function findDeserializer(name: string): ((bytes: Uint8Array) => unknown) | undefined {
  return byName.get(name);
}

/** The deserializer for a setting's value. Undefined if the value is not one. */
export function parseDeserializer(value: unknown): Deserialize | undefined {
  if (typeof value === "function") return (bytes, context) => value(asBuffer(bytes), context);
  if (hasMethods<DeserializerObject<unknown>>(value, "deserialize")) {
    return (bytes, { topic, headers }) => {
      const entries = headers.map((header) => [header.key, header.value ? asBuffer(header.value) : undefined]);
      return value.deserialize(topic, asBuffer(bytes), Object.fromEntries(entries));
    };
  }
  if (value === "buffer" && !host.Buffer)
    throw invalidConfig('The deserializer "buffer" needs Buffer, which a Worker has only with the flag nodejs_compat.');
  return findDeserializer(value as string);
}

export function isBuiltIn(deserializer: unknown): boolean {
  return [...byName.values()].some((builtIn) => builtIn === deserializer);
}

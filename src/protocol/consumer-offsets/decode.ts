import { isBytes } from "../../common/bytes.ts";
import { KafkaError } from "../../common/errors.ts";
import { Reader } from "../reader.ts";
import { RECORD_TYPES, type RecordType } from "./record-types.ts";

type Types = typeof RECORD_TYPES;

/** A record of `__consumer_offsets`. Its `type` decides the fields of its key and value. */
export type ConsumerOffsetsRecord = {
  [Name in keyof Types]: {
    type: Name;
    /** The number that the key begins with. */
    typeId: number;
    key: Types[Name]["key"]["types"]["decoded"];
    /** Null in a tombstone, which deletes the entry with this key. */
    value: Types[Name]["value"]["types"]["decoded"] | null;
    /** -1 in a tombstone. */
    valueVersion: number;
  };
}[keyof Types];

interface RawRecord {
  readonly key: Uint8Array | null;
  readonly value: Uint8Array | null;
}

const BY_ID = new Map(
  Object.entries<RecordType>(RECORD_TYPES).flatMap((entry) => entry[1].typeIds.map((id) => [id, entry] as const)),
);

/**
 * Returns undefined if the record has no key, an unknown type, or a value version newer than this codec. Bytes in the
 * result are views of the record's bytes. As in Java, bytes after the last field are ignored.
 */
export function decodeConsumerOffsetsRecord(record: RawRecord): ConsumerOffsetsRecord | undefined {
  if (![record?.key, record?.value].every((part) => part === null || isBytes(part))) {
    throw new KafkaError(
      "INVALID_ARGUMENT",
      'A record of __consumer_offsets needs a key and a value that are bytes or null: leave both deserializers at "bytes".',
    );
  }
  if (record.key === null) return undefined;
  const keyReader = new Reader(record.key, "__consumer_offsets key");
  const typeId = keyReader.int16();
  const entry = BY_ID.get(typeId);
  if (!entry) return undefined;
  const [type, schema] = entry;
  const key = schema.key.read(keyReader, { version: 0, flexible: false });
  if (record.value === null) return { type, typeId, key, value: null, valueVersion: -1 } as ConsumerOffsetsRecord;

  const reader = new Reader(record.value, `${type} value`);
  const version = reader.int16();
  if (version < 0) reader.fail(`its version is ${version}`);
  if (version > schema.maxVersion) return undefined;
  const value = schema.value.read(reader, { version, flexible: version >= schema.flexibleSince });
  return { type, typeId, key, value, valueVersion: version } as ConsumerOffsetsRecord;
}

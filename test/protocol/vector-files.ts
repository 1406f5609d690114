// Reads fixtures/vectors, whose format is in fixtures/README.md.
import { readdirSync, readFileSync } from "node:fs";
import type { HeaderVector } from "../../src/debug/conformance/cases.ts";
import type { Field } from "../../src/protocol/field.ts";

const DIRECTORY = new URL("../../fixtures/vectors/", import.meta.url);

export type FieldType = string | [FieldType] | { [field: string]: FieldType };

export interface MessageVector<Direction extends string> {
  version: number;
  direction: Direction;
  case: string;
  body: object;
  /** Null where Java refused to write the body. */
  bytes: string | null;
}

export interface MessageFile<Direction extends string> {
  name: string;
  minVersion: number;
  maxVersion: number;
  types: Record<Direction, FieldType>;
  vectors: MessageVector<Direction>[];
}

export interface ApiFile extends MessageFile<"request" | "response"> {
  key: number;
  flexibleSince: number | null;
  clientThrottlesSince: number | null;
  headers: HeaderVector[];
}

export interface ConsumerOffsetsFile extends MessageFile<"key" | "value"> {
  typeId: number;
}

export type VectorBytes = string | { repeat: string; length: number };

export interface RecordVector {
  case: string;
  bytes: string;
  batches: {
    magic: number;
    compression: string;
    size: number;
    nextOffset: string;
    leaderEpoch: number;
    timestampType: string;
    producerId: string;
    isTransactional: boolean;
    isControl: boolean;
    records: {
      offset: string;
      timestamp: string;
      key: VectorBytes | null;
      value: VectorBytes | null;
      headers: { key: string; value: VectorBytes | null }[];
    }[];
  }[];
}

export function readVectorFile<Content>(path: string): Content {
  const content = JSON.parse(readFileSync(new URL(path, DIRECTORY), "utf8"));
  if (content.formatVersion !== 1) throw new Error(`${path} has format version ${content.formatVersion}, not 1.`);
  return content;
}

export function readApiFiles(): ApiFile[] {
  return readdirSync(new URL("apis", DIRECTORY)).map((name) => readVectorFile(`apis/${name}`));
}

/** The versions that Kafka 4.0 removed, as 3.9 writes them. */
export function readRemovedFiles(): ApiFile[] {
  return readdirSync(new URL("removed", DIRECTORY)).map((name) => readVectorFile(`removed/${name}`));
}

/** A decoded body without the fields that `field` gained after `version`. */
export function asOf(version: number, { type }: Field<unknown, unknown>, value: unknown): unknown {
  const { element, fields } = type;
  if (element && value) return (value as unknown[]).map((item) => asOf(version, element, item));
  if (!fields || !value) return value;
  return Object.fromEntries(
    Object.entries(value).flatMap(([name, each]) => {
      const field = fields[name] as Field<unknown, unknown>;
      return field.traits.since > version ? [] : [[name, asOf(version, field, each)]];
    }),
  );
}

export function readConsumerOffsetsFiles(): ConsumerOffsetsFile[] {
  return readdirSync(new URL("consumer-offsets", DIRECTORY)).map((name) => readVectorFile(`consumer-offsets/${name}`));
}

export function toHex(bytes: Uint8Array): string {
  return Buffer.from(bytes).toString("hex");
}

export function toBytes(bytes: VectorBytes): Uint8Array {
  return new Uint8Array(
    typeof bytes === "string" ? Buffer.from(bytes, "hex") : Buffer.alloc(bytes.length, bytes.repeat, "hex"),
  );
}

/** A vector's body as our codecs hold it, with bigints and byte arrays. */
export function revive(value: unknown, type: FieldType | undefined): unknown {
  if (value === null) return null;
  if (type === "int64") return BigInt(value as string);
  if (type === "bytes" || type === "records") return toBytes(value as string);
  if (Array.isArray(type)) return (value as unknown[]).map((item) => revive(item, type[0]));
  if (typeof type !== "object") return value;
  const types: Record<string, FieldType> = { ...type, unknownTaggedFields: [{ tag: "int32", data: "bytes" }] };
  return Object.fromEntries(Object.entries(value as object).map(([name, field]) => [name, revive(field, types[name])]));
}

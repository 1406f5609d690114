import { KafkaError } from "../common/errors.ts";
import type { Field } from "./field.ts";
import { Reader } from "./reader.ts";
import { type Decoded, type Fields, type Input, struct, structs } from "./struct.ts";
import { array, bytes, int16, int32, string } from "./types.ts";
import { Writer } from "./writer.ts";

/** A message that begins with its own version. */
export interface VersionedCodec<T, In> {
  /** Encodes the newest version unless `version` is given. */
  encode(body: In, version?: number): Uint8Array;
  decode(bytes: Uint8Array): T & { version: number };
  /** @internal The fields after the version number. */
  readonly body: Field<T, In>;
}

export const MAX_VERSION = 3;

function versioned<F extends Fields>(name: string, fields: F): VersionedCodec<Decoded<F>, Input<F>> {
  const body = struct(fields);
  return {
    body,
    encode(values, version = MAX_VERSION) {
      if (!Number.isInteger(version) || version < 0 || version > MAX_VERSION) {
        throw new KafkaError("UNSUPPORTED_VERSION", `${name} has versions 0 to ${MAX_VERSION}, not ${version}.`);
      }
      const writer = new Writer(`${name} v${version}`);
      int16.write(writer, version, { version, flexible: false });
      body.write(writer, values, { version, flexible: false });
      return writer.finish();
    },
    decode(encoded) {
      const reader = new Reader(encoded, name);
      const version = reader.int16();
      if (version < 0) reader.fail(`its version is ${version}`);
      // Newer versions only add fields at the end, so a group can mix versions. Read the known fields and ignore the
      // rest.
      return { version, ...body.read(reader, { version, flexible: false }) };
    },
  };
}

export const topicPartitions = structs({ topic: string, partitions: array(int32) });

/** What the members of a classic consumer group put inside JoinGroup and SyncGroup. */
export const consumerProtocol = {
  subscription: versioned("consumer subscription", {
    topics: array(string),
    userData: bytes.nullable().default(null),
    ownedPartitions: topicPartitions.since(1).ignorable(),
    generationId: int32.since(2).default(-1).ignorable(),
    rackId: string.since(3).nullable().default(null).ignorable(),
  }),
  assignment: versioned("consumer assignment", {
    assignedPartitions: topicPartitions,
    userData: bytes.nullable().default(null),
  }),
};

import { Buffer } from "node:buffer";
import { consumerProtocol, type VersionedCodec } from "../../protocol/consumer-protocol.ts";

export interface Assignment {
  [topic: string]: number[];
}

export interface MemberMetadata {
  version: number;
  topics: string[];
  userData: Buffer;
}

export interface MemberAssignment {
  version: number;
  assignment: Assignment;
  userData: Buffer;
}

export interface ISerializer<T> {
  encode(value: T): Buffer;
  decode(buffer: Buffer): T | null;
}

// In kafkajs, the version is the assigner's own, and the layout after it is always that of version 0.

function encode<In>(codec: Pick<VersionedCodec<unknown, In>, "encode">, version: number, body: In): Buffer {
  const bytes = Buffer.from(codec.encode(body, 0));
  bytes.writeInt16BE(version);
  return bytes;
}

function decode<T extends { userData: Uint8Array | null }>(
  codec: { decode(bytes: Uint8Array): T },
  encoded: Uint8Array,
) {
  const bytes = Buffer.from(encoded);
  const version = bytes.readInt16BE();
  const body = codec.decode(bytes.fill(0, 0, 2));
  return { body, version, userData: (body.userData && Buffer.from(body.userData)) as Buffer };
}

const NO_BYTES = new Uint8Array(0);

/** `userData` may be text. */
function bytesOf(userData: Buffer | string | null | undefined): Uint8Array | null {
  return userData === undefined ? NO_BYTES : typeof userData === "string" ? Buffer.from(userData) : userData;
}

export const AssignerProtocol: {
  MemberMetadata: ISerializer<MemberMetadata>;
  MemberAssignment: ISerializer<MemberAssignment>;
} = {
  MemberMetadata: {
    encode: ({ version, topics, userData }) =>
      encode(consumerProtocol.subscription, version, { topics, userData: bytesOf(userData) }),
    decode(buffer) {
      const { version, body, userData } = decode(consumerProtocol.subscription, buffer);
      return { version, topics: body.topics, userData };
    },
  },
  MemberAssignment: {
    encode({ version, assignment, userData }) {
      const assignedPartitions = Object.entries(assignment).map(([topic, partitions]) => ({ topic, partitions }));
      return encode(consumerProtocol.assignment, version, { assignedPartitions, userData: bytesOf(userData) });
    },
    decode(buffer) {
      // A member that is still joining has none.
      if (buffer.length === 0) return null;
      const { version, body, userData } = decode(consumerProtocol.assignment, buffer);
      const assignment = Object.fromEntries(
        body.assignedPartitions.map(({ topic, partitions }) => [topic, partitions]),
      );
      return { version, assignment, userData };
    },
  },
};

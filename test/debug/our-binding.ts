// Our own codecs as a binding would offer them to `kafka-wire conform`.
import { byTopic } from "../../src/common/topic-partition.ts";
import { findAssignor } from "../../src/consumer/assignors/index.ts";
import { toNeutral } from "../../src/debug/conformance/schema.ts";
import { KafkaError } from "../../src/index.ts";
import { murmur2 } from "../../src/producer/murmur2.ts";
import { RECORD_TYPES } from "../../src/protocol/consumer-offsets/record-types.ts";
import { encodeRequestFrame, responseBodyOf } from "../../src/protocol/headers.ts";
import { apis, decodeRecords, consumerProtocol as embedded } from "../../src/protocol/index.ts";
import { Reader } from "../../src/protocol/reader.ts";
import { asOf, toBytes } from "../protocol/vector-files.ts";

function revive({ type }, value) {
  if (value === null || value === undefined) return value;
  if (type.element) return value.map((item) => revive(type.element, item));
  if (!type.fields)
    return type.name === "int64" ? BigInt(value) : /bytes|records/.test(type.name) ? toBytes(value) : value;
  const unknownTaggedFields = value.unknownTaggedFields?.map(({ tag, data }) => ({ tag, data: toBytes(data) }));
  const fields = Object.entries(type.fields).map(([name, field]) => [name, revive(field, value[name])]);
  return { ...Object.fromEntries(fields), unknownTaggedFields };
}

const codecOf = ({ api, direction, consumerProtocol }) => (api ? apis[api][direction] : embedded[consumerProtocol]);

const OPERATIONS = {
  encode: (question) => ({
    bytes: codecOf(question).encode(revive(codecOf(question).body, question.body), question.version),
  }),
  decode(question) {
    const { consumerOffsets, direction, version, bytes } = question;
    if (!consumerOffsets) {
      const { version: _, ...body } = codecOf(question).decode(toBytes(bytes), version);
      return { body };
    }
    const type = RECORD_TYPES[consumerOffsets];
    const format = { version, flexible: direction === "value" && version >= type.flexibleSince };
    return { body: type[direction].read(new Reader(toBytes(bytes.slice(4)), "record"), format) };
  },
  decodeRemoved({ api, direction, version, bytes }) {
    const { minVersion, [direction]: codec } = apis[api];
    return { body: asOf(minVersion - 1, codec.body, codec.decode(toBytes(bytes), version)) };
  },
  encodeHeader: ({ api, version, ...header }) => ({
    bytes: encodeRequestFrame({ ...apis[api], request: { encode: toBytes } }, version, header, "").subarray(4),
  }),
  decodeHeader: ({ api, version, bytes }) => ({
    correlationId: Buffer.from(bytes, "hex").readInt32BE(),
    rest: responseBodyOf(apis[api], version, toBytes(bytes)),
  }),
  decodeRecords: ({ bytes }) => ({
    records: Array.from(decodeRecords(toBytes(bytes)), ({ offset, timestamp, key, value, headers }) => {
      return { offset, timestamp: String(timestamp), key, value, headers };
    }),
  }),
  assign({ assignor, members, partitionCounts }) {
    const shares = findAssignor(assignor).assign(members, new Map(Object.entries(partitionCounts)));
    const numbersOf = (partitions) =>
      byTopic(partitions).map(([topic, all]) => [topic, all.map(({ partition }) => partition)]);
    return {
      assignments: Object.fromEntries(
        shares.map(({ memberId, partitions }) => [memberId, Object.fromEntries(numbersOf(partitions))]),
      ),
    };
  },
  partition({ key, partitionCount }) {
    const hash = murmur2(toBytes(key));
    return { hash, partition: (hash & 0x7fffffff) % partitionCount };
  },
};

export function answer(question) {
  try {
    return toNeutral(OPERATIONS[question.op](question));
  } catch (error) {
    if (error instanceof KafkaError) return { error: error.message };
    throw error;
  }
}

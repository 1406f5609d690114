import { EMPTY_BYTES, fromBase64 } from "../../common/bytes.ts";
import { bufferOf } from "../../debug/text/values.ts";
import { type ConsumerRecord, KafkaError } from "../../index.ts";
import type { RecordType } from "../../protocol/consumer-offsets/record-types.ts";
import { consumerProtocol } from "../../protocol/consumer-protocol.ts";
import { Reader } from "../../protocol/reader.ts";
import { usageError } from "../flags.ts";
import { jsonBytes } from "../format/json.ts";
import { fieldsIn, jackson } from "../format/kafka-json.ts";
import { GROUP_RECORDS, SHARE_STATE_RECORDS, TRANSACTION_RECORDS, TRANSACTION_STATES } from "./coordinator-records.ts";
import type { Dump } from "./dump.ts";

/** A record's key and value, for a line of text and for `--json`. */
interface Contents {
  text(): { key?: string; payload?: string };
  json(): object;
}

export type Decoder = (record: ConsumerRecord, dump: Dump) => Contents;

type Data = Record<string, unknown>;

/** The classes of org.apache.kafka.tools.api that print something of use. */
const CLASSES = new Map<string, (bytes: Buffer) => string>([
  ["StringDecoder", (bytes) => bytes.toString()],
  ["IntegerDecoder", (bytes) => String(new Reader(bytes, "integer").int32())],
  ["LongDecoder", (bytes) => String(new Reader(bytes, "long").int64())],
]);

function classOf(flag: string, name = "") {
  const decode = CLASSES.get(
    name.replace(/^(?:org\.apache\.kafka\.tools\.api|kafka\.serializer)\./, "") || "StringDecoder",
  );
  if (decode) return (bytes: Uint8Array | null) => (bytes ? decode(bufferOf(bytes)) : undefined);
  throw usageError(
    `${flag} takes ${[...CLASSES.keys()].join(", ")}: no Java class can be loaded. --json prints any bytes.`,
  );
}

export function classDecoder(keyClass: string | undefined, valueClass: string | undefined): Decoder {
  const [keyText, valueText] = [classOf("--key-decoder-class", keyClass), classOf("--value-decoder-class", valueClass)];
  return skippingErrors(({ key, value, headers }) => {
    // With a class, decode now, so that bytes that do not fit it are reported as this record's.
    const decoded = keyClass || valueClass ? { key: keyText(key), payload: valueText(value) } : undefined;
    return {
      text: () => decoded ?? { key: keyText(key), payload: valueText(value) },
      json: () => ({
        key: keyClass ? (decoded?.key ?? null) : jsonBytes(key),
        value: valueClass ? (decoded?.payload ?? null) : jsonBytes(value),
        headers: headers.map((header) => ({ key: header.key, value: jsonBytes(header.value) })),
      }),
    };
  });
}

/** By their flags. */
export const COORDINATOR_DECODERS = {
  "offsets-decoder": coordinatorDecoder(GROUP_RECORDS, decodeMembers),
  "transaction-log-decoder": coordinatorDecoder(TRANSACTION_RECORDS, (data) => {
    data.transactionStatus = TRANSACTION_STATES[data.transactionStatus as number] ?? String(data.transactionStatus);
  }),
  "share-group-state-decoder": coordinatorDecoder(SHARE_STATE_RECORDS),
};

function coordinatorDecoder(types: RecordType[], refine?: (data: Data) => void): Decoder {
  return skippingErrors((record, dump) => {
    const keyReader = new Reader(record.key ?? EMPTY_BYTES, "key");
    const typeId = keyReader.int16();
    const type = types.find(({ typeIds }) => typeIds.includes(typeId));
    if (!type) {
      dump.warn(`The record at offset ${record.offset} has type ${typeId}, which this decoder does not know.`);
      return skipped(`Unknown record type ${typeId} at offset ${record.offset}, skipping.`);
    }
    const key = { type: String(typeId), data: type.key.read(keyReader, { version: 0, flexible: false }) };
    const value = record.value && decodeValue(type, record.value);
    if (value) refine?.(value.data);
    return {
      text: () => ({ key: jackson(key), payload: value ? jackson(value) : "<DELETE>" }),
      json: () => ({ key, value }),
    };
  });
}

function decodeValue({ value, maxVersion, flexibleSince }: RecordType, bytes: Uint8Array) {
  const reader = new Reader(bytes, "value");
  const version = reader.int16();
  if (version < 0 || version > maxVersion)
    reader.fail(`its version is ${version}, and the newest known is ${maxVersion}`);
  const data = fieldsIn(value, value.read(reader, { version, flexible: version >= flexibleSince }), version) as Data;
  return { version: String(version), data };
}

/** The members of a classic consumer group hold messages of their own. One that cannot be read stays in base64. */
function decodeMembers({ protocolType, members }: Data): void {
  if (protocolType !== "consumer") return;
  for (const member of members as Data[]) {
    for (const [name, codec] of Object.entries(consumerProtocol)) {
      try {
        const decoded = codec.decode(fromBase64(member[name] as string));
        member[name] = fieldsIn(codec.body, decoded, decoded.version);
      } catch (error) {
        if (!(error instanceof KafkaError)) throw error;
      }
    }
  }
}

function skippingErrors(decode: Decoder): Decoder {
  return (record, dump) => {
    try {
      return decode(record, dump);
    } catch (error) {
      if (!(error instanceof KafkaError)) throw error;
      dump.fail(`Cannot decode the record at offset ${record.offset}: ${error.message}`);
      return skipped(`Error at offset ${record.offset}, skipping. ${error.message}`);
    }
  };
}

function skipped(reason: string): Contents {
  return { text: () => ({ key: reason }), json: () => ({ error: reason }) };
}

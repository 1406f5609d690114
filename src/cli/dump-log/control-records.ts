import { EMPTY_BYTES } from "../../common/bytes.ts";
import type { ConsumerRecord } from "../../index.ts";
import { Reader } from "../../protocol/reader.ts";
import { struct, structs } from "../../protocol/struct.ts";
import { int16, int32, int64, string, uint16, uuid } from "../../protocol/types.ts";
import { fieldsIn, jackson } from "../format/kafka-json.ts";

const MARKERS = ["ABORT", "COMMIT"];

const voters = structs({ voterId: int32, voterDirectoryId: uuid.since(1) });
/** KRaft's control records, by their types from 2: the label in Kafka's tool, and the fields. */
const KRAFT_RECORDS = [
  ["LeaderChange:", struct({ version: int16, leaderId: int32, voters, grantingVoters: voters })],
  ["SnapshotHeader", struct({ version: int16, lastContainedLogTimestamp: int64 })],
  ["SnapshotFooter", struct({ version: int16 })],
  ["KRaftVersion", struct({ version: int16, kRaftVersion: int16 })],
  [
    "KRaftVoters",
    struct({
      version: int16,
      voters: structs({
        voterId: int32,
        voterDirectoryId: uuid,
        endpoints: structs({ name: string, host: string, port: uint16 }),
        kRaftVersionFeature: struct({ minSupportedVersion: int16, maxSupportedVersion: int16 }),
      }),
    }),
  ],
] as const;

export function controlRecordOf(record: ConsumerRecord): { text: string; json: object } {
  const key = new Reader(record.key ?? EMPTY_BYTES, "control record key");
  key.int16();
  const typeId = key.int16();
  const [marker, kraft] = [MARKERS[typeId], KRAFT_RECORDS[typeId - MARKERS.length]];
  if (!marker && !kraft) return { text: `controlType: UNKNOWN(${typeId})`, json: { type: "UNKNOWN", typeId } };

  const value = new Reader(record.value ?? EMPTY_BYTES, "control record value");
  const version = value.int16();
  if (!kraft) {
    const coordinatorEpoch = value.int32();
    return {
      text: `endTxnMarker: ${marker} coordinatorEpoch: ${coordinatorEpoch}`,
      json: { type: marker, coordinatorEpoch },
    };
  }
  const [label, schema] = kraft;
  value.position = 0;
  const data = fieldsIn(schema, schema.read(value, { version, flexible: true }), version) as object;
  return { text: `${label} ${jackson(data)}`, json: { type: label.replace(":", ""), ...data } };
}

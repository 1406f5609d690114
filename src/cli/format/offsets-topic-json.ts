import type { ConsumerOffsetsRecord } from "../../protocol/consumer-offsets/decode.ts";
import { RECORD_TYPES } from "../../protocol/consumer-offsets/record-types.ts";
import { fieldsIn, jackson } from "./kafka-json.ts";

/** What Kafka 4's formatters print. They put no line end between records. */
export function offsetsRecordJson({ type, typeId, key, value, valueVersion: version }: ConsumerOffsetsRecord): string {
  const data = fieldsIn(RECORD_TYPES[type].value, value, version);
  return jackson({ key: { type: typeId, data: key }, value: data && { version, data } });
}

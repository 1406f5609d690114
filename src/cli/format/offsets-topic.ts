import { viewOf } from "../../common/bytes.ts";
import { nameOf } from "../../common/topic-partition.ts";
import { type ConsumerOffsetsRecord, decodeConsumerOffsetsRecord } from "../../protocol/consumer-offsets/decode.ts";
import { RECORD_TYPES } from "../../protocol/consumer-offsets/record-types.ts";
import type { Formatter } from "./formatter.ts";

export type RecordOf<Type> = Extract<ConsumerOffsetsRecord, { type: Type }>;

/** Prints one type of the records in `__consumer_offsets`, and nothing for the others. */
export function offsetsTopicFormatter<Type extends ConsumerOffsetsRecord["type"]>(
  type: Type,
  render: (record: RecordOf<Type>) => string,
  warn: (message: string) => void,
): Formatter {
  let hasWarned = false;
  return (raw, sink) => {
    const record = decodeConsumerOffsetsRecord(raw);
    if (record?.type === type) sink.text(render(record as RecordOf<Type>));
    if (record || hasWarned || !raw.key || !RECORD_TYPES[type].typeIds.includes(viewOf(raw.key).getInt16(0))) return;
    hasWarned = true;
    warn(
      `Passing over ${type} records in a format newer than this program knows, the first at offset ${raw.offset} of ${nameOf(raw)}.`,
    );
  };
}

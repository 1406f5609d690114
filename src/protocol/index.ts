export type { Api, Codec, RequestOf, ResponseOf } from "./api.ts";
export * from "./apis/index.ts";
export { type ConsumerOffsetsRecord, decodeConsumerOffsetsRecord } from "./consumer-offsets/decode.ts";
export { consumerProtocol } from "./consumer-protocol.ts";
export { errorName } from "./error-codes.ts";
export { type DecodedRecord, type DecodeRecordsOptions, decodeRecords } from "./records/decode-records.ts";

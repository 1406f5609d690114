/// <reference lib="esnext.disposable" preserve="true" />
export { InMemoryKafka } from "./in-memory-kafka.ts";
export type { InMemoryKafkaOptions, TopicOptions } from "./options.ts";
export type { Fault, ScriptedFault } from "./server/faults.ts";
export type { RecordToWrite } from "./write.ts";

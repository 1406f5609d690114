import type { ParsedProperties, Properties } from "../common/properties.ts";
import type { ConsumerConfig } from "./config.ts";
import { Consumer } from "./consumer.ts";
import type { Deserialized, Deserializer } from "./deserializers.ts";

/** Reads records from Kafka, alone or in a group. `K` and `V` are the types that its deserializers give. */
export type KafkaConsumer<K = Uint8Array, V = Uint8Array> = Consumer<K, V>;

// A class's own constructor cannot work out its type arguments from a setting such as "string", and this can.
interface KafkaConsumerConstructor {
  /** From a properties file, whose deserializers the compiler cannot know. */
  new (config: Properties): KafkaConsumer<unknown, unknown>;
  /** From a properties file, with some settings laid over it. */
  new <Key extends Deserializer = "json", Value extends Deserializer = "json">(
    config: ParsedProperties & Partial<ConsumerConfig<Key, Value>>,
  ): KafkaConsumer<Deserialized<Key>, Deserialized<Value>>;
  /** Checks the configuration, and does no I/O: the first call that needs a broker connects. */
  new <Key extends Deserializer = "bytes", Value extends Deserializer = "bytes">(
    config: ConsumerConfig<Key, Value>,
  ): KafkaConsumer<Deserialized<Key>, Deserialized<Value>>;
  readonly prototype: KafkaConsumer<unknown, unknown>;
}

export const KafkaConsumer: KafkaConsumerConstructor = class KafkaConsumer<K, V> extends Consumer<K, V> {
  // The second parameter, the platform, is not public.
  constructor(config: object) {
    super(config);
  }
};

import { checkNoMoreArguments, ONE_CONFIG } from "../cluster/arguments.ts";
import type { ParsedProperties } from "../common/config/properties.ts";
import type { ConsumerConfig } from "./config.ts";
import { Consumer } from "./consumer.ts";
import type { CustomDeserializer, DeserializerName, DeserializerOf, Gives } from "./deserializers.ts";

/** Reads records from Kafka, alone or in a group. `K` and `V` are the types that its deserializers give. */
export type KafkaConsumer<K = Uint8Array, V = Uint8Array> = Consumer<K, V>;

// A class's own constructor cannot infer its type arguments from a setting such as "string". The first two signatures
// can. They need three type arguments, all unused, so that `extends` and `new KafkaConsumer<K, V>` do not choose them.
interface KafkaConsumerConstructor {
  /** From a properties file, with some settings overridden. */
  new <_1, _2, _3, Key extends DeserializerName = never, Value extends DeserializerName = never, K = never, V = never>(
    config: ParsedProperties & Partial<ConsumerConfig<Key | CustomDeserializer<K>, Value | CustomDeserializer<V>>>,
  ): KafkaConsumer<Gives<Key, K, unknown>, Gives<Value, V, unknown>>;
  /** Checks the configuration, and does no I/O: the first call that needs a broker connects. */
  new <_1, _2, _3, Key extends DeserializerName = never, Value extends DeserializerName = never, K = never, V = never>(
    config: ConsumerConfig<Key | CustomDeserializer<K>, Value | CustomDeserializer<V>>,
  ): KafkaConsumer<Gives<Key, K, Uint8Array>, Gives<Value, V, Uint8Array>>;
  /** With the types of the keys and values stated. As in Java, nothing checks them at run time. */
  new <K = unknown, V = unknown>(
    config:
      | ConsumerConfig<DeserializerOf<K>, DeserializerOf<V>>
      | Omit<ConsumerConfig, "key.deserializer" | "value.deserializer">
      | ParsedProperties,
  ): KafkaConsumer<K, V>;
  readonly prototype: KafkaConsumer<unknown, unknown>;
}

export const KafkaConsumer: KafkaConsumerConstructor = class KafkaConsumer<K, V> extends Consumer<K, V> {
  // The base class's second parameter, the platform, is not public.
  constructor(config: object, ...extra: unknown[]) {
    checkNoMoreArguments(extra, ONE_CONFIG);
    super(config);
  }
};

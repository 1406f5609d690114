import { checkNoMoreArguments, ONE_CONFIG } from "../../cluster/arguments.ts";
import type { ParsedProperties } from "../../common/config/properties.ts";
import type { CustomDeserializer, DeserializerName, DeserializerOf, Gives } from "../deserializers.ts";
import type { ShareConsumerConfig } from "./config.ts";
import { ShareConsumer } from "./share-consumer.ts";

/** Reads a topic as a queue, in a share group (KIP-932). `K` and `V` are the types that its deserializers give. */
export type KafkaShareConsumer<K = Uint8Array, V = Uint8Array> = ShareConsumer<K, V>;

// The signatures are those of KafkaConsumer, for the same reasons.
interface KafkaShareConsumerConstructor {
  /** From a properties file, with some settings overridden. */
  new <_1, _2, _3, Key extends DeserializerName = never, Value extends DeserializerName = never, K = never, V = never>(
    config: ParsedProperties & Partial<ShareConsumerConfig<Key | CustomDeserializer<K>, Value | CustomDeserializer<V>>>,
  ): KafkaShareConsumer<Gives<Key, K, unknown>, Gives<Value, V, unknown>>;
  /** Checks the configuration, and does no I/O: the first call that needs a broker connects. */
  new <_1, _2, _3, Key extends DeserializerName = never, Value extends DeserializerName = never, K = never, V = never>(
    config: ShareConsumerConfig<Key | CustomDeserializer<K>, Value | CustomDeserializer<V>>,
  ): KafkaShareConsumer<Gives<Key, K, Uint8Array>, Gives<Value, V, Uint8Array>>;
  /** With the types of the keys and values stated. As in Java, nothing checks them at run time. */
  new <K = unknown, V = unknown>(
    config:
      | ShareConsumerConfig<DeserializerOf<K>, DeserializerOf<V>>
      | Omit<ShareConsumerConfig, "key.deserializer" | "value.deserializer">
      | ParsedProperties,
  ): KafkaShareConsumer<K, V>;
  readonly prototype: KafkaShareConsumer<unknown, unknown>;
}

export const KafkaShareConsumer: KafkaShareConsumerConstructor = class KafkaShareConsumer<K, V> extends ShareConsumer<
  K,
  V
> {
  // The base class's second parameter, the platform, is not public.
  constructor(config: object, ...extra: unknown[]) {
    checkNoMoreArguments(extra, ONE_CONFIG);
    super(config);
  }
};

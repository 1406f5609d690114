import type { ParsedProperties, Properties } from "../common/config/properties.ts";
import type { ConsumerConfig } from "./config.ts";
import { Consumer } from "./consumer.ts";
import type { Deserialized, DeserializerFunction, DeserializerName } from "./deserializers.ts";

/** Reads records from Kafka, alone or in a group. `K` and `V` are the types that its deserializers give. */
export type KafkaConsumer<K = Uint8Array, V = Uint8Array> = Consumer<K, V>;

/** What a deserializer gives: `T` if it is a function (`Name` is then no guide), and `Unset` if there is none. */
type Gives<Name extends DeserializerName, T, Unset> = [T] extends [never]
  ? [Name] extends [never]
    ? Unset
    : Deserialized<Name>
  : T;

// A class's own constructor cannot work out its type arguments from a setting such as "string", and this can.
interface KafkaConsumerConstructor {
  /** From a properties file, with some settings laid over it. */
  new <KeyName extends DeserializerName = never, ValueName extends DeserializerName = never, K = never, V = never>(
    config: ParsedProperties &
      Partial<ConsumerConfig<KeyName | DeserializerFunction<K>, ValueName | DeserializerFunction<V>>>,
  ): KafkaConsumer<Gives<KeyName, K, unknown>, Gives<ValueName, V, unknown>>;
  /** From a properties file, whose deserializers the compiler cannot know. */
  new (config: Properties): KafkaConsumer<unknown, unknown>;
  /** Checks the configuration, and does no I/O: the first call that needs a broker connects. */
  new <KeyName extends DeserializerName = never, ValueName extends DeserializerName = never, K = never, V = never>(
    config: ConsumerConfig<KeyName | DeserializerFunction<K>, ValueName | DeserializerFunction<V>>,
  ): KafkaConsumer<Gives<KeyName, K, Uint8Array>, Gives<ValueName, V, Uint8Array>>;
  readonly prototype: KafkaConsumer<unknown, unknown>;
}

export const KafkaConsumer: KafkaConsumerConstructor = class KafkaConsumer<K, V> extends Consumer<K, V> {
  // The second parameter, the platform, is not public.
  constructor(config: object) {
    super(config);
  }
};

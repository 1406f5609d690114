import type { ParsedProperties, Properties } from "../common/config/properties.ts";
import type { ProducerConfig } from "./config.ts";
import { Producer } from "./producer.ts";
import type { Serializable, SerializerFunction, SerializerName } from "./serializers.ts";

type Plain = string | Uint8Array;

/** Writes records to Kafka. `K` and `V` are the types that its serializers take. */
export type KafkaProducer<K = Plain, V = Plain> = Producer<K, V>;

/** The input type of a serializer: `T` for a function, the type of `Name` for a built-in one, and `Unset` for none. */
type Takes<Name extends SerializerName, T, Unset> = [T] extends [never]
  ? [Name] extends [never]
    ? Unset
    : Serializable<Name>
  : T;

// A class's constructor cannot infer its type arguments from a setting such as "string". These signatures can.
interface KafkaProducerConstructor {
  /** From a properties file, with some settings overridden. */
  new <KeyName extends SerializerName = never, ValueName extends SerializerName = never, K = never, V = never>(
    config: ParsedProperties &
      Partial<ProducerConfig<KeyName | SerializerFunction<K>, ValueName | SerializerFunction<V>>>,
  ): KafkaProducer<Takes<KeyName, K, unknown>, Takes<ValueName, V, unknown>>;
  /** From a properties file, whose serializers the compiler cannot know. */
  new (config: Properties): KafkaProducer<unknown, unknown>;
  /** Checks the configuration, and does no I/O: the first call that needs a broker connects. */
  new <KeyName extends SerializerName = never, ValueName extends SerializerName = never, K = never, V = never>(
    config: ProducerConfig<KeyName | SerializerFunction<K>, ValueName | SerializerFunction<V>>,
  ): KafkaProducer<Takes<KeyName, K, Plain>, Takes<ValueName, V, Plain>>;
  readonly prototype: KafkaProducer<never, never>;
}

export const KafkaProducer: KafkaProducerConstructor = class KafkaProducer<K, V> extends Producer<K, V> {
  // The second parameter, the platform, is not public.
  constructor(config: object) {
    super(config);
  }
};

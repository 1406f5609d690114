import { checkNoMoreArguments, ONE_CONFIG } from "../cluster/arguments.ts";
import type { ParsedProperties, Properties } from "../common/config/properties.ts";
import type { IfRelated } from "../common/types.ts";
import type { ProducerConfig } from "./config.ts";
import { Producer } from "./producer.ts";
import type { CustomSerializer, Serializable, SerializerName } from "./serializers.ts";

type Plain = string | Uint8Array;

/** Writes records to Kafka. `K` and `V` are the types that its serializers take. */
export type KafkaProducer<K = Plain, V = Plain> = Producer<K, V>;

/** The input type of a serializer: `T` for a function, the type of `Name` for a built-in one, and `Unset` for none. */
type Takes<Name extends SerializerName, T, Unset> = [T] extends [never]
  ? [Name] extends [never]
    ? Unset
    : Serializable<Name>
  : T;

/** The serializers that can take a `T`. */
type SerializerOf<T> =
  | CustomSerializer<NonNullable<T>>
  | { [Name in SerializerName]: IfRelated<Serializable<Name>, T, Name> }[SerializerName];

// A class's own constructor cannot infer its type arguments from a setting such as "string". The first three signatures
// can. They need three type arguments, all unused, so that `extends` and `new KafkaProducer<K, V>` do not choose them.
interface KafkaProducerConstructor {
  /** From a properties file, with some settings overridden. */
  new <_1, _2, _3, Key extends SerializerName = never, Value extends SerializerName = never, K = never, V = never>(
    config: ParsedProperties & Partial<ProducerConfig<Key | CustomSerializer<K>, Value | CustomSerializer<V>>>,
  ): KafkaProducer<Takes<Key, K, unknown>, Takes<Value, V, unknown>>;
  /** From a properties file, whose serializers the compiler cannot know. */
  new <_1, _2, _3>(config: Properties): KafkaProducer<unknown, unknown>;
  /** Checks the configuration, and does no I/O: the first call that needs a broker connects. */
  new <_1, _2, _3, Key extends SerializerName = never, Value extends SerializerName = never, K = never, V = never>(
    config: ProducerConfig<Key | CustomSerializer<K>, Value | CustomSerializer<V>>,
  ): KafkaProducer<Takes<Key, K, Plain>, Takes<Value, V, Plain>>;
  /** With the types of the keys and values stated. */
  new <K = Plain, V = Plain>(
    config:
      | ProducerConfig<SerializerOf<K>, SerializerOf<V>>
      | Omit<ProducerConfig, "key.serializer" | "value.serializer">
      | ParsedProperties,
  ): KafkaProducer<K, V>;
  readonly prototype: KafkaProducer<never, never>;
}

export const KafkaProducer: KafkaProducerConstructor = class KafkaProducer<K, V> extends Producer<K, V> {
  // The base class's second parameter, the platform, is not public.
  constructor(config: object, ...extra: unknown[]) {
    checkNoMoreArguments(extra, ONE_CONFIG);
    super(config);
  }
};

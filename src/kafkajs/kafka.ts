import { createAdmin } from "./admin/admin.ts";
import type { Admin, AdminConfig } from "./admin/types.ts";
import type { KafkaConfig, Shared } from "./client.ts";
import { createConsumer } from "./consumer/consumer.ts";
import type { Consumer, ConsumerConfig } from "./consumer/types.ts";
import { createLogger, type Logger } from "./logger.ts";
import { createProducer } from "./producer/producer.ts";
import type { Producer, ProducerConfig } from "./producer/types.ts";

/** Not a `#private` field: tracers and test doubles call the methods on proxies and on copies. */
const SHARED = Symbol("shared");

/** The options that producers, consumers and admins share. It does no I/O. */
export class Kafka {
  /** @internal */
  readonly [SHARED]: () => Shared;

  constructor(config: KafkaConfig) {
    const shared: Shared = {
      config: { ...config },
      logger: createLogger(config.logLevel, config.logCreator),
      offsetListeners: new Set(),
    };
    // A function, so that logging this object shows no password or key.
    this[SHARED] = () => shared;
  }

  producer(config?: ProducerConfig): Producer {
    return createProducer(this[SHARED](), config);
  }

  consumer(config: ConsumerConfig): Consumer {
    return createConsumer(this[SHARED](), config);
  }

  admin(config?: AdminConfig): Admin {
    return createAdmin(this[SHARED](), config);
  }

  logger(): Logger {
    return this[SHARED]().logger;
  }
}

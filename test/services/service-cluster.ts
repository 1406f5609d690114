import { onTestFinished } from "vitest";
import { AdminClient } from "../../src/admin/admin-client.ts";
import { Consumer } from "../../src/consumer/consumer.ts";
import { Producer } from "../../src/producer/producer.ts";
import { apis } from "../../src/protocol/index.ts";
import type { InMemoryKafkaOptions } from "../../src/testing/index.ts";
import { recordingLogger } from "../support/consumers.ts";
import { OrdersCluster, TOPIC } from "../support/orders-cluster.ts";

/** A topic of one partition, on brokers that hang up on a version which they did not offer. */
export class ServiceCluster extends OrdersCluster {
  /** The requests that it hung up on. */
  readonly refused: string[] = [];
  readonly logger = recordingLogger();

  constructor(versions: OrdersCluster["versions"], options: InMemoryKafkaOptions = {}) {
    super([], options);
    this.versions = versions;
    for (const { name } of Object.values(apis)) {
      this.hook(name, (request, answer) => {
        const [min, max] = name in versions ? (versions[name] ?? [0, -1]) : [0, Infinity];
        if (request.version >= min && request.version <= max) return answer();
        this.refused.push(`${name} ${request.version}`);
        return request.socket.hangUp();
      });
    }
  }

  clients(config = {}, producerConfig = {}) {
    const shared = { "bootstrap.servers": "broker1.test:9092", logger: this.logger, ...config };
    const reading = { "group.id": "billing", "auto.offset.reset": "earliest", "value.deserializer": "string" };
    const consumer = new Consumer({ ...reading, ...shared }, this.platform);
    const producer = new Producer({ ...shared, ...producerConfig }, this.platform);
    const admin = new AdminClient(shared, this.platform);
    onTestFinished(() => this.clock.until(Promise.all([consumer.close(), producer.close(), admin.close()])));
    consumer.subscribe([TOPIC]);
    /** Sends each value in a batch of its own, reads as many, commits, and gives them. */
    const pass = async (...values: string[]) => {
      for (const value of values) await producer.send({ topic: TOPIC, value });
      const read = [];
      while (read.length < values.length) for (const { value } of await consumer.poll(1000)) read.push(value);
      await consumer.commitSync();
      return read;
    };
    return { producer, admin, pass: (...values: string[]) => this.clock.until(pass(...values)) };
  }
}

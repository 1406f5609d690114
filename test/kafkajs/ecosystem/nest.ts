// Two instances of a NestJS microservice, and two of its client. The topics PREFIX.* exist, with two partitions each.
import "reflect-metadata";
import { Controller, Module } from "@nestjs/common";
import { NestFactory } from "@nestjs/core";
import { ClientKafka, EventPattern, KafkaRetriableException, MessagePattern, Transport } from "@nestjs/microservices";
import { lastValueFrom } from "rxjs";

const [servers, prefix] = process.argv.slice(2);
const optionsFor = (group: string) => ({
  client: { brokers: servers.split(",") },
  consumer: { groupId: `${prefix}.${group}`, heartbeatInterval: 100, maxWaitTimeInMs: 100 },
  subscribe: { fromBeginning: true },
});

const ORDERS = 6;
const handled = new Set<number>();
let failures = 0;
let onAllHandled: () => void;
const allHandled = new Promise<void>((resolve) => {
  onAllHandled = resolve;
});

@Controller()
class Orders {
  @EventPattern(`${prefix}.created`)
  created({ id }: { id: number }) {
    if (id === 3 && failures++ === 0) throw new KafkaRetriableException("not yet");
    if (handled.add(id).size === ORDERS) onAllHandled();
  }

  @MessagePattern(`${prefix}.price`)
  price({ item, count }: { item: string; count: number }) {
    if (count < 0) throw new Error("no such count");
    return `${count} ${item} cost ${3 * count}`;
  }
}

@Module({ controllers: [Orders] })
class Shop {}

const services = [];
const clients: ClientKafka[] = [];
for (let instance = 0; instance < 2; instance++) {
  const options = { transport: Transport.KAFKA, options: optionsFor("shop"), logger: false };
  const service = await NestFactory.createMicroservice(Shop, options);
  await service.listen();
  services.push(service);
  const client = new ClientKafka(optionsFor("web"));
  client.subscribeToResponseOf(`${prefix}.price`);
  await client.connect();
  clients.push(client);
}

for (let id = 0; id < ORDERS; id++) await lastValueFrom(clients[id % 2].emit(`${prefix}.created`, { id }));
await allHandled;
console.log("events", [...handled].sort().join(), "with attempts at 3:", Math.min(failures, 2));

const ask = (client: ClientKafka, item: string, count: number) =>
  lastValueFrom(client.send(`${prefix}.price`, { item, count }));
for (const count of [1, 2, 3]) {
  console.log(...(await Promise.all([ask(clients[0], "tea", count), ask(clients[1], "jam", count)])));
}
console.log("refused:", await ask(clients[0], "tea", -1).catch(({ message }) => message));
console.log(
  "reply partitions",
  clients
    .map((client) => Object.values(client.getConsumerAssignments()))
    .sort()
    .join(),
);

await Promise.all([...clients, ...services].map((each) => each.close()));

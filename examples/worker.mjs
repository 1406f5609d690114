// A Cloudflare Worker: POST /orders writes the body to that topic, and GET /orders gives the records not yet read.
// Its variables are KAFKA_SERVERS, KAFKA_USERNAME and, as a secret, KAFKA_PASSWORD. It needs no compatibility flag.
// It checks no caller, so put it behind your own authentication.
import { KafkaConsumer, KafkaProducer } from "kafka-wire";

const READ_TIMEOUT_MS = 10_000;

export default {
  async fetch(request, env) {
    const topic = new URL(request.url).pathname.slice(1);
    const settings = {
      "bootstrap.servers": env.KAFKA_SERVERS,
      "security.protocol": "SASL_SSL",
      "sasl.mechanism": "SCRAM-SHA-512",
      "sasl.username": env.KAFKA_USERNAME,
      "sasl.password": env.KAFKA_PASSWORD,
    };
    // A socket belongs to the request that opened it, so each request makes its client, and closes it.
    return request.method === "POST" ? write(settings, topic, await request.text()) : read(settings, topic);
  },
};

async function write(settings, topic, value) {
  const producer = new KafkaProducer(settings);
  try {
    const { partition, offset } = await producer.send({ topic, value });
    return Response.json({ partition, offset: String(offset) });
  } finally {
    await producer.close();
  }
}

async function read(settings, topic) {
  const consumer = new KafkaConsumer({
    ...settings,
    "group.id": `worker-${topic}`,
    "auto.offset.reset": "earliest",
    "value.deserializer": "string",
  });
  try {
    consumer.subscribe([topic]);
    const records = await consumer.poll(READ_TIMEOUT_MS);
    await consumer.commitSync();
    return Response.json([...records].map(({ value }) => value));
  } finally {
    await consumer.close();
  }
}

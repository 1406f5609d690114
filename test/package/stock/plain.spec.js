// For Jest with no configuration.
const { KafkaProducer } = require("kafka-wire");

test("a record is sent", async () => {
  const producer = new KafkaProducer(JSON.parse(process.env.KAFKA_SETTINGS));
  const { topic } = await producer.send({ topic: "plain", value: new TextEncoder().encode("a") });
  await producer.close();
  expect(topic).toBe("plain");
}, 60_000);

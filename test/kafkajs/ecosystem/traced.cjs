// OpenTelemetry's instrumentation of kafkajs, which must be enabled before kafkajs is loaded.
const { KafkaJsInstrumentation } = require("@opentelemetry/instrumentation-kafkajs");
const { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } = require("@opentelemetry/sdk-trace-node");

const exporter = new InMemorySpanExporter();
new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).register();
new KafkaJsInstrumentation().enable();

const { Kafka, logLevel } = require("kafkajs");

async function main(servers, topic) {
  const kafka = new Kafka({ brokers: servers.split(","), logLevel: logLevel.NOTHING });
  const producer = kafka.producer({ transactionalId: topic });
  await producer.connect();
  await producer.send({ topic, messages: [{ value: "plain" }] });
  const transaction = await producer.transaction();
  await transaction.sendBatch({ topicMessages: [{ topic, messages: [{ value: "committed" }] }] });
  await transaction.commit();

  const consumer = kafka.consumer({ groupId: topic, maxWaitTimeInMs: 100 });
  await consumer.connect();
  await consumer.subscribe({ topic, fromBeginning: true });
  await new Promise((resolve) => {
    consumer.run({ eachMessage: async ({ message }) => void (`${message.value}` === "committed" && resolve()) });
  });
  await Promise.all([consumer.disconnect(), producer.disconnect()]);

  const spans = exporter.getFinishedSpans();
  const names = new Map(spans.map((span) => [span.spanContext().spanId, span.name]));
  for (const { name, parentSpanContext } of spans) {
    console.log(`${name} in ${names.get(parentSpanContext?.spanId) ?? "nothing"}`.replaceAll(topic, "T"));
  }
}

main(...process.argv.slice(2));

import { numbered, take, testConsumer, valuesOf } from "../support/consumers.ts";
import { testProducer } from "../support/producers.ts";

/** Writes to a new topic and reads it back in a group, with these settings. Gives what was read. */
export async function roundTrip(admin, config, values = numbered(3)) {
  const topic = await admin.createTopic();
  await testProducer("", config).send(values.map((value) => ({ topic, value })));
  const consumer = testConsumer("", config);
  consumer.subscribe([topic]);
  const records = await take(consumer, values.length);
  await consumer.commitSync();
  return valuesOf(records);
}

// What every runtime must do. It uses nothing but the installed package.
import { AdminClient, KafkaConsumer, KafkaProducer } from "kafka-wire";

const CODECS = ["gzip", "snappy", "lz4", "zstd"];
const RECORDS = 500;

const valueAt = (index) => `${index} żółć ${"order ".repeat(index)}`;

/** Gives, for each codec, who compressed it, how many records came back right, and the offset that was committed. */
export async function job(settings) {
  const run = crypto.randomUUID();
  const topicOf = (codec) => `${codec}-${run}`;
  const admin = new AdminClient(settings);
  // The broker compresses whatever arrives in another form, so even a runtime that cannot write zstd reads it.
  await admin
    .createTopics(CODECS.map((codec) => ({ name: topicOf(codec), configs: { "compression.type": codec } })))
    .finally(() => admin.close());

  const report = {};
  for (const codec of CODECS) {
    let producer;
    try {
      producer = new KafkaProducer({ ...settings, "compression.type": codec });
      report[codec] = { by: "client", right: 0 };
    } catch (error) {
      if (!error.message.includes("this runtime cannot compress")) throw error;
      producer = new KafkaProducer(settings);
      report[codec] = { by: "broker", right: 0 };
    }
    await producer.send(
      Array.from({ length: RECORDS }, (_, at) => ({ topic: topicOf(codec), key: codec, value: valueAt(at) })),
    );
    await producer.close();
  }

  const consumer = new KafkaConsumer({
    ...settings,
    "group.id": run,
    "auto.offset.reset": "earliest",
    "key.deserializer": "string",
    "value.deserializer": "string",
  });
  consumer.subscribe(CODECS.map(topicOf));
  let left = RECORDS * CODECS.length;
  for await (const { key, offset, value } of consumer) {
    if (value === valueAt(Number(offset))) report[key].right++;
    if (--left > 0) continue;
    await consumer.commitSync();
    break;
  }
  const committed = await consumer.committed(CODECS.map((codec) => ({ topic: topicOf(codec), partition: 0 })));
  for (const [at, { offset }] of committed.entries()) report[CODECS[at]].committed = Number(offset);
  await consumer.close();
  return report;
}

/** The job's report, or the error that it met. */
export const outcomeOf = (settings) => job(settings).catch(({ code, message }) => ({ code, message }));

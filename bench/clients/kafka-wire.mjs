import { KafkaConsumer, KafkaProducer, KafkaShareConsumer } from "../../dist/index.js";

export const toValue = (text) => Buffer.from(text);

function connection({ server, ca, user }) {
  return {
    "bootstrap.servers": server,
    ...(ca && { "security.protocol": "SSL", "ssl.ca.pem": ca }),
    ...(user && {
      "security.protocol": "SASL_SSL",
      "sasl.mechanism": "PLAIN",
      "sasl.username": user,
      "sasl.password": user,
    }),
  };
}

function subscribed({ topic, group, asStrings, isJson, ...job }, settings) {
  const consumer = new KafkaConsumer({
    ...connection(job),
    "group.id": group,
    "auto.offset.reset": "earliest",
    ...(asStrings && { "value.deserializer": "string" }),
    ...(isJson && { "value.deserializer": "json" }),
    ...settings,
  });
  consumer.subscribe([topic]);
  return consumer;
}

export async function poll(job, tally) {
  const consumer = subscribed(job);
  for (;;) {
    for (const { partition, offset, key, value, headers } of await consumer.poll(1000)) {
      if (key) tally.addBytes(key.length);
      for (const header of headers) tally.addBytes(header.key.length + header.value.length);
      tally.add(partition, offset, value);
    }
  }
}

export async function iterate(job, tally) {
  for await (const { partition, offset, value } of subscribed(job)) tally.add(partition, offset, value);
}

export async function run(job, tally) {
  await subscribed(job).run(({ partition, offset, value }) => tally.add(partition, offset, value));
}

function inShareGroup({ server, topic, share }) {
  const settings = { "bootstrap.servers": server, "group.id": share.group, "max.poll.records": share.maxPollRecords };
  const consumer = new KafkaShareConsumer(settings);
  consumer.subscribe([topic]);
  return consumer;
}

export async function sharePoll(job, tally) {
  const consumer = inShareGroup(job);
  for (;;) {
    for (const { partition, offset, value } of await consumer.poll(1000)) tally.add(partition, offset, value);
  }
}

export async function shareIterate(job, tally) {
  for await (const { partition, offset, value } of inShareGroup(job)) tally.add(partition, offset, value);
}

export async function shareRun(job, tally) {
  await inShareGroup(job).run(({ partition, offset, value }) => tally.add(partition, offset, value));
}

export async function byKey(job, handle) {
  const consumer = subscribed(job, { "key.deserializer": "string" });
  const options = { order: "key", concurrency: job.keyed.concurrency };
  await consumer.run(({ key, headers }) => handle(key, headers[0].value), options);
}

export async function frugally(job, handle) {
  for await (const { value } of subscribed(job, { "fetch.buffer.max.bytes": job.budgetBytes })) await handle(value);
}

export function produce({ topic, isUrgent, codec, hasHeaders, ...job }) {
  const producer = new KafkaProducer({
    ...connection(job),
    ...(codec && { "compression.type": codec }),
    // None of the JavaScript peers lingers.
    ...(isUrgent && { "linger.ms": 0 }),
  });
  const recordOf = hasHeaders
    ? ({ key, value, headers }) => ({ topic, key, value, headers })
    : (value) => ({ topic, value });
  return (items) => producer.send(items.map(recordOf));
}

export function produceOne({ server, topic }) {
  const producer = new KafkaProducer({ "bootstrap.servers": server });
  return (value) => producer.send({ topic, value });
}

export function produceEach({ server, topic }) {
  const producer = new KafkaProducer({ "bootstrap.servers": server });
  return (values) => Promise.all(values.map((value) => producer.send({ topic, value })));
}

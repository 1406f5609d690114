// The idempotent producer. It awaits no send, so several batches of a partition are in flight when a fault comes.
import { client, kafka, note, noteClosed, onLeave, setup } from "./actor.mjs";
import { WRITER_PLANTS } from "./plants.mjs";
import { keyOf, traceOf } from "./service.mjs";

const EVERY_MS = 20;
const { topic, partitions, plant } = setup;
const producer = new kafka.KafkaProducer(client(setup.producer));
const plainSend = (record) => producer.send(record);
const send = WRITER_PLANTS[plant]?.(plainSend) ?? plainSend;

await producer.partitionsFor(topic, { timeoutMs: 60_000 });
let sent = 0;
const timer = setInterval(() => {
  for (const partition of partitions) {
    const value = String(sent++);
    note("sent", { partition, value });
    send({ topic, partition, key: keyOf(value), value, headers: [{ key: "trace", value: traceOf(value) }] }).then(
      (written) =>
        note("acknowledged", { partition: written.partition, offset: Number(written.offset), values: [value] }),
      ({ code, message }) => note("send-failed", { value, code, message }),
    );
  }
}, EVERY_MS);

await new Promise(onLeave);
clearInterval(timer);
// Not left to `close`, which would settle a send that the producer has forgotten.
await producer.flush();
await producer.close();
await noteClosed();

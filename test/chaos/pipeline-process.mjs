// The loop of examples/exactly-once.mjs, with a history. When it is fenced it starts again, as under a supervisor.
import { setTimeout as delay } from "node:timers/promises";
import { client, kafka, note, noteClosed, onLeave, setup } from "./actor.mjs";
import { PIPELINE_PLANTS } from "./plants.mjs";

const ABORT_EVERY = 10;
/** With the records in the log and the transaction open: that is where a fault has most to break. */
const WORK_MS = 100;
const { topic, output, slot, plant } = setup;
const groupId = `${setup.consumer["group.id"]}-pipeline`;

let isLeaving = false;
onLeave(() => {
  isLeaving = true;
});

const insist = (call) => call().catch((error) => (error.retriable ? insist(call) : Promise.reject(error)));
const transform = ({ partition, offset, value }) => ({
  topic: output,
  partition,
  key: "output",
  value: `${offset}:${value}`,
});
let begun = 0;

async function copy(records, consumer, producer) {
  const mustAbort = begun++ % ABORT_EVERY === 0;
  producer.beginTransaction();
  try {
    await producer.send(Array.from(records, transform));
    await delay(WORK_MS);
    await producer.sendOffsetsToTransaction(records.nextOffsets(), consumer.groupMetadata());
    if (mustAbort) throw new Error("Aborted by choice.");
    await insist(() => producer.commitTransaction());
  } catch (error) {
    if (error.name !== "KafkaError" && !mustAbort) throw error;
    await insist(() => producer.abortTransaction());
    note("aborted", { cause: error.code ?? "choice", message: error.message });
    for (const partition of records.partitions()) consumer.seek(partition, records.records(partition)[0].offset);
    return;
  }
  // Under KIP-890 the brokers add the partitions themselves.
  note("transaction", { protocol: producer.metrics().requests.AddPartitionsToTxn ? 1 : 2 });
  for (const { partition, offset } of records.nextOffsets()) note("copied", { partition, offset: Number(offset) - 1 });
}

async function runUntilFenced() {
  const producer = new kafka.KafkaProducer(client({ ...setup.producer, "transactional.id": `${groupId}-${slot}` }));
  const own = { "group.id": groupId, "enable.auto.commit": false, "isolation.level": "read_committed" };
  const consumer = new kafka.KafkaConsumer(client({ ...setup.consumer, ...own }));
  PIPELINE_PLANTS[plant]?.(producer);
  try {
    await insist(() => producer.initTransactions());
    consumer.subscribe([topic]);
    while (!isLeaving) {
      const records = await consumer.poll(500);
      if (records.count > 0) await copy(records, consumer, producer);
    }
  } catch (error) {
    // No other error should end a producer here, so any other ends the process, and breaks the rule on exits.
    if (error.code !== "PRODUCER_FENCED") throw error;
    note("fenced", { message: error.message });
  } finally {
    await Promise.all([consumer.close(5000), producer.close(5000)]);
  }
}

while (!isLeaving) await runUntilFenced();
await noteClosed();

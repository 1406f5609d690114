// examples/exactly-once.mjs, with a history. When its run cannot go on it starts again, as under a supervisor.
import { setTimeout as delay } from "node:timers/promises";
import { client, kafka, note, noteClosed, onLeave, setup } from "./actor.mjs";
import { PIPELINE_PLANTS } from "./plants.mjs";

const FAIL_EVERY = 10;
/** With the records in the log and the transaction open: that is where a fault has most to break. */
const BATCH_WORK_MS = 100;
const { topic, output, slot, plant } = setup;
const groupId = `${setup.consumer["group.id"]}-pipeline`;

const stop = new AbortController();
onLeave(() => stop.abort());

const CHOICE = new Error("Failed by choice.");
const transform = ({ partition, offset, value }) => ({
  topic: output,
  partition,
  key: "output",
  value: `${offset}:${value}`,
});
let commits = 0;
let mustFail = true;

/** Once in ten transactions, a handler throws after its output has been written. */
async function failIfDue(sent) {
  if (!mustFail) return;
  mustFail = false;
  await sent;
  throw CHOICE;
}

function onCommit({ offsets, error }, producer) {
  if (error) return note("aborted", { cause: error === CHOICE ? "choice" : error.code, message: error.message });
  mustFail ||= ++commits % FAIL_EVERY === 0;
  // Under KIP-890 the brokers add the partitions themselves.
  if (producer.metrics().requests.EndTxn)
    note("transaction", { protocol: producer.metrics().requests.AddOffsetsToTxn ? 1 : 2 });
  for (const { partition, offset } of offsets) note("copied", { partition, offset: Number(offset) - 1 });
}

async function runUntilItFails() {
  const producer = new kafka.KafkaProducer(client({ ...setup.producer, "transactional.id": `${groupId}-${slot}` }));
  const interceptors = [{ onCommit: (event) => onCommit(event, producer) }];
  const own = { "group.id": groupId, "isolation.level": "read_committed", interceptors };
  const consumer = new kafka.KafkaConsumer(client({ ...setup.consumer, ...own }));
  PIPELINE_PLANTS[plant]?.(producer);
  // A broker's fault must never count as the failure of a record.
  const onError = (error) => (error === CHOICE ? "retry" : "throw");
  const options = { transaction: producer, onError, signal: stop.signal };
  const copyOne = (record) => failIfDue(producer.send(transform(record)));
  const copyBatch = async (records) => {
    await failIfDue(await producer.send(records.map(transform)));
    await delay(BATCH_WORK_MS);
  };
  try {
    consumer.subscribe([topic]);
    await (slot % 2 === 0 ? consumer.run(copyOne, options) : consumer.runBatches(copyBatch, options));
  } catch (error) {
    // Faults outlast the producer's timeouts here. Any other error ends the process, and breaks the rule on exits.
    if (error.code === "PRODUCER_FENCED") note("fenced", { message: error.message });
    else if (["TIMEOUT", "TRANSACTION_IN_DOUBT"].includes(error.code))
      note("log", { level: "warn", message: error.message });
    else throw error;
  } finally {
    await Promise.all([consumer.close(5000), producer.close(5000)]);
  }
}

while (!stop.signal.aborted) await runUntilItFails();
await noteClosed();

// One consumer per worker thread, all in one group: for handlers that keep a core busy. Ctrl-C stops them.
//   node examples/worker-threads.mjs HOST:PORT TOPIC GROUP [THREADS]
import { createHash } from "node:crypto";
import { availableParallelism } from "node:os";
import { isMainThread, parentPort, threadId, Worker, workerData } from "node:worker_threads";
import { KafkaConsumer } from "kafka-wire";

if (isMainThread) {
  const [servers, topic, group, threads = availableParallelism()] = process.argv.slice(2);
  const startWorker = () => new Worker(new URL(import.meta.url), { workerData: { servers, topic, group } });
  const workers = Array.from({ length: Number(threads) }, startWorker);

  // Only the main thread gets signals.
  for (const signal of ["SIGINT", "SIGTERM"]) {
    process.once(signal, () => {
      for (const worker of workers) worker.postMessage("stop");
    });
  }
} else {
  const stop = new AbortController();
  parentPort.once("message", () => stop.abort());

  const consumer = new KafkaConsumer({
    "bootstrap.servers": workerData.servers,
    "group.id": workerData.group,
    "auto.offset.reset": "earliest",
  });
  consumer.subscribe([workerData.topic], {
    onPartitionsAssigned(partitions) {
      console.log(`thread ${threadId} has partitions ${partitions.map(({ partition }) => partition)}`);
    },
  });

  const digest = ({ partition, offset, value }) => {
    const hash = createHash("sha256").update(value ?? "");
    console.log(`thread ${threadId}: partition ${partition}, offset ${offset}, SHA-256 ${hash.digest("hex")}`);
  };
  try {
    await consumer.run(digest, { signal: stop.signal });
  } finally {
    await consumer.close();
  }
}

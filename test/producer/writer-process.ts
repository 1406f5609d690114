// Sends a record, stops itself as a serverless runtime would, and sends another when it is continued.
import { writeSync } from "node:fs";
import { platform } from "#platform";
import { KafkaProducer } from "../../src/index.ts";
import { apis } from "../../src/protocol/index.ts";

const { topic, config, stopsAfter } = JSON.parse(process.argv[2]);
const print = (line: string) => void writeSync(1, `${line}\n`);

let hasStopped = false;
function stopOnce() {
  if (hasStopped) return;
  hasStopped = true;
  print("stopping");
  process.kill(process.pid, "SIGSTOP");
}

const transport = {
  connect(address, listener) {
    const socket = platform.transport.connect(address, listener);
    function write(bytes) {
      socket.write(bytes);
      if (Buffer.from(bytes).readInt16BE(4) === apis[stopsAfter]?.key) stopOnce();
    }
    return { write, close: socket.close };
  },
};
// A connection that a broker has closed meanwhile is worth a warning, and is no failure.
const logger = { debug() {}, info() {}, warn() {}, error: print };
const producer = new KafkaProducer({ ...config, transport, logger });
print(`offset ${(await producer.send({ topic, value: "first" })).offset}`);
stopOnce();
print(`offset ${(await producer.send({ topic, value: "second" })).offset}`);
await producer.close();

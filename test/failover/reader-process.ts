// A consumer for a test to suspend. It prints what happens to it, one JSON line at a time.
import { subscribe } from "node:diagnostics_channel";
import { writeSync } from "node:fs";
import { platform } from "#platform";
import { KafkaConsumer } from "../../src/index.ts";

const { topic, config, stopsInHandshake, stopsAtOffset } = JSON.parse(process.argv[2]);
const print = (type: string, fields = {}) => void writeSync(1, `${JSON.stringify({ type, ...fields })}\n`);

/** It stops itself, since no signal from outside could come at so exact a moment. */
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
      if (stopsInHandshake) stopOnce();
    }
    return { write, close: socket.close };
  },
};
const warn = (message) => print("warning", { message });
const consumer = new KafkaConsumer({ ...config, transport, logger: { debug() {}, info() {}, warn, error: warn } });
subscribe("kafka-wire:request", ({ api, error }) => print("request", { api, outcome: error?.code ?? "answered" }));

consumer.subscribe([topic], {
  onPartitionsAssigned: (added) => added.length > 0 && print("assigned"),
  onPartitionsRevoked: () => print("revoked"),
  onPartitionsLost: () => print("lost"),
});
for await (const { offset } of consumer) {
  print("record", { offset: Number(offset) });
  if (Number(offset) === stopsAtOffset) stopOnce();
}

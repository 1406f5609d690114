// A Transport of one's own. This one reaches brokers through forwarded ports, such as those of `ssh -L`, whatever
// addresses they advertise. It lists the topics.
//
//   node examples/transport.mjs kafka-0.internal:9092=localhost:19092 kafka-1.internal:9092=localhost:19093
import { connect } from "node:net";
import { AdminClient } from "kafka-wire";

const tunnels = new Map(process.argv.slice(2).map((pair) => pair.split("=")));

/** @type {import("kafka-wire/network").Transport} */
const transport = {
  connect(address, listener) {
    const advertised = `${address.host}:${address.port}`;
    const [host, port] = (tunnels.get(advertised) ?? advertised).split(":");
    let failure;
    const socket = connect({ host, port: Number(port), noDelay: true })
      .on("connect", () => listener.onConnect())
      .on("data", (bytes) => listener.onData(bytes))
      .on("error", (error) => {
        failure = error;
      })
      .on("close", () => listener.onClose(failure));
    return { write: (bytes) => socket.write(bytes), close: () => socket.destroy() };
  },
};

const admin = new AdminClient({ "bootstrap.servers": [...tunnels.keys()], transport });
for (const { name } of await admin.listTopics()) console.log(name);
await admin.close();

import dns from "node:dns";
import { once } from "node:events";
import { connect } from "node:net";
import { Worker } from "node:worker_threads";
import { expect, onTestFinished, test, vi } from "vitest";
import { NetworkClient } from "../../src/network/index.ts";
import { apis } from "../../src/protocol/index.ts";
import { silentLogger } from "../support/admin.ts";
import { responseFrame } from "../support/frames.ts";

/** It answers every request with ApiVersions v3, which a Produce with `acks` 0 ignores. Flags are in shared memory. */
const SERVER = `
  const { parentPort, workerData: { answer, flags, isPaused } } = require("node:worker_threads");
  const sockets = [];
  const server = require("node:net").createServer((socket) => {
    sockets.push(socket.on("error", () => {}));
    socket.on("data", (frame) => {
      if (frame.readInt16BE(4) === 0) return parentPort.postMessage(sockets.indexOf(socket));
      answer.set(frame.subarray(8, 12), 4);
      socket.write(answer);
    });
  });
  server.listen({ port: 0, host: "127.0.0.1", backlog: 1 }, () => {
    parentPort.postMessage(server.address().port);
    if (isPaused) Atomics.wait(flags, 0, 0);
  });
  parentPort.on("message", (how) => {
    sockets[0].on("close", () => { Atomics.store(flags, 0, 1); Atomics.notify(flags, 0); })[how]();
  });
`;

/** A broker on another thread, so that it can act while this one is blocked, and the reverse. */
async function startServer(isPaused: boolean) {
  const apiKeys = [apis.ApiVersions, apis.Produce].map(({ key }) => ({ apiKey: key, minVersion: 0, maxVersion: 3 }));
  const answer = new Uint8Array(responseFrame({ api: apis.ApiVersions, version: 3, correlationId: 0 }, { apiKeys }));
  const flags = new Int32Array(new SharedArrayBuffer(4));
  const worker = new Worker(SERVER, { eval: true, workerData: { answer, flags, isPaused } });
  const [port] = await once(worker, "message");
  const client = new NetworkClient({ "bootstrap.servers": `127.0.0.1:${port}`, logger: silentLogger });
  onTestFinished(async () => {
    client.close();
    await worker.terminate();
  });
  return { worker, flags, port, client };
}

test.each(["destroy", "resetAndDestroy"])(
  "a process that wakes to a closed connection (%s) writes its Produce to a new one",
  async (how) => {
    const { worker, flags, client } = await startServer(false);
    const node = client.leastLoadedNode();
    await client.send(node, apis.ApiVersions, {});

    // This thread is frozen while the broker closes the connection, and for 150 ms more.
    worker.postMessage(how);
    Atomics.wait(flags, 0, 0);
    Atomics.wait(flags, 0, 1, 150);
    const arrival = once(worker, "message");
    await client.send(node, apis.Produce, { acks: 0 });
    expect(await arrival).toEqual([1]);
  },
);

test("a slow TCP handshake succeeds, though the host's other address cannot be reached", async () => {
  const { flags, port, client } = await startServer(true);
  // While the accept queue is full, the server drops each SYN, which is then repeated after a second.
  const fillers = [1, 2].map(() => connect(port, "127.0.0.1").on("error", () => {}));
  onTestFinished(() => {
    for (const socket of fillers) socket.destroy();
  });
  await Promise.all(fillers.map((socket) => once(socket, "connect")));
  const addresses = [
    { address: "127.0.0.1", family: 4 },
    { address: "::1", family: 6 },
  ];
  const lookup = vi.spyOn(dns, "lookup").mockImplementation((_host, _options, done) => done(null, addresses));
  onTestFinished(() => lookup.mockRestore());

  const response = client.send({ id: 1, host: "dual-stack.test", port }, apis.ApiVersions, {});
  setTimeout(() => {
    Atomics.store(flags, 0, 1);
    Atomics.notify(flags, 0);
  }, 700);
  expect((await response).errorCode).toBe(0);
});

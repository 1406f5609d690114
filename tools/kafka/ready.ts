import { connect } from "node:net";
import { setTimeout as delay } from "node:timers/promises";
import type { ClusterNode } from "./backend.ts";
import { HOST } from "./plan.ts";

export const START_TIMEOUT_MS = 120_000;

// Spelled out, so that starting Kafka does not depend on the codecs under test.
// Size, Metadata, version 4, correlation id, null client id, no topics, no auto-creation.
const METADATA_REQUEST = Buffer.from("0000000f 0003 0004 00000001 ffff 00000000 00".replaceAll(" ", ""), "hex");

/** An open port is not enough: a broker accepts connections before it is in its own metadata. */
export async function waitUntilServing(port: number, ids: number[], node: ClusterNode): Promise<void> {
  const deadline = Date.now() + START_TIMEOUT_MS;
  for (;;) {
    const listed = await listBrokers(port).catch((): number[] => []);
    if (ids.every((id) => listed.includes(id))) return;
    const running = await node.isRunning();
    if (!running || Date.now() > deadline) {
      const what = running ? `did not serve within ${START_TIMEOUT_MS / 1000} s` : "exited while starting";
      const tail = (await node.log()).trimEnd().split("\n").slice(-40).join("\n");
      throw new Error(`The Kafka broker for ${HOST}:${port} ${what}. Its log ends:\n${tail}`);
    }
    await delay(100);
  }
}

/** The ids of the live brokers, as the broker on this port sees them. */
export async function listBrokers(port: number, timeoutMs = 2000): Promise<number[]> {
  const socket = connect({ host: HOST, port, signal: AbortSignal.timeout(timeoutMs) });
  socket.write(METADATA_REQUEST);
  let frame = Buffer.alloc(0);
  for await (const chunk of socket) {
    frame = Buffer.concat([frame, chunk]);
    if (frame.length >= 4 && frame.length >= 4 + frame.readInt32BE(0)) return brokerIds(frame);
  }
  throw new Error(`${HOST}:${port} closed the connection without an answer.`);
}

function brokerIds(frame: Buffer): number[] {
  const skipString = (at: number) => at + 2 + Math.max(frame.readInt16BE(at), 0);
  let at = 16; // past the size, correlation id, throttle time and count
  return Array.from({ length: frame.readInt32BE(12) }, () => {
    const id = frame.readInt32BE(at);
    at = skipString(skipString(at + 4) + 4); // host, port, rack
    return id;
  });
}

import { channel } from "node:diagnostics_channel";
import { connect } from "node:net";
import type { Clock } from "../../common/clock.ts";
import type { Platform } from "../../common/context.ts";
import type { Transport } from "../../common/transport.ts";

const clock: Clock = {
  now: () => performance.now(),
  wallTime: () => Date.now(),
  after(delayMs, callback) {
    const timer = setTimeout(callback, delayMs);
    return () => clearTimeout(timer);
  },
  nextTurn: () => new Promise((resolve) => setImmediate(resolve)),
};

const transport: Transport = {
  connect({ host, port }, listener) {
    let failure: unknown;
    const socket = connect({
      host,
      port,
      noDelay: true,
      keepAlive: true,
      // The kernel copies straight into the frame that the records will be views of.
      onread: {
        buffer: () => listener.nextBuffer(),
        callback(length, buffer) {
          listener.onData(buffer.subarray(0, length));
          return true;
        },
      },
    });
    socket.on("connect", () => listener.onConnect());
    socket.on("error", (error) => {
      // A name with several addresses fails with all their errors, and no message of its own.
      failure = error instanceof AggregateError ? error.errors[0] : error;
    });
    socket.on("close", () => listener.onClose(failure));
    return { write: (bytes) => void socket.write(bytes), close: () => void socket.destroy() };
  },
};

export const platform: Platform = { clock, transport, random: Math.random, channel };

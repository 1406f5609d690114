import { AsyncLocalStorage } from "node:async_hooks";
import { channel } from "node:diagnostics_channel";
import { connect } from "node:net";
import { performance } from "node:perf_hooks";
import { clearTimeout, setImmediate, setTimeout } from "node:timers";
import { locatingErrors } from "../../common/config/origins.ts";
import type { SecuritySettings } from "../../common/config/security-config.ts";
import type { AsyncScope, Platform } from "../../common/context.ts";
import type { Transport, TransportSocket } from "../../common/transport.ts";
import { clockWith } from "../clock.ts";
import { onExit } from "./exit.ts";
import { openSocket } from "./sockets.ts";

const transport: Transport = {
  connect: (address, listener) => openSocket(address, listener, "connect", (options) => ({ socket: connect(options) })),
};

/** TLS is loaded, and the stores are read, by the first connection: that would double the time of an import. */
function tls(settings: SecuritySettings): Transport {
  let loaded: Transport | undefined;
  return {
    connect(address, listener) {
      let socket: TransportSocket | undefined;
      let isClosed = false;
      import("./tls/transport.ts")
        .then(({ tlsTransport }) => {
          loaded ??= locatingErrors(settings, () => tlsTransport(settings));
          if (!isClosed) socket = loaded.connect(address, listener);
        })
        .catch((error) => listener.onClose(error));
      return {
        write: (bytes, onWritten) => socket?.write(bytes, onWritten),
        close() {
          isClosed = true;
          socket?.close();
        },
      };
    },
  };
}

function asyncScope<Value>(): AsyncScope<Value> {
  const storage = new AsyncLocalStorage<Value>();
  return {
    run: (value, code) => storage.run(value, code),
    current: () => storage.getStore(),
    close: () => storage.disable(),
  };
}

export const platform: Platform = {
  // Not the globals, which Jest can replace before this module loads.
  clock: clockWith({ performance, setTimeout, clearTimeout, setImmediate }),
  transport,
  tls,
  random: Math.random,
  channel,
  asyncScope,
  onExit,
};

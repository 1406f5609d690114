import { keysSet } from "../../common/config/security-config.ts";
import { invalidConfig } from "../../common/config/settings.ts";
import type { Platform } from "../../common/context.ts";
import { clockWith } from "../clock.ts";
import { sameRequestCheck } from "./same-request.ts";
import { socketTransport } from "./sockets.ts";

const { setTimeout, clearTimeout } = globalThis;

export const platform: Platform = {
  clock: clockWith({ performance, setTimeout, clearTimeout, setImmediate: (callback) => setTimeout(callback, 0) }),
  transport: socketTransport("off"),
  tls(settings) {
    const [key] = keysSet(settings, /\bssl\./);
    if (!key) return socketTransport("on");
    throw invalidConfig(
      `"${key}" cannot be used in a Worker. Its TLS has no settings: it checks the host name, trusts public CAs only, ` +
        "and has no client certificate.",
    );
  },
  random: Math.random,
  channel: () => ({ hasSubscribers: false, publish() {} }),
  callerCheck: sameRequestCheck,
};

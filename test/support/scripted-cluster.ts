import { channel } from "node:diagnostics_channel";
import type { Platform } from "../../src/common/context.ts";
import { errorCodes } from "../../src/protocol/error-codes.ts";
import { apis } from "../../src/protocol/index.ts";
import { platform } from "../../src/runtime/node/platform.ts";
import { readRequest, responseFrame } from "./frames.ts";
import { ManualClock } from "./manual-clock.ts";

/**
 * Brokers in memory, on a manual clock; nothing here touches a real socket. Each request goes to the handler of its
 * API's name, which gives the response's body, or a promise of it. One that gives nothing leaves the request
 * unanswered, or answers with `request.socket.send`.
 */
export class ScriptedCluster {
  readonly clock = new ManualClock();
  readonly handlers: Record<string, (request) => unknown> = {
    ApiVersions: () => ({
      apiKeys: Object.values(apis).flatMap(({ name, key, minVersion: min, maxVersion: max }) => {
        const range = name in this.versions ? this.versions[name] : [min, max];
        return range ? [{ apiKey: key, minVersion: range[0], maxVersion: range[1] }] : [];
      }),
    }),
    SaslHandshake: () => ({ errorCode: errorCodes.ILLEGAL_SASL_STATE }),
  };
  /** The ranges that differ from ours, by API; null for one that the brokers lack. */
  versions: Record<string, [number, number] | null> = {};
  /** What a new connection meets. */
  accept: (address) => "accept" | "refuse" | "ignore" = () => "accept";
  latencyMs = 1;
  readonly requests = [];
  readonly sockets = [];

  readonly platform: Platform = {
    clock: this.clock,
    random: () => 0.5,
    channel,
    asyncScope: platform.asyncScope,
    transport: { connect: (address, listener) => this.#connect(address, listener) },
  };

  get openSockets() {
    return this.sockets.filter(({ isOpen }) => isOpen);
  }

  requestsOf(name: string) {
    return this.requests.filter(({ api }) => api.name === name);
  }

  #connect(address, listener) {
    const later = (step) => this.clock.after(this.latencyMs, () => socket.isOpen && step());
    const socket = {
      address,
      openedAt: this.clock.now(),
      isOpen: true,
      send: (bytes) => void later(() => listener.onData(bytes)),
      hangUp: (error?) =>
        void later(() => {
          socket.isOpen = false;
          listener.onClose(error);
        }),
    };
    this.sockets.push(socket);
    const outcome = this.accept(address);
    if (outcome === "accept") later(() => listener.onConnect());
    if (outcome === "refuse") socket.hangUp(new Error("connect ECONNREFUSED"));
    return {
      write: (frame) => void later(() => this.#serve({ ...readRequest(frame), socket, time: this.clock.now() })),
      close: () => {
        socket.isOpen = false;
      },
    };
  }

  async #serve(request) {
    this.requests.push(request);
    const body = await this.handlers[request.api.name]?.(request);
    if (body) request.socket.send(responseFrame(request, body));
  }
}

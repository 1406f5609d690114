import { channel } from "node:diagnostics_channel";
import { onTestFinished } from "vitest";
import type { Platform } from "../../src/common/context.ts";
import { Producer } from "../../src/producer/producer.ts";
import { apis } from "../../src/protocol/index.ts";
import { platform } from "../../src/runtime/node/platform.ts";
import { HangUp } from "../../src/testing/apis/handler.ts";
import { InMemoryKafka, type InMemoryKafkaOptions } from "../../src/testing/index.ts";
import { Watchers } from "../../src/testing/model/watchers.ts";
import { Random } from "../simulation/random.ts";
import { recordingLogger } from "./consumers.ts";
import { readRequest, responseFrame } from "./frames.ts";
import { ManualClock } from "./manual-clock.ts";

export const addressOf = (brokerId: number) => ({ host: `broker${brokerId}.test`, port: 9092 });

/** The in-memory Kafka on a manual clock, behind a network that records every request and lets a test answer it. */
export class TestCluster {
  readonly clock = new ManualClock();
  readonly kafka: InMemoryKafka;
  /**
   * By API name. Each gives the response's body, or a promise of it, and starts as the broker's own answer. One that
   * gives nothing leaves the request unanswered. As in Kafka, a connection's next request waits for the promise.
   */
  readonly handlers: Record<string, (request) => unknown> = {
    ...Object.fromEntries(Object.keys(apis).map((name) => [name, (request) => this.serve(request)])),
    ApiVersions: async (request) => this.#withVersions(await this.serve(request)),
  };
  /** The ranges to advertise in place of the broker's, by API; null for none. */
  versions: Record<string, [number, number] | null> = {};
  /** What a new connection to a running broker meets. */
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
  readonly #brokerTimers = new Set();

  constructor(options: InMemoryKafkaOptions = {}) {
    this.kafka = new InMemoryKafka(options, { clock: this.#brokerClock(), random: new Random(1).next });
    let running = this.model.brokers.running.length;
    this.kafka.server.watchers.add(() => {
      const before = running;
      running = this.model.brokers.running.length;
      if (running >= before) return;
      for (const socket of this.openSockets) if (!this.model.brokers.isRunning(socket.brokerId)) socket.hangUp();
    });
  }

  get model() {
    return this.kafka.server.model;
  }

  get openSockets() {
    return this.sockets.filter(({ isOpen }) => isOpen);
  }

  /** The clock's pending timers, without those of the brokers' sessions and long polls. */
  get clientTimers() {
    return this.clock.pendingTimers - this.#brokerTimers.size;
  }

  requestsOf(name: string) {
    return this.requests.filter(({ api }) => api.name === name);
  }

  /** The broker's own answer. */
  serve({ api, version, body, brokerId, clientId, socket }) {
    const client = { clientId, clientHost: "/127.0.0.1" };
    const disconnected = socket?.disconnected;
    return this.kafka.server.answer({ api, version, body, brokerId, client, disconnected, addressOf });
  }

  /** The broker's answer if it refuses this request with `error`, or only its part for `topic`. */
  refuse(request, error: string, topic?: string) {
    const fault = this.kafka.fail({ api: request.api.name, error, topic });
    const answer = this.serve(request);
    fault.clear();
    return answer;
  }

  /** Puts `hook` in front of an API's handler, which it may call as `usual`. Returns a function that removes it. */
  hook(name: string, hook: (request, usual: (changed?) => Promise<unknown>) => unknown) {
    const handler = this.handlers[name];
    this.handlers[name] = (request) => hook(request, async (changed = request) => handler(changed));
    return () => void Object.assign(this.handlers, { [name]: handler });
  }

  /** It closes with the test. */
  producer(config = {}) {
    const logger = recordingLogger();
    const producer = new Producer({ "bootstrap.servers": "broker1.test:9092", logger, ...config }, this.platform);
    onTestFinished(() => this.clock.until(producer.close(0)));
    return Object.assign(producer, { warnings: logger.warnings });
  }

  sleep(ms: number) {
    return new Promise<void>((resolve) => this.clock.after(ms, resolve));
  }

  /** Lets time pass until `isDone`, which must be within `withinMs`. */
  async until(isDone: () => unknown, withinMs = 10_000) {
    const end = this.clock.now() + withinMs;
    while (!isDone() && this.clock.now() < end) await this.clock.advance(Math.ceil(withinMs / 200));
    if (!isDone()) throw new Error(`Not within ${withinMs} ms: ${isDone}`);
  }

  #brokerClock() {
    const { clock } = this;
    const after = (delayMs: number, callback: () => void) => {
      const cancel = clock.after(delayMs, () => {
        this.#brokerTimers.delete(cancel);
        callback();
      });
      this.#brokerTimers.add(cancel);
      return () => {
        this.#brokerTimers.delete(cancel);
        cancel();
      };
    };
    return { now: () => clock.now(), wallTime: () => clock.wallTime(), nextTurn: () => clock.nextTurn(), after };
  }

  #withVersions(answer) {
    const apiKeys = answer.apiKeys?.flatMap((offered) => {
      const name = Object.keys(this.versions).find((each) => apis[each].key === offered.apiKey);
      if (!name) return offered;
      const range = this.versions[name];
      return range ? { ...offered, minVersion: range[0], maxVersion: range[1] } : [];
    });
    return { ...answer, apiKeys };
  }

  #connect(address, listener) {
    const later = (step) => this.clock.after(this.latencyMs, () => socket.isOpen && step());
    const socket = {
      address,
      /** Any other host, such as a bootstrap alias, leads to broker 1. */
      brokerId: this.model.brokers.ids.find((id) => addressOf(id).host === address.host) ?? 1,
      openedAt: this.clock.now(),
      isOpen: true,
      disconnected: new Watchers(),
      send: (bytes) => void later(() => listener.onData(bytes)),
      hangUp: (error?) => {
        hasHungUp = true;
        disconnect();
        later(() => {
          socket.isOpen = false;
          listener.onClose(error);
        });
      },
    };
    // As in Kafka, the broker notices only when it has served the request in progress.
    const disconnect = () => void served.then(() => socket.disconnected.notify());
    let hasHungUp = false;
    let served = Promise.resolve();
    const arrive = (frame) => {
      const request = { ...readRequest(frame), socket, brokerId: socket.brokerId, time: this.clock.now() };
      this.requests.push(request);
      served = served.then(() => (hasHungUp || !socket.isOpen ? undefined : this.#respond(request)));
    };
    this.sockets.push(socket);
    const outcome = this.model.brokers.isRunning(socket.brokerId) ? this.accept(address) : "refuse";
    if (outcome === "accept") later(() => listener.onConnect());
    if (outcome === "refuse") socket.hangUp(new Error("connect ECONNREFUSED"));
    return {
      write: (frame) => void later(() => arrive(frame)),
      close: () => {
        socket.isOpen = false;
        disconnect();
      },
    };
  }

  async #respond(request) {
    try {
      const body = await this.handlers[request.api.name](request);
      if (body) request.socket.send(responseFrame(request, body));
    } catch (error) {
      if (!(error instanceof HangUp)) throw error;
      request.socket.hangUp();
    }
  }
}

/** What a handler gives to leave a request unanswered, and with it all that follow on its connection. */
export const silence = () => new Promise<never>(() => {});

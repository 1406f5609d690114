import { readRequest, responseFrame } from "../support/frames.ts";

/** What befalls one request. With nothing set, it is served and answered. */
export interface Fate {
  /** The broker answers with this error, and does nothing. */
  error?: string;
  /** The connection ends before the request is served, or in place of its reply. */
  cut?: "request" | "reply";
  /** From that point on the connection carries nothing, and stays open. */
  silence?: "request" | "reply";
  /** Added to the time that the request, or its reply, is on its way. */
  requestDelayMs?: number;
  replyDelayMs?: number;
}

/** Sockets in memory. Like a real broker, each serves one request at a time, so a parked one holds up those behind. */
export class Network {
  /**
   * Every request that has reached a broker; a served one also has its `response`. If a watcher gives it an
   * `onAnswered`, that is called when the client reads the response.
   */
  readonly requests = [];
  readonly sockets = new Set<Socket>();
  fateOf: (request) => Fate | undefined = () => undefined;
  /** Whether a member's packets vanish. */
  isCutOff: (member) => boolean = () => false;
  latencyMs = () => 1;
  readonly world;

  constructor(world) {
    this.world = world;
  }

  transportOf(member) {
    return { connect: ({ port }, listener) => new Socket(this, member, port, listener) };
  }
}

class Socket {
  readonly member;
  readonly brokerId: number;
  readonly #network: Network;
  readonly #listener;
  readonly #waiting = [];
  #isServing = false;
  #isBroken = false;

  constructor(network: Network, member, brokerId: number, listener) {
    this.member = member;
    this.brokerId = brokerId;
    this.#network = network;
    this.#listener = listener;
    network.sockets.add(this);
    if (!network.world.cluster.model.brokers.isRunning(brokerId)) this.cut(new Error("connect ECONNREFUSED"));
    else if (!network.isCutOff(member)) this.#toClient(() => listener.onConnect());
  }

  write(frame: Uint8Array) {
    this.#waiting.push({ frame, sentAt: this.member.process.now });
    this.#serveNext();
  }

  close() {
    this.#isBroken = true;
    this.#network.sockets.delete(this);
  }

  cut(error?: Error) {
    this.#isBroken = true;
    this.#toClient(() => {
      this.close();
      this.#listener.onClose(error);
    });
  }

  #serveNext() {
    if (this.#isServing || this.#waiting.length === 0) return;
    this.#isServing = true;
    const { world, requests } = this.#network;
    const { frame, sentAt } = this.#waiting.shift();
    const request = readRequest(frame);
    Object.assign(request, { member: this.member, brokerId: this.brokerId });
    const fate = this.#network.fateOf(request) ?? {};
    const leavesAt = Math.max(world.clock.now(), sentAt);
    world.clock.at(leavesAt + this.#network.latencyMs() + (fate.requestDelayMs ?? 0), () => {
      if (!this.#carries("request", fate)) return;
      requests.push(request);
      void world.cluster.serve(request, fate.error).then((response) => {
        request.response = response;
        world.traceRequest(request, fate);
        if (fate.replyDelayMs) world.clock.after(fate.replyDelayMs, () => this.#reply(request, fate));
        else this.#reply(request, fate);
      });
    });
  }

  #reply(request, fate: Fate) {
    if (!this.#carries("reply", fate)) return;
    const frame = responseFrame(request, request.response);
    this.#toClient(
      () => {
        request.onAnswered?.();
        this.#listener.onData(frame);
      },
      () => {
        this.#isServing = false;
        this.#serveNext();
      },
    );
  }

  #carries(what: "request" | "reply", fate: Fate) {
    if (this.#isBroken) return false;
    if (fate.cut === what) this.cut();
    else if (fate.silence === what || this.#network.isCutOff(this.member)) this.#isBroken = true;
    if (this.#isBroken) this.#network.world.trace(`${this.member.name}: a ${what} to broker ${this.brokerId} is lost`);
    return !this.#isBroken;
  }

  #toClient(deliver: () => void, onArrival?: () => void) {
    this.#network.world.clock.after(this.#network.latencyMs(), () => {
      onArrival?.();
      this.member.process.receive(() => this.#network.sockets.has(this) && deliver());
    });
  }
}

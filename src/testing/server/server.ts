import { type Call, type Handler, HangUp, outcomeOf, type Subject } from "../apis/handler.ts";
import { HANDLERS } from "../apis/index.ts";
import type { Model } from "../model/model.ts";
import { refuse } from "../model/refusal.ts";
import { Watchers } from "../model/watchers.ts";
import { type Fault, Faults } from "./faults.ts";
import type { Request } from "./request.ts";

const START_UP_APIS = new Set(["ApiVersions", "FindCoordinator", "JoinGroup"]);

/** Answers a request in the broker's place, or around it: `serve` gives the broker's own answer. */
export type Hook = (request: Request, serve: (request: Request) => Promise<unknown>) => unknown;

/** Turns a decoded request into its response. A network of any kind can stand in front of it. */
export class Server {
  readonly model: Model;
  readonly faults: Faults;
  /** Told after each request, since any may have changed the model. */
  readonly watchers = new Watchers();
  #startUpRequests = 0;
  hook: Hook = (request, serve) => serve(request);

  constructor(model: Model) {
    this.model = model;
    this.faults = new Faults(model);
  }

  /** How many requests have come of the kinds that a client sends while it connects or joins a group. */
  get startUpRequests(): number {
    return this.#startUpRequests;
  }

  /** Gives the response's body, or undefined for no response. Rejects with `HangUp` to end the connection. */
  async answer(request: Request): Promise<unknown> {
    if (START_UP_APIS.has(request.api.name)) this.#startUpRequests++;
    return this.hook(request, (each) => this.#serve(each));
  }

  async #serve(request: Request): Promise<unknown> {
    const handler = HANDLERS.get(request.api.key) as Handler;
    const fault = this.faults.find(request, handler);
    if (fault && !fault.error) this.faults.count(fault);
    const call = this.#callOf(request, fault);
    const response = fault?.disconnect === "before" ? undefined : await handler.answer(request.body as never, call);
    this.watchers.notify();
    const delayMs = fault?.delayMs;
    if (delayMs) await new Promise<void>((resolve) => this.model.timers.set(request, delayMs, resolve));
    if (fault?.disconnect) throw new HangUp();
    return response;
  }

  #callOf({ brokerId, version, client, disconnected, addressOf }: Request, fault: Fault | undefined): Call {
    // An error counts once it is given: a request that names no partition has no place for one.
    let isCounted = false;
    const checkScript = ({ topic, groupId = fault?.groupId }: Subject = {}) => {
      if (!fault?.error || !this.faults.isAbout(fault, topic) || (fault.groupId ?? groupId) !== groupId) return;
      if (!isCounted) this.faults.count(fault);
      isCounted = true;
      refuse(fault.error, "A test has scripted this error.");
    };
    return {
      model: this.model,
      brokerId,
      version,
      client,
      disconnected,
      scriptedError: fault?.error,
      nodeOf: (nodeId) => ({ nodeId, ...addressOf(nodeId) }),
      checkScript,
      attempt: (work, subject) =>
        outcomeOf(() => {
          checkScript(subject);
          return work();
        }),
    };
  }
}

import { invalidArgument } from "../../cluster/arguments.ts";
import { checkFields } from "../../common/fields.ts";
import { didYouMean } from "../../common/nearest.ts";
import type { apis } from "../../protocol/apis/index.ts";
import { type ErrorName, errorCodes } from "../../protocol/error-codes.ts";
import type { Handler } from "../apis/handler.ts";
import { HANDLERS } from "../apis/index.ts";
import type { Model } from "../model/model.ts";
import type { TopicKey } from "../model/topics.ts";
import { checkWhole } from "../options.ts";
import type { Request } from "./request.ts";

/** What befalls the next requests of an API. It needs at least one of `error`, `delayMs` and `disconnect`. */
export interface Fault {
  readonly api: keyof typeof apis;
  /** The broker answers with this error, and does not do what was asked. */
  readonly error?: Exclude<ErrorName, "NONE">;
  /** The response, or the disconnect, comes this much later. */
  readonly delayMs?: number;
  /** The connection ends before the broker does what was asked, or after it, in place of the response. */
  readonly disconnect?: "before" | "after";
  /** How many requests it befalls. It may be `Infinity`. @default 1 */
  readonly times?: number;
  /** Only requests to this broker. */
  readonly broker?: number;
  /** Only requests from the client with this `client.id`. */
  readonly clientId?: string;
  /** Only requests about this topic. An error leaves their other topics alone. */
  readonly topic?: string;
  /** Only requests about this group. */
  readonly groupId?: string;
}

export interface ScriptedFault {
  /** How many requests it has befallen. */
  readonly hits: number;
  /** Ends the fault early. */
  clear(): void;
}

const FIELDS: (keyof Fault)[] = [
  "api",
  "error",
  "delayMs",
  "disconnect",
  "times",
  "broker",
  "clientId",
  "topic",
  "groupId",
];

/** The faults that a test has scripted. A request meets the oldest that matches it. */
export class Faults {
  readonly #model: Model;
  readonly #active = new Map<Fault, { hits: number }>();

  constructor(model: Model) {
    this.#model = model;
  }

  /** The fault has passed `checkFault`. */
  add(given: Fault): ScriptedFault {
    const fault = { ...given };
    const scripted = { hits: 0, clear: () => void this.#active.delete(fault) };
    this.#active.set(fault, scripted);
    return scripted;
  }

  find({ api, body, brokerId, client }: Request, handler: Handler): Fault | undefined {
    const model = this.#model;
    return [...this.#active.keys()].find(
      (fault) =>
        fault.api === api.name &&
        (fault.broker ?? brokerId) === brokerId &&
        (fault.clientId ?? client.clientId) === client.clientId &&
        (fault.groupId === undefined || handler.groupsOf?.(body as never).includes(fault.groupId)) &&
        (fault.topic === undefined ||
          handler.topicsOf?.(body as never, { model, brokerId }).some((key) => this.isAbout(fault, key))),
    );
  }

  isAbout({ topic }: Fault, key: TopicKey | undefined): boolean {
    return topic === undefined || (key !== undefined && (key.name || this.#model.topics.find(key)?.name) === topic);
  }

  count(fault: Fault): void {
    const scripted = this.#active.get(fault);
    if (scripted && ++scripted.hits >= (fault.times ?? 1)) this.#active.delete(fault);
  }
}

export function checkFault(fault: Fault, { brokers }: Model): void {
  checkFields(fault, FIELDS, "A fault");
  const { api, error, delayMs, disconnect, times, broker } = fault;
  const handlers = new Map([...HANDLERS.values()].map((handler) => [handler.api.name, handler]));
  const handler = handlers.get(api);
  if (!handler)
    throw invalidArgument(
      `A fault's "api" must name an API, such as "Produce".${didYouMean(String(api), handlers.keys())}`,
    );
  const errors = Object.keys(errorCodes).filter((name) => name !== "NONE");
  if (error !== undefined && !errors.includes(error))
    throw invalidArgument(
      `A fault's "error" must name one of Kafka's errors, such as "NOT_COORDINATOR".${didYouMean(String(error), errors)}`,
    );
  if (![undefined, "before", "after"].includes(disconnect))
    throw invalidArgument(`A fault's "disconnect" must be "before" or "after".`);
  if ((error ?? delayMs ?? disconnect) === undefined)
    throw invalidArgument('A fault needs "error", "delayMs" or "disconnect".');
  if (error && disconnect)
    throw invalidArgument('A fault cannot have both "error" and "disconnect": the error would never arrive.');
  if (delayMs !== undefined) checkWhole(delayMs, `A fault's "delayMs"`, 0);
  if (times !== undefined && times !== Infinity) checkWhole(times, `A fault's "times"`, 1);
  if (broker !== undefined) checkWhole(broker, `A fault's "broker"`, 1, brokers.ids.length);
  for (const field of ["clientId", "topic", "groupId"] as const)
    if (!["string", "undefined"].includes(typeof fault[field]))
      throw invalidArgument(`A fault's "${field}" must be a string.`);
  if (fault.topic !== undefined && !handler.topicsOf)
    throw invalidArgument(`A fault of ${api} cannot be limited to a topic.`);
  if (fault.groupId !== undefined && !handler.groupsOf)
    throw invalidArgument(`A fault of ${api} cannot be limited to a group.`);
}

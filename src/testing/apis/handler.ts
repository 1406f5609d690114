import { OFFSETS_TOPIC } from "../../cluster/offsets-topic.ts";
import type { Address } from "../../common/transport.ts";
import type { Api } from "../../protocol/api.ts";
import { type ErrorName, errorCodes } from "../../protocol/error-codes.ts";
import type { Client } from "../model/groups/member.ts";
import { type Model, TRANSACTIONS_TOPIC } from "../model/model.ts";
import { Refusal, refuse } from "../model/refusal.ts";
import type { TopicKey } from "../model/topics.ts";
import type { Watchers } from "../model/watchers.ts";

/** What one part of a request is about. A scripted error can be limited to a topic or a group. */
export interface Subject {
  readonly topic?: TopicKey;
  readonly groupId?: string;
}

/** One request, as its handler sees it. */
export interface Call {
  readonly model: Model;
  readonly brokerId: number;
  readonly version: number;
  readonly client: Client;
  /** Told when the request's connection ends. */
  readonly disconnected: Watchers | undefined;
  /** The error that a test has scripted for this request. A handler looks only if it has several places for one. */
  readonly scriptedError: ErrorName | undefined;
  /** Where this client reaches a broker. */
  nodeOf(brokerId: number): Address & { nodeId: number };
  /** Refuses with the scripted error, if there is one for this subject. */
  checkScript(subject?: Subject): void;
  /** `outcomeOf`, for the part of a response in which a scripted error belongs. */
  attempt<T>(work: () => T, subject?: Subject): Outcome<T>;
}

export interface Status {
  readonly errorCode: number;
  readonly errorMessage: string | null;
  readonly refusal?: Refusal;
}

/** Fields to spread into a response: an error, or else what the work returned. */
export type Outcome<T> = Status & (T extends object ? Partial<T> : unknown);

export function failure(error: unknown): Status {
  if (!(error instanceof Refusal)) throw error;
  return { errorCode: errorCodes[error.error], errorMessage: error.message || null, refusal: error };
}

export function outcomeOf<T>(work: () => T): Outcome<T> {
  try {
    return { errorCode: 0, errorMessage: null, ...work() } as Outcome<T>;
  } catch (error) {
    return failure(error) as Outcome<T>;
  }
}

/** Thrown to end the connection in place of a response. */
export class HangUp extends Error {}

export interface Handler<Request = never, Response = unknown> {
  readonly api: Api;
  /** Undefined for no response. */
  answer(request: Request, call: Call): Response | undefined | Promise<Response>;
  topicsOf?(request: Request, call: Pick<Call, "model" | "brokerId">): readonly TopicKey[];
  groupsOf?(request: Request): readonly string[];
}

export function handle<Request, RequestInput, Decoded, Response>(
  api: Api<Request, RequestInput, Decoded, Response>,
  handler: Omit<Handler<NoInfer<Request>, NoInfer<Response>>, "api">,
): Handler {
  return { api: api as Api, ...handler };
}

export function checkGroupCoordinator({ model, brokerId }: Call, groupId: string): void {
  model.checkCoordinator(OFFSETS_TOPIC, groupId, brokerId);
}

/** For the APIs in which a group must have a name. */
export function checkNamedGroup(call: Call, groupId: string): void {
  if (groupId === "") refuse("INVALID_GROUP_ID");
  checkGroupCoordinator(call, groupId);
}

export function checkTransactionCoordinator({ model, brokerId }: Call, transactionalId: string): void {
  if (transactionalId === "") refuse("INVALID_REQUEST");
  model.checkCoordinator(TRANSACTIONS_TOPIC, transactionalId, brokerId);
}

/** The keys that occur more than once. */
export function repeated<T>(keys: readonly T[]): Set<T> {
  const seen = new Set<T>();
  return new Set(keys.filter((key) => seen.size === seen.add(key).size));
}

/** With no authorizer, every operation that a resource has is allowed. These are Kafka's bit sets for that. */
const ALL_OPERATIONS = { topic: 3576, group: 3400, cluster: 8096 };

export function operationsOn(resource: keyof typeof ALL_OPERATIONS, isAsked: boolean): number | undefined {
  return isAsked ? ALL_OPERATIONS[resource] : undefined;
}

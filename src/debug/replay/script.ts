import { statSync } from "node:fs";
import { KafkaError } from "../../common/errors.ts";
import { didYouMean } from "../../common/nearest.ts";
import { groupBy } from "../../common/topic-partition.ts";
import { readEvents } from "../read-capture.ts";
import { showList } from "../text/values.ts";
import { type Frame, responseOf } from "../wire/frame.ts";
import { TopicNames } from "../wire/topic-names.ts";
import { withFirstMemberOnly } from "./first-member.ts";

/** A recorded exchange. */
export interface Step {
  /** Its position in the capture, in the order of the responses. */
  readonly index: number;
  readonly request: Frame;
  /** Undefined if the broker disconnected instead of responding. */
  readonly response: Frame | undefined;
  isUsed: boolean;
}

/** A replay holds its capture in memory. */
const MAX_FILE_BYTES = 1024 ** 3;
/** A decoded exchange takes about 1 kB of heap, however short its frames are. */
const MAX_STEPS = 1_000_000;

/** The recorded exchanges, by API and by client id. */
export class Script {
  readonly names = new TopicNames();
  #all = new Map<string, Step[]>();
  #byApi = new Map<string, Map<string | null, Step[]>>();
  /** For each live client id, the recorded client ids whose responses it gets. */
  readonly #recordedIds = new Map<string | null, Set<string | null>>();

  static async load(path: string, clientId: string | undefined): Promise<Script> {
    const tooLarge = (limit: string) =>
      new KafkaError("INVALID_ARGUMENT", `${path} has over ${limit}, and a replay holds its capture in memory.`);
    if ((statSync(path, { throwIfNoEntry: false })?.size ?? 0) > MAX_FILE_BYTES) throw tooLarge("1 GiB");
    // A pipe has no size, and may never end.
    let bytes = 0;
    const script = new Script();
    const recorded: Step[] = [];
    const clients = new Set<string>();
    for await (const events of readEvents(path)) {
      for (const event of events) {
        if ("frame" in event) {
          script.names.learn(event.frame);
          bytes += event.frame.bytes.length;
          if (bytes > MAX_FILE_BYTES) throw tooLarge("1 GiB");
        }
        if (!("exchange" in event)) continue;
        const { request, response, unanswered } = event.exchange;
        if (!request || (!response && unanswered !== "the broker hung up")) continue;
        clients.add(request.clientId ?? "");
        if (clientId !== undefined && request.clientId !== clientId) continue;
        if (recorded.length === MAX_STEPS) throw tooLarge(`${MAX_STEPS} exchanges`);
        recorded.push({ index: recorded.length, request, response, isUsed: false });
      }
    }
    if (recorded.length === 0) throw new KafkaError("INVALID_ARGUMENT", explainEmpty(path, clientId, clients));
    const byClient = groupBy(recorded, ({ request }) => request.clientId);
    const followed = [...byClient.values()].flatMap(withFirstMemberOnly).sort((a, b) => a.index - b.index);
    script.#all = groupBy(followed, ({ request }) => request.api);
    script.#byApi = new Map(
      [...script.#all].map(([api, steps]) => [api, groupBy(steps, ({ request }) => request.clientId)]),
    );
    return script;
  }

  /** The steps of one API from all clients, in order. */
  all(api: string): readonly Step[] {
    return this.#all.get(api) ?? [];
  }

  /**
   * The steps of one API from one recorded client. It prefers the client with the same id, then one that this live
   * client has already been matched with, then the first client that used the API.
   */
  stepsFor(api: string, clientId: string | null): readonly Step[] {
    const byClient = this.#byApi.get(api) ?? new Map<string | null, Step[]>();
    const recordedIds = this.#recordedIds.get(clientId) ?? new Set([clientId]);
    this.#recordedIds.set(clientId, recordedIds);
    const recordedId = [...recordedIds, ...byClient.keys()].find((id) => byClient.has(id));
    if (recordedId === undefined) return [];
    // Every client sends these APIs, so they do not identify a recorded client.
    if (!/^(?:ApiVersions|Metadata|FindCoordinator|Sasl)/.test(api)) recordedIds.add(recordedId);
    return byClient.get(recordedId) as Step[];
  }

  /** The newest version that the capture has of an API. */
  newestVersion(api: string): number | undefined {
    const steps = this.all(api);
    return steps.length === 0 ? undefined : steps.reduce((most, { request }) => Math.max(most, request.version), 0);
  }

  /** The only broker in the capture's metadata. Undefined if there are several. */
  get soleBroker() {
    const brokers = this.all("Metadata").flatMap(({ response }) => responseOf("Metadata", response)?.brokers ?? []);
    return brokers.every(({ nodeId }) => nodeId === brokers[0]?.nodeId) ? brokers[0] : undefined;
  }
}

function explainEmpty(path: string, clientId: string | undefined, clients: Set<string>): string {
  if (clientId === undefined || clients.size === 0) return `${path} holds no Kafka request with its answer.`;
  const known = `It has ${showList(clients, 10)}.${didYouMean(clientId, clients)}`;
  return `${path} has no client "${clientId}". ${known}`;
}

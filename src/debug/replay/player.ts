import { isDeepStrictEqual } from "node:util";
import { apis } from "../../protocol/apis/index.ts";
import { errorCodes } from "../../protocol/error-codes.ts";
import { ZERO_UUID } from "../../protocol/types.ts";
import { quoted } from "../text/values.ts";
import { apiName, codecOf } from "../wire/api-names.ts";
import type { Struct } from "../wire/fields.ts";
import { type Frame, type Request, type Response, requestOf, responseOf } from "../wire/frame.ts";
import type { Message } from "../wire/message.ts";
import { isSameFetch } from "./fetches.ts";
import { asksForEndOffsets, type ListedOffset } from "./known-offsets.ts";
import { Matcher } from "./matcher.ts";
import { epochOf, Part } from "./part.ts";
import { answersIn, holderOf, isByPartition, reshape, restrict } from "./reshape.ts";
import type { Script, Step } from "./script.ts";
import { LOOKAHEAD, nextUnused } from "./unused.ts";

export type Reply =
  | { readonly kind: "body"; readonly body: object; readonly version: number }
  /** A recorded frame that could not be decoded, and goes as it is. */
  | { readonly kind: "bytes"; readonly response: Frame }
  /** A Fetch with nothing to say yet. */
  | { readonly kind: "wait"; readonly ms: number }
  | { readonly kind: "hang up" | "silence" };

const ISOLATION_LEVELS = ["read_uncommitted", "read_committed"];

/** Decides what each live request is answered with. It knows no sockets and no clock. */
export class Player {
  readonly #script: Script;
  readonly #matcher: Matcher;
  readonly #parts = new Map<string | null, Part>();

  constructor(script: Script, onDifference: (message: string) => void) {
    this.#script = script;
    this.#matcher = new Matcher(script, onDifference);
  }

  get differences(): string[] {
    return [...this.#matcher.differences];
  }

  /** `broker` is the recorded one that the request is meant for, if that is known. */
  reply(request: Message, broker: string | undefined, hasWaited = false): Reply {
    if (request.error) {
      this.#matcher.report(request, request.error.replace(/\.$/, ""));
      return { kind: "hang up" };
    }
    const part = this.#parts.get(request.clientId) ?? new Part(this.#script, this.#matcher, request.clientId);
    this.#parts.set(request.clientId, part);
    const reply = this.#dispatch(request, part, broker, hasWaited);
    if (reply.kind === "body") part.offsets.onResponse(request.api, reply.body);
    return reply;
  }

  #dispatch(request: Message, part: Part, broker: string | undefined, hasWaited: boolean): Reply {
    const { api, body } = request;
    if (!body) {
      return api === "ApiVersions" ? this.#unsupportedVersion() : this.#withoutCodec(request, part.steps(api));
    }
    switch (api) {
      case "ApiVersions":
        return this.#versions(request, part);
      case "Metadata":
        return this.#metadata(request, part);
      case "Fetch":
        return this.#fetch(request, part, broker, hasWaited);
      case "Heartbeat":
      case "ConsumerGroupHeartbeat":
        return this.#heartbeat(request, part);
      case "ListOffsets":
        return this.#endOffsets(request, part) ?? this.#matched(request, part.steps(api));
      case "OffsetFetch":
        return this.#allGroupOffsets(request, part) ?? this.#offsets(request, part);
      case "OffsetForLeaderEpoch":
        return this.#offsets(request, part);
      case "OffsetCommit":
        return this.#commit(request, part);
      case "JoinGroup":
        part.joins("SyncGroup");
        break;
      case "Produce":
        if ((body as Request<"Produce">).acks === 0) return { kind: "silence" };
        break;
      case "LeaveGroup":
        // A capture often ends before its client does.
        if (part.steps(api).length === 0) return this.#made(request, {});
        break;
      case "SaslHandshake":
        // As a listener without SASL says.
        if (part.steps(api).length === 0) return this.#made(request, { errorCode: errorCodes.ILLEGAL_SASL_STATE });
    }
    return this.#matched(request, part.steps(api));
  }

  #matched(request: Message, steps: readonly Step[]): Reply {
    return this.#fitted(request, this.#matcher.match(request, steps), steps);
  }

  /** The answer of the step that matches best, made to fit where the request is not the recorded one. */
  #fitted(request: Message, step: Step | undefined, steps: readonly Step[]): Reply {
    if (!step) return this.#unrecorded(request);
    if (!step.response?.body || !request.body || isDeepStrictEqual(request.body, step.request.body)) {
      return this.#recorded(request, step);
    }
    const renamed = this.#matcher.renamed(step.response.body as Struct);
    return this.#made(request, reshape(request, renamed, steps, this.#script.names));
  }

  /** An answer in another version cannot be made to fit. */
  #withoutCodec(request: Message, steps: readonly Step[]): Reply {
    const version = steps[0]?.request.version ?? request.version;
    if (version === request.version) return this.#matched(request, steps);
    this.#matcher.report(request, `the capture has version ${version}`);
    return { kind: "hang up" };
  }

  /** A client of another make is held to the recorded versions, for whose requests the answers were meant. */
  #versions(request: Message, part: Part): Reply {
    const same = this.#matcher.match(request, part.steps(request.api), "refused");
    if (same) return this.#recorded(request, same);
    const bodies = this.#script.all(request.api).map(({ response }) => responseOf("ApiVersions", response));
    const recorded = bodies.findLast((body) => body?.errorCode === errorCodes.NONE);
    const ours = Object.values(apis).map(({ key, minVersion, maxVersion }) => ({
      apiKey: key,
      minVersion,
      maxVersion,
    }));
    const apiKeys = (recorded?.apiKeys ?? ours).map((range) => {
      const newest =
        range.apiKey === apis.ApiVersions.key ? undefined : this.#script.newestVersion(apiName(range.apiKey));
      return { ...range, maxVersion: Math.max(range.minVersion, newest ?? range.maxVersion) };
    });
    return this.#made(request, { ...recorded, apiKeys });
  }

  /** What a broker says to a version of ApiVersions that is too new for it. */
  #unsupportedVersion(): Reply {
    const { key: apiKey, minVersion, maxVersion } = apis.ApiVersions;
    const body = { errorCode: errorCodes.UNSUPPORTED_VERSION, apiKeys: [{ apiKey, minVersion, maxVersion }] };
    return { kind: "body", body, version: 0 };
  }

  /** A request that was never made like this is answered with the latest that the client could know of each topic. */
  #metadata(request: Message, part: Part): Reply {
    const steps = part.steps(request.api);
    const same = this.#matcher.match(request, steps, "refused");
    if (same) return this.#recorded(request, same);
    const [next] = nextUnused(steps);
    const order = [...(next ? [next] : []), ...steps.toReversed(), ...this.#script.all(request.api).toReversed()];
    const bodies = order.flatMap(({ response }) => responseOf("Metadata", response) ?? []);
    if (next) this.#matcher.use(next);
    if (!bodies[0]) this.#matcher.report(request, "the capture has none, so no broker or topic is known");
    const known = new Map(
      bodies.toReversed().flatMap(({ topics }) => topics.map((each) => [each.name, each] as const)),
    );
    const asked = (request.body as Request<"Metadata">).topics;
    const isForAll = asked === null || (asked.length === 0 && request.version === 0);
    const topics = (isForAll ? [...known.values()] : asked).map((topic) => {
      const name = this.#script.names.of(topic);
      if (!known.has(name)) this.#matcher.report(request, `the capture has no topic ${quoted(name)}`);
      return known.get(name) ?? { name, topicId: ZERO_UUID, errorCode: errorCodes.UNKNOWN_TOPIC_OR_PARTITION };
    });
    return this.#made(request, { ...bodies[0], topics });
  }

  #fetch(request: Message, part: Part, broker: string | undefined, hasWaited: boolean): Reply {
    const body = request.body as Request<"Fetch">;
    // While a client asks exactly what the recorded one did, it gets exactly the same: sessions, throttling and all.
    const next = nextUnused(part.steps("Fetch"), LOOKAHEAD).find(
      (step) => (broker ?? step.request.broker) === step.request.broker,
    );
    part.fetches.follow(body, broker);
    if (part.fetches.hasTransactions && body.isolationLevel !== part.fetches.isolationLevel) {
      const [live, recorded] = [body, part.fetches].map(({ isolationLevel }) => ISOLATION_LEVELS[isolationLevel]);
      this.#matcher.report(
        request,
        `isolation.level is ${live}, and the capture has transactions read with ${recorded}`,
      );
    }
    if (next && next.index < part.horizon && !hasWaited && isSameFetch(body, next.request.body)) {
      part.fetches.markServed(next);
      return this.#recorded(request, this.#matcher.use(next));
    }
    if (body.sessionId !== 0 && body.sessionEpoch > 0) {
      return this.#made(request, { errorCode: errorCodes.FETCH_SESSION_ID_NOT_FOUND });
    }
    const answer = part.fetches.answer(body, broker, part.horizon, (what) => this.#matcher.report(request, what));
    const isDue = answer.hasNews || hasWaited || body.topics.length === 0;
    return isDue ? this.#made(request, answer.body) : { kind: "wait", ms: body.maxWaitMs };
  }

  /**
   * Answers an end offset lookup for partitions in which the client has a position, or else returns undefined. A consumer
   * sends such lookups on a timer to measure its lag, so they are no difference, and must not use up other lookups.
   */
  #endOffsets(request: Message, part: Part): Reply | undefined {
    const { names } = this.#script;
    const asked = request.body as Request<"ListOffsets">;
    const keys = asked.topics.flatMap((topic) =>
      topic.partitions.map((each) => names.ofPartition(topic, each.partitionIndex)),
    );
    if (!asksForEndOffsets(asked) || keys.some((key) => part.offsets.endOffset(key) === undefined)) return undefined;
    const same = this.#matcher.match(request, nextUnused(part.steps(request.api), LOOKAHEAD), "refused");
    if (same) return this.#recorded(request, same);

    const offsetsIn = (step?: Step) => new Map(answersIn<ListedOffset>(request.api, step?.response?.body, names));
    const similar = nextUnused(part.steps(request.api), LOOKAHEAD).find((step) => {
      const recorded = requestOf("ListOffsets", step.request);
      return recorded && asksForEndOffsets(recorded) && keys.some((key) => offsetsIn(step).has(key));
    });
    const recorded = offsetsIn(similar && this.#matcher.use(similar));
    const topics = asked.topics.map((topic) => ({
      name: topic.name,
      partitions: topic.partitions.map(({ partitionIndex }) => {
        const key = names.ofPartition(topic, partitionIndex);
        return recorded.get(key) ?? { partitionIndex, offset: part.offsets.endOffset(key) };
      }),
    }));
    return this.#made(request, { topics });
  }

  /**
   * Answers an OffsetFetch for all topics if the capture has none, or else returns undefined. A consumer sends one before
   * it joins. With no offsets in the answer, the consumer starts where the recorded one did.
   */
  #allGroupOffsets(request: Message, part: Part): Reply | undefined {
    const isForAllTopics = (message: Message) =>
      message.body && holderOf(message.body as Struct, message).topics === null;
    if (!isForAllTopics(request) || part.steps(request.api).some((step) => isForAllTopics(step.request)))
      return undefined;
    const { groups } = request.body as Request<"OffsetFetch">;
    return this.#made(request, { groups: groups.map(({ groupId }) => ({ groupId })) });
  }

  /** A consumer commits its starting offset before its first record. That must not use up the answer to a later commit. */
  #commit(request: Message, part: Part): Reply {
    part.commits.follow(request);
    const steps = part.steps(request.api);
    if (!part.offsets.commitsOnlyStartOffsets(request.body as Request<"OffsetCommit">))
      return this.#matched(request, steps);
    const same = this.#matcher.match(request, nextUnused(steps), "refused");
    return this.#fitted(request, same, steps);
  }

  /** These answers speak of how far the recorded client was, and the live one may be elsewhere. */
  #offsets(request: Message, part: Part): Reply {
    const steps = part.steps(request.api);
    const step = this.#matcher.match(request, steps);
    const reply = this.#fitted(request, step, steps);
    if (!step || reply.kind !== "body") return reply;
    if (request.api === "OffsetFetch") part.holdBack(request, reply.body, step);
    else part.fetches.extendEpochs(reply.body, step);
    return reply;
  }

  #heartbeat(request: Message, part: Part): Reply {
    const isClassic = request.api === "Heartbeat";
    if (!isClassic) part.joins("ConsumerGroupHeartbeat");
    const step = part.heartbeat(request);
    if (step) return this.#recorded(request, step);
    if (isClassic) return this.#made(request, {});
    if (epochOf(request) === 0) {
      this.#matcher.report(request, "the capture has no further join");
      return this.#unrecorded(request);
    }
    const { memberId, memberEpoch } = request.body as Request<"ConsumerGroupHeartbeat">;
    const intervalOf = (step?: Step) => responseOf("ConsumerGroupHeartbeat", step?.response)?.heartbeatIntervalMs;
    const heartbeatIntervalMs = intervalOf(part.steps(request.api).find(intervalOf)) ?? 1000;
    const body: Partial<Response<"ConsumerGroupHeartbeat">> = { memberId, memberEpoch, heartbeatIntervalMs };
    return this.#made(request, body);
  }

  /** An error, where the response has room for one. An empty response would pass for success. */
  #unrecorded(request: Message): Reply {
    const { api, version, body } = request;
    if (body && isByPartition(api)) return this.#made(request, reshape(request, {}, [], this.#script.names));
    const hasErrorCode = body && codecOf(api, version)?.response.body.type.fields?.errorCode?.isIn(version);
    return hasErrorCode ? this.#made(request, { errorCode: errorCodes.UNKNOWN_SERVER_ERROR }) : { kind: "hang up" };
  }

  #recorded(request: Message, step: Step): Reply {
    if (!step.response) return { kind: "hang up" };
    const { response } = step;
    if (!response.body) return { kind: "bytes", response };
    const body = this.#matcher.renamed(response.body);
    return step.request.version === request.version
      ? { kind: "body", body, version: response.version }
      : this.#made(request, body);
  }

  #made({ api, version }: Message, body: object): Reply {
    const codec = codecOf(api, version);
    return codec
      ? { kind: "body", body: restrict(codec.response.body, body, version) as object, version }
      : { kind: "hang up" };
  }
}

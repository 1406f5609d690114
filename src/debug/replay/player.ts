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
import { answersIn, holderOf, isByPartition, reshape, restrict } from "./reshape.ts";
import type { Script, Step } from "./script.ts";
import { epochOf, ReplaySession } from "./session.ts";
import { LOOKAHEAD, nextUnused } from "./unused.ts";

export type Reply =
  | { readonly kind: "body"; readonly body: object; readonly version: number }
  /** A recorded frame that could not be decoded. It is sent unchanged. */
  | { readonly kind: "bytes"; readonly response: Frame }
  /** A Fetch with no results yet. The caller waits, and then asks again. */
  | { readonly kind: "wait"; readonly ms: number }
  | { readonly kind: "disconnect" | "silence" };

const ISOLATION_LEVELS = ["read_uncommitted", "read_committed"];

/** Decides the response to each live request. It uses no sockets and no clock. */
export class Player {
  readonly #script: Script;
  readonly #matcher: Matcher;
  readonly #sessions = new Map<string | null, ReplaySession>();

  constructor(script: Script, onDifference: (message: string) => void) {
    this.#script = script;
    this.#matcher = new Matcher(script, onDifference);
  }

  get differences(): string[] {
    return [...this.#matcher.differences];
  }

  /** `broker` is the address of the recorded broker that the request is meant for, if that is known. */
  reply(request: Message, broker: string | undefined, hasWaited = false): Reply {
    if (request.error) {
      this.#matcher.report(request, request.error.replace(/\.$/, ""));
      return { kind: "disconnect" };
    }
    const session =
      this.#sessions.get(request.clientId) ?? new ReplaySession(this.#script, this.#matcher, request.clientId);
    this.#sessions.set(request.clientId, session);
    const reply = this.#dispatch(request, session, broker, hasWaited);
    if (reply.kind === "body") session.offsets.onResponse(request.api, reply.body);
    return reply;
  }

  #dispatch(request: Message, session: ReplaySession, broker: string | undefined, hasWaited: boolean): Reply {
    const { api, body } = request;
    if (!body) {
      return api === "ApiVersions" ? this.#unsupportedVersion() : this.#withoutCodec(request, session.steps(api));
    }
    switch (api) {
      case "ApiVersions":
        return this.#versions(request, session);
      case "Metadata":
        return this.#metadata(request, session);
      case "Fetch":
        return this.#fetch(request, session, broker, hasWaited);
      case "Heartbeat":
      case "ConsumerGroupHeartbeat":
        return this.#heartbeat(request, session);
      case "ListOffsets":
        return this.#endOffsets(request, session) ?? this.#matched(request, session.steps(api));
      case "OffsetFetch":
        return this.#allGroupOffsets(request, session) ?? this.#offsets(request, session);
      case "OffsetForLeaderEpoch":
        return this.#offsets(request, session);
      case "OffsetCommit":
        return this.#commit(request, session);
      case "JoinGroup":
        session.onJoin("SyncGroup");
        break;
      case "Produce":
        if ((body as Request<"Produce">).acks === 0) return { kind: "silence" };
        break;
      case "LeaveGroup":
        // A capture often ends before its client leaves the group.
        if (session.steps(api).length === 0) return this.#synthesized(request, {});
        break;
      case "SaslHandshake":
        // Respond as a listener without SASL does.
        if (session.steps(api).length === 0)
          return this.#synthesized(request, { errorCode: errorCodes.ILLEGAL_SASL_STATE });
    }
    return this.#matched(request, session.steps(api));
  }

  #matched(request: Message, steps: readonly Step[]): Reply {
    return this.#adapted(request, this.#matcher.match(request, steps), steps);
  }

  /** The response of `step`, adapted if the live request differs from the recorded one. */
  #adapted(request: Message, step: Step | undefined, steps: readonly Step[]): Reply {
    if (!step) return this.#unrecorded(request);
    if (!step.response?.body || !request.body || isDeepStrictEqual(request.body, step.request.body)) {
      return this.#recorded(request, step);
    }
    const renamed = this.#matcher.renamed(step.response.body as Struct);
    return this.#synthesized(request, reshape(request, renamed, steps, this.#script.names));
  }

  /** Without a codec, a recorded response cannot be converted to another version. */
  #withoutCodec(request: Message, steps: readonly Step[]): Reply {
    const version = steps[0]?.request.version ?? request.version;
    if (version === request.version) return this.#matched(request, steps);
    this.#matcher.report(request, `the capture has version ${version}`);
    return { kind: "disconnect" };
  }

  /** Limits a different client to the recorded API versions, because the recorded responses are in those versions. */
  #versions(request: Message, session: ReplaySession): Reply {
    const same = this.#matcher.match(request, session.steps(request.api), "exact");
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
    return this.#synthesized(request, { ...recorded, apiKeys });
  }

  /** A broker's response to an ApiVersions version that it does not support. */
  #unsupportedVersion(): Reply {
    const { key: apiKey, minVersion, maxVersion } = apis.ApiVersions;
    const body = { errorCode: errorCodes.UNSUPPORTED_VERSION, apiKeys: [{ apiKey, minVersion, maxVersion }] };
    return { kind: "body", body, version: 0 };
  }

  /**
   * If no recorded request is equivalent, each topic comes from the next unused response, or else from the latest one.
   */
  #metadata(request: Message, session: ReplaySession): Reply {
    const steps = session.steps(request.api);
    const same = this.#matcher.match(request, steps, "exact");
    if (same) return this.#recorded(request, same);
    const [next] = nextUnused(steps);
    const order = [...(next ? [next] : []), ...steps.toReversed(), ...this.#script.all(request.api).toReversed()];
    const bodies = order.flatMap(({ response }) => responseOf("Metadata", response) ?? []);
    // A request for no topics, such as a new connection's cluster check, must not use up a response with topics.
    if (next && (request.body as Request<"Metadata">).topics?.length !== 0) this.#matcher.use(next);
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
    return this.#synthesized(request, { ...bodies[0], topics });
  }

  #fetch(request: Message, session: ReplaySession, broker: string | undefined, hasWaited: boolean): Reply {
    const body = request.body as Request<"Fetch">;
    // While the client sends the recorded requests, it gets the recorded responses, with their sessions and throttling.
    const next = nextUnused(session.steps("Fetch"), LOOKAHEAD).find(
      (step) => (broker ?? step.request.broker) === step.request.broker,
    );
    session.fetches.onRequest(body, broker);
    if (session.fetches.hasTransactions && body.isolationLevel !== session.fetches.isolationLevel) {
      const [live, recorded] = [body, session.fetches].map(({ isolationLevel }) => ISOLATION_LEVELS[isolationLevel]);
      this.#matcher.report(
        request,
        `isolation.level is ${live}, and the capture has transactions read with ${recorded}`,
      );
    }
    if (next && next.index < session.firstFutureIndex && !hasWaited && isSameFetch(body, next.request.body)) {
      session.fetches.markServed(next);
      return this.#recorded(request, this.#matcher.use(next));
    }
    if (body.sessionId !== 0 && body.sessionEpoch > 0) {
      return this.#synthesized(request, { errorCode: errorCodes.FETCH_SESSION_ID_NOT_FOUND });
    }
    const answer = session.fetches.answer(body, broker, session.firstFutureIndex, (what) =>
      this.#matcher.report(request, what),
    );
    const isDue = answer.hasResults || hasWaited || body.topics.length === 0;
    return isDue ? this.#synthesized(request, answer.body) : { kind: "wait", ms: body.maxWaitMs };
  }

  /**
   * Answers an end offset lookup for partitions in which the client has a position, or else returns undefined. A consumer
   * sends such lookups on a timer to measure its lag, so they are no difference, and must not use up other lookups.
   */
  #endOffsets(request: Message, session: ReplaySession): Reply | undefined {
    const { names } = this.#script;
    const asked = request.body as Request<"ListOffsets">;
    const keys = asked.topics.flatMap((topic) =>
      topic.partitions.map((each) => names.ofPartition(topic, each.partitionIndex)),
    );
    if (!asksForEndOffsets(asked) || keys.some((key) => session.offsets.endOffset(key) === undefined)) return undefined;
    const same = this.#matcher.match(request, nextUnused(session.steps(request.api), LOOKAHEAD), "exact");
    if (same) return this.#recorded(request, same);

    const offsetsIn = (step?: Step) => new Map(answersIn<ListedOffset>(request.api, step?.response?.body, names));
    const similar = nextUnused(session.steps(request.api), LOOKAHEAD).find((step) => {
      const recorded = requestOf("ListOffsets", step.request);
      return recorded && asksForEndOffsets(recorded) && keys.some((key) => offsetsIn(step).has(key));
    });
    const recorded = offsetsIn(similar && this.#matcher.use(similar));
    const topics = asked.topics.map((topic) => ({
      name: topic.name,
      partitions: topic.partitions.map(({ partitionIndex }) => {
        const key = names.ofPartition(topic, partitionIndex);
        return recorded.get(key) ?? { partitionIndex, offset: session.offsets.endOffset(key) };
      }),
    }));
    return this.#synthesized(request, { topics });
  }

  /**
   * Answers an OffsetFetch for all topics if the capture has none, or else returns undefined. A consumer sends one before
   * it joins. With no offsets in the answer, the consumer starts where the recorded one did.
   */
  #allGroupOffsets(request: Message, session: ReplaySession): Reply | undefined {
    const isForAllTopics = (message: Message) =>
      message.body && holderOf(message.body as Struct, message).topics === null;
    if (!isForAllTopics(request) || session.steps(request.api).some((step) => isForAllTopics(step.request)))
      return undefined;
    const { groups } = request.body as Request<"OffsetFetch">;
    return this.#synthesized(request, { groups: groups.map(({ groupId }) => ({ groupId })) });
  }

  /** A consumer commits its starting offset. That commit must not use up the recorded response to a later one. */
  #commit(request: Message, session: ReplaySession): Reply {
    session.commits.onRequest(request);
    const steps = session.steps(request.api);
    if (!session.offsets.commitsOnlyStartOffsets(request.body as Request<"OffsetCommit">))
      return this.#matched(request, steps);
    const same = this.#matcher.match(request, nextUnused(steps), "exact");
    return this.#adapted(request, same, steps);
  }

  /**
   * OffsetFetch and OffsetForLeaderEpoch responses reflect the recorded client's progress, so adjust them to the live
   * one.
   */
  #offsets(request: Message, session: ReplaySession): Reply {
    const steps = session.steps(request.api);
    const step = this.#matcher.match(request, steps);
    const reply = this.#adapted(request, step, steps);
    if (!step || reply.kind !== "body") return reply;
    if (request.api === "OffsetFetch") session.applyLiveCommits(request, reply.body, step);
    else session.fetches.extendEpochs(reply.body, step);
    return reply;
  }

  #heartbeat(request: Message, session: ReplaySession): Reply {
    const isClassic = request.api === "Heartbeat";
    if (!isClassic) session.onJoin("ConsumerGroupHeartbeat");
    const step = session.heartbeat(request);
    if (step) return this.#recorded(request, step);
    if (isClassic) return this.#synthesized(request, {});
    if (epochOf(request) === 0) {
      this.#matcher.report(request, "the capture has no further join");
      return this.#unrecorded(request);
    }
    const { memberId, memberEpoch } = request.body as Request<"ConsumerGroupHeartbeat">;
    const intervalOf = (step?: Step) => responseOf("ConsumerGroupHeartbeat", step?.response)?.heartbeatIntervalMs;
    const heartbeatIntervalMs = intervalOf(session.steps(request.api).find(intervalOf)) ?? 1000;
    const body: Partial<Response<"ConsumerGroupHeartbeat">> = { memberId, memberEpoch, heartbeatIntervalMs };
    return this.#synthesized(request, body);
  }

  /** Responds with an error code if the API has one, or else disconnects. An empty response would look like success. */
  #unrecorded(request: Message): Reply {
    const { api, version, body } = request;
    if (body && isByPartition(api)) return this.#synthesized(request, reshape(request, {}, [], this.#script.names));
    const hasErrorCode = body && codecOf(api, version)?.response.body.type.fields?.errorCode?.isIn(version);
    return hasErrorCode
      ? this.#synthesized(request, { errorCode: errorCodes.UNKNOWN_SERVER_ERROR })
      : { kind: "disconnect" };
  }

  #recorded(request: Message, step: Step): Reply {
    if (!step.response) return { kind: "disconnect" };
    const { response } = step;
    if (!response.body) return { kind: "bytes", response };
    const body = this.#matcher.renamed(response.body);
    return step.request.version === request.version
      ? { kind: "body", body, version: response.version }
      : this.#synthesized(request, body);
  }

  #synthesized({ api, version }: Message, body: object): Reply {
    const codec = codecOf(api, version);
    return codec
      ? { kind: "body", body: restrict(codec.response.body, body, version) as object, version }
      : { kind: "disconnect" };
  }
}

import { platform } from "#platform";
import { hasCode, KafkaError, messageOf } from "../../common/errors.ts";
import type { Cancel } from "../../common/time/clock.ts";
import { describeGroups } from "../admin/groups.ts";
import type { GroupDescription } from "../admin/types.ts";
import { Client, type Shared } from "../client.ts";
import { KafkaJSNonRetriableError, KafkaJSNumberOfRetriesExceeded } from "../errors.ts";
import { rethrowTranslated, translateError } from "../translate-error.ts";
import { checkCommit, checkSeek, checkSelections, checkSubscription } from "./arguments.ts";
import { PartitionAssigners } from "./assigners.ts";
import { clusterView } from "./cluster-view.ts";
import { events } from "./event-names.ts";
import { Run } from "./run.ts";
import { Session, withDefaults } from "./session.ts";
import type { Consumer, ConsumerConfig, ConsumerRunConfig } from "./types.ts";

/** @internal A plain object of closures, since tracers replace its methods and call them without `this`. */
export function createConsumer(shared: Shared, config: ConsumerConfig): Consumer {
  const options = withDefaults(config ?? {});
  const { groupId, heartbeatInterval, sessionTimeout } = options;
  if (!groupId) throw new KafkaJSNonRetriableError("Consumer groupId must be a non-empty string.");
  if (heartbeatInterval >= sessionTimeout) {
    throw new KafkaJSNonRetriableError(
      `Consumer heartbeatInterval (${heartbeatInterval}) must be lower than sessionTimeout (${sessionTimeout}). ` +
        "It is recommended to set heartbeatInterval to approximately a third of the sessionTimeout.",
    );
  }
  // As in kafkajs, a consumer without `retry` has five retries whatever its `Kafka` says.
  const client = new Client(shared, "consumer", events, { ...options, retry: options.retry ?? { retries: 5 } });
  const { logger, emitter } = client;
  /** For each topic, its `fromBeginning`. */
  const topics = new Map<string, boolean>();
  let opening: Promise<Session> | undefined;
  let session: Session | undefined;
  let run: Run | undefined;
  let stopping: Promise<void> | undefined;
  /** Set from a crash until the restart. Calling it prevents the restart. */
  let cancelRestart: Cancel | undefined;

  const cluster = clusterView({
    current: () => session?.parts.cluster,
    connect: async () => (await open()).parts.cluster,
    subscribedTopics: () => topics.keys(),
  });
  const assigners = (options.partitionAssigners ?? [PartitionAssigners.roundRobin]).map((create) =>
    create({ groupId, logger, cluster }),
  );

  function open(): Promise<Session> {
    if (opening) return opening;
    const attempt = client.open((settings, runtime) => new Session(client, options, settings, runtime));
    opening = attempt;
    attempt.then(
      (opened) => {
        if (opening === attempt) session = opened;
      },
      () => {
        if (opening === attempt) opening = undefined;
      },
    );
    return attempt;
  }

  async function connect(): Promise<Session> {
    const opened = await open();
    emitter.emit(events.CONNECT);
    return opened;
  }

  function endRun(): Promise<void> {
    const ending = run;
    if (!ending) return Promise.resolve();
    stopping ??= ending.stop().then(() => {
      run = stopping = undefined;
      emitter.emit(events.STOP);
      logger.info("Stopped", { groupId });
    });
    return stopping;
  }

  async function close(): Promise<void> {
    await endRun();
    const closing = opening;
    opening = session = undefined;
    await (await closing?.catch(() => undefined))?.close();
    emitter.emit(events.DISCONNECT);
  }

  function start(runConfig: ConsumerRunConfig): Promise<void> {
    cancelRestart?.();
    logger.info("Starting", { groupId });
    const onCrash = (error: unknown) => crash(error as Error, runConfig);
    run = new Run({ shared, client, options, config: runConfig, assigners, topics: new Map(topics), connect, onCrash });
    return run.joined;
  }

  async function crash(error: Error & { retryCount?: number; retryTime?: number }, runConfig: ConsumerRunConfig) {
    const { name, retryCount, retryTime = client.retry.waitMs(0), stack } = Object(error) as typeof error;
    let isCancelled = false;
    cancelRestart = () => {
      isCancelled = true;
    };
    logger.error(`Crash: ${name}: ${messageOf(error)}`, { groupId, retryCount, stack });
    await close();
    const restart = !isCancelled && isWorthRestarting(error) && (await mayRestart(error)) && !isCancelled;
    emitter.emit(events.CRASH, () => ({ error, groupId, restart }));
    if (!restart || isCancelled) return;
    logger.error(`Restarting the consumer in ${retryTime}ms`, { retryCount, retryTime, groupId });
    cancelRestart = platform.clock.after(retryTime, () => void start(runConfig));
  }

  async function mayRestart(error: Error): Promise<boolean> {
    const { restartOnFailure } = client.retry;
    try {
      return !restartOnFailure || Boolean(await restartOnFailure(error));
    } catch (failure) {
      const facts = { error: messageOf(failure), cause: error.message, groupId };
      logger.error("restartOnFailure has thrown, so the consumer restarts", facts);
      return true;
    }
  }

  function requireRun(): Run {
    if (run) return run;
    throw new KafkaJSNonRetriableError("Consumer group was not initialized, consumer#run must be called first");
  }

  /** Creates the missing ones, if that is allowed, and waits for them. */
  async function requireTopics(names: string[]): Promise<void> {
    const { calls, metadata } = (await open()).parts.cluster;
    const attempt = () =>
      metadata.load(names).compose((found) => {
        const error = found.find((topic) => topic.error)?.error;
        const isFinal = options.allowAutoTopicCreation === false && hasCode(error, "UNKNOWN_TOPIC_OR_PARTITION");
        if (error) throw isFinal ? new KafkaError(error.code, error.message) : error;
      });
    try {
      await calls.run({ what: "Subscribing", attempt, timeoutMs: Math.max(client.retry.totalWaitMs, 5000) });
    } catch (error) {
      const isMissing = hasCode(error, "TIMEOUT") && hasCode(error.cause, "UNKNOWN_TOPIC_OR_PARTITION");
      throw translateError(isMissing ? error.cause : error);
    }
  }

  return {
    async connect() {
      await connect();
    },
    disconnect() {
      cancelRestart?.();
      client.connecting.start();
      return close();
    },
    async subscribe(subscription) {
      if (run) throw new KafkaJSNonRetriableError("Cannot subscribe to topic while consumer is running");
      const wanted = checkSubscription(subscription);
      const hasPattern = wanted.some((each) => typeof each !== "string");
      // With only names, nothing is awaited before they are noted: programs call `run` without awaiting this.
      const existing = hasPattern ? (await cluster.metadata()).topicMetadata.map(({ topic }) => topic) : [];
      const names = wanted.flatMap((each) =>
        typeof each === "string" ? each : existing.filter((name) => name.search(each) >= 0),
      );
      for (const name of names) topics.set(name, Boolean(subscription.fromBeginning));
      await requireTopics(wanted.filter((each) => typeof each === "string"));
    },
    stop() {
      cancelRestart?.();
      return endRun();
    },
    async run(runConfig = {}) {
      if (run) return logger.warn("consumer#run was called, but the consumer is already running", { groupId });
      await start({ ...runConfig });
    },
    async commitOffsets(offsets = []) {
      const commits = offsets.map(checkCommit);
      await requireRun().commit(commits);
    },
    seek(given) {
      const place = checkSeek(given);
      requireRun().seek(place);
    },
    async describeGroup() {
      const { parts } = await open();
      const [group] = await describeGroups(parts.cluster, [groupId]).catch(rethrowTranslated);
      return group as GroupDescription;
    },
    pause(given = []) {
      const selections = checkSelections(given, "pause");
      requireRun().setPaused(selections, true);
    },
    paused: () => run?.paused() ?? [],
    resume(given = []) {
      const selections = checkSelections(given, "resume");
      requireRun().setPaused(selections, false);
    },
    on: emitter.on,
    events,
    logger: () => logger,
  };
}

function isWorthRestarting(error: Error): boolean {
  const causes = new Set<{ retriable?: boolean }>();
  for (let link: unknown = error; link && !causes.has(link); link = (link as Error).cause) causes.add(link);
  return error instanceof KafkaJSNumberOfRetriesExceeded || [...causes].at(-1)?.retriable === true;
}

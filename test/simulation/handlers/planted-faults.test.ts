import { afterEach, expect, test, vi } from "vitest";
import { Consumer } from "../../../src/consumer/consumer.ts";
import type { Rule } from "../checker.ts";
import { Cluster } from "../cluster.ts";
import { MB } from "../workloads/themes.ts";
import type { Policy } from "./policy.ts";
import { playHandlers } from "./schedule.ts";
import { Trial } from "./trial.ts";

afterEach(() => vi.restoreAllMocks());

/** Replaces a method. `fault` gets the real one, and the arguments. */
function plant({ prototype }, method: string, fault: (real, ...args) => unknown) {
  const real = prototype[method];
  vi.spyOn(prototype, method).mockImplementation(function (...args) {
    return fault((...given) => real.apply(this, given), ...args);
  });
}

/** `run` gets other options than the application gave. */
const changeOptions = (change: (options) => object | false) => () =>
  plant(Consumer, "run", (run, handler, options) => run(handler, { ...options, ...change(options) }));
const changeRetry = (change: (retry) => object) =>
  changeOptions(({ retry }) => retry && { retry: { ...retry, ...change(retry) } });
/** The handler gets another context than the consumer gave. */
const changeContext = (method: string, change: (context, given) => object) => () =>
  plant(Consumer, method, (run, handler, options) =>
    run((given, context) => handler(given, { signal: context.signal, ...change(context, given) }), options),
  );
/** The coordinator gets other commits than the consumer sent. */
const changeCommits = (change: (commit) => object) => () =>
  plant(Cluster, "serve", (serve, request, ...rest) => {
    if (request.api.name === "OffsetCommit")
      for (const commit of request.body.topics.flatMap(({ partitions }) => partitions))
        Object.assign(commit, change(commit));
    return serve(request, ...rest);
  });
/** The application's own dead letters take the place of the consumer's. */
const replaceDeadLetters = (write: (producer, record) => unknown) =>
  changeOptions(({ deadLetter, retry, onError }) => {
    if (!deadLetter || retry?.attempts > 1 || onError) return false;
    return { onError: (_error, record) => Promise.resolve(write(deadLetter.producer, record)).then(() => "skip") };
  });

const never = () => new AbortController().signal;

const theme = (name: string) => (trial: Trial) => trial.workload.theme === name;

/** A fault is looked for in the workloads that suit it, or else in the schedules of faults, with the policy that suits it. */
type Suits = ((trial: Trial) => boolean) | Partial<Policy>;

const FAULTS: [fault: string, rule: Rule, plant: () => void, suits?: Suits][] = [
  [
    "keys that are ignored",
    "records of one key never overlap",
    changeOptions(({ order }) => order === "key" && { order: "none" }),
  ],
  [
    "a retry that is overtaken",
    "records of one key finish in order",
    changeOptions(({ order, concurrency }) => order === "key" && concurrency === 1 && { order: "none" }),
    { style: "run", order: "key", concurrency: 1 },
  ],
  [
    "committing past a record that is still running",
    "no commit is ahead of the work",
    changeCommits(({ committedOffset, committedMetadata }) =>
      committedMetadata ? { committedOffset: committedOffset + 1n, committedMetadata: "" } : {},
    ),
  ],
  [
    "metadata that calls the next six records finished",
    "no commit's metadata is ahead of the work",
    changeCommits(({ committedMetadata }) => committedMetadata && { committedMetadata: "kafka-wire:1:AAAAAM4=" }),
  ],
  [
    "metadata that grows without a limit",
    "commit metadata fits",
    changeCommits(
      ({ committedMetadata }) => committedMetadata && { committedMetadata: committedMetadata.padEnd(4097) },
    ),
  ],
  [
    "commits with no metadata",
    "a clean handover repeats nothing",
    changeCommits(() => ({ committedMetadata: "" })),
    theme("a stuck key changes hands"),
  ],
  [
    "a second call for a record that is finished",
    "finished records do not come again",
    () =>
      plant(Consumer, "run", (run, handler, options) =>
        run(async (record, context) => {
          await handler(record, context);
          if (record.offset === 2n) await handler(record, context);
        }, options),
      ),
  ],
  [
    "one handler too many",
    "concurrency is not exceeded",
    changeOptions(({ concurrency }) => concurrency && { concurrency: concurrency + 1 }),
  ],
  [
    "one handler too few",
    "concurrency is used",
    changeOptions(({ concurrency = 64 }) => ({ concurrency: concurrency - 1 })),
    theme("many keys"),
  ],
  [
    "a partition that waits for its stuck key",
    "a stuck key holds up only itself",
    changeOptions(() => ({ order: "partition" })),
    theme("a stuck key"),
  ],
  [
    "eight times the budget",
    "memory stays within the budget",
    () =>
      plant(Trial, "configOfMembers", (real) => ({
        ...real(),
        "fetch.buffer.max.bytes": 8 * real()["fetch.buffer.max.bytes"],
      })),
    theme("a stuck key fills the budget"),
  ],
  ["one attempt too many", "attempts are as configured", changeRetry(({ attempts }) => ({ attempts: attempts + 1 }))],
  [
    "one attempt too few",
    "attempts are as configured",
    changeRetry(({ attempts }) => ({ attempts: Math.max(1, attempts - 1) })),
  ],
  [
    "a backoff that does not grow",
    "backoff is as configured",
    changeRetry(({ backoffMs }) => ({ maxBackoffMs: backoffMs })),
  ],
  [
    "a backoff that is twice as long",
    "backoff is as configured",
    changeRetry(({ backoffMs }) => ({ backoffMs: 2 * backoffMs })),
    ({ workload }) => workload.theme === "retries" && workload.budget > MB,
  ],
  [
    "a dead letter for a record that no handler saw",
    "only a failed record is a dead letter",
    () =>
      plant(Consumer, "run", (run, handler, options) => {
        if (!options.deadLetter || options.onError) return run(handler, options);
        return run(
          (record, context) =>
            record.offset === 1n ? Promise.reject(new Error("Planted.")) : handler(record, context),
          options,
        );
      }),
  ],
  [
    "dead letters that go through the serializers",
    "a dead letter has the original bytes",
    replaceDeadLetters((producer, { key, value, headers }) => producer.send({ topic: "a-dlt", key, value, headers })),
  ],
  ["dead letters that are never sent", "a dead letter is acknowledged before its commit", replaceDeadLetters(() => {})],
  [
    "a finish that covers the whole batch",
    "finish covers exactly what it says",
    changeContext("runBatches", (context, records) => ({
      stopping: context.stopping,
      get finish() {
        const { finish } = context;
        return () => finish(records.at(-1));
      },
    })),
  ],
  [
    "a finish that stops one record short",
    "finished records do not come again",
    changeContext("runBatches", (context, records) => ({
      stopping: context.stopping,
      get finish() {
        const { finish } = context;
        return (record) => finish(records[Math.max(0, records.indexOf(record) - 1)]);
      },
    })),
  ],
  ["no signal of a stop", "stopping reaches the handlers", changeContext("run", () => ({ stopping: never() }))],
  [
    "no signal of a revocation",
    "stopping reaches the handlers",
    () =>
      plant(Consumer, "run", (run, handler, options) =>
        run((record, { signal }) => handler(record, { signal, stopping: options.signal }), options),
      ),
    ({ workload: { stuck, changes, members, faults }, world }) =>
      stuck === "hangs" && changes > 0 && members > 0 && faults === 0 && world.protocol === "eager",
  ],
];

async function* worldsFor(suits: Suits | undefined) {
  if (typeof suits !== "function") {
    for (let seed = 0; seed < 100; seed++) yield (await playHandlers(seed, undefined, suits)).world;
    return;
  }
  for (let seed = 0, played = 0; played < 10; seed++) {
    const trial = new Trial(seed);
    if (!suits(trial)) continue;
    played++;
    yield (await trial.play()).world;
  }
}

test.each(FAULTS)('%s breaks the rule "%s"', async (_, rule, plantFault, suits) => {
  plantFault();
  const broken = new Set();
  for await (const { checker } of worldsFor(suits)) if (broken.add(checker.violation?.rule).has(rule)) break;
  expect(broken).toContain(rule);
});

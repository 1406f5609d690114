import type { Random } from "../random.ts";
import { type Choices, KB, MAX_POLL_MS, MB, THEMES } from "./themes.ts";

/** For how long records are written, handlers take their time, and partitions are paused. Then the rest is drained. */
export const LOAD_MS = 20_000;

/** These bound the CPU time of one seed. */
const [MAX_RECORDS, MAX_BYTES, MAX_BATCHES, MAX_WRITES] = [6000, 8 * MB, 2000, 600];

export type Workload = ReturnType<typeof drawWorkload>;
type Draw = <Name extends keyof Choices>(name: Name) => Choices[Name][number];

/** What is written, and how the application reads it. All members of the group run the same application. */
export function drawWorkload(seed: number, random: Random) {
  const [theme, choices] = THEMES[seed % THEMES.length];
  const draw: Draw = (name) => random.pick<never>(choices[name] as never[]);
  const [shape, style, maxPollRecords, budget] = [draw("shape"), draw("style"), draw("maxPollRecords"), draw("budget")];
  const [fewest, most] = draw("partitions");
  const partitions = random.between(fewest, most);
  const someOfThem = () =>
    random.between(1, Math.max(1, random.pick([2, partitions >> 1, partitions - 1]) % partitions));

  const backlog = drawBacklog(draw, shape, partitions);
  const deserializer = drawDeserializer(draw, maxPollRecords);
  const [slowMs, pauseMs, hangMs] = [draw("slowMs"), draw("pauseMs"), draw("hangMs")];
  const application = {
    style,
    concurrency: style === "run" || style === "runBatches" ? draw("concurrency") : 1,
    handler: drawHandler(draw, style === "poll" || style === "runBatches" ? maxPollRecords : 1),
    deserializer,
    /** The first so many partitions take this long for each call, asynchronously. */
    slow: slowMs && { partitions: someOfThem(), ms: slowMs },
    /** Each partition is paused for this long after each call, as a poll loop with workers does. */
    backpressureMs: draw("backpressureMs"),
    /** The first so many partitions are paused once. */
    pause: pauseMs && { partitions: someOfThem(), atMs: random.pick([0, 500, 3000]), ms: pauseMs },
    /** One record of the last partition gets no answer for this long. If written at 0, it comes before any backlog. */
    hang: hangMs && {
      in: deserializer.kind === "async" && random.chance(0.9) ? "deserializer" : "handler",
      atMs: shape === "backlog" ? 0 : random.pick([0, 3000]),
      ms: hangMs,
    },
  };
  return {
    theme,
    shape,
    partitions,
    codec: draw("codec"),
    noise: draw("noise"),
    ...backlog,
    trickle: shape === "backlog" ? undefined : drawTrickle(draw, shape, partitions, backlog, application),
    transactionMs: shape === "backlog" ? undefined : draw("transactionMs"),
    ...application,
    members: draw("members"),
    commits: draw("commits"),
    faults: draw("faults"),
    maxLatencyMs: draw("maxLatencyMs"),
    config: {
      "fetch.buffer.max.bytes": budget,
      // The second has the same share of the budget as the default has of the default budget.
      "max.partition.fetch.bytes": random.pick([MB, budget / 32]),
      "fetch.max.bytes": random.pick([50 * MB, 50 * MB, 50 * MB, 64 * KB]),
      "fetch.max.wait.ms": random.pick([100, 500, 500]),
      "max.poll.records": maxPollRecords,
      "max.poll.interval.ms": MAX_POLL_MS,
      "isolation.level": random.pick(["read_committed", "read_committed", "read_uncommitted"]),
    },
  };
}

/** The first `hotPartitions` start with `backlogBatches` batches each. */
function drawBacklog(draw: Draw, shape: string, partitions: number) {
  const valueBytes = draw("valueBytes");
  if (shape === "trickle") return { valueBytes, hotPartitions: 0, backlogBatches: 0, batchRecords: 0 };
  const hotPartitions = shape === "backlog" ? partitions : Math.max(1, Math.min(partitions - 1, draw("hotPartitions")));
  const recordsEach = Math.ceil(Math.min(MAX_RECORDS, MAX_BYTES / valueBytes) / hotPartitions);
  const batchRecords = Math.min(draw("batchRecords"), Math.ceil(recordsEach / draw("fewestBatches")));
  const backlogBatches = Math.min(Math.floor(recordsEach / batchRecords), Math.ceil(MAX_BATCHES / hotPartitions));
  return { valueBytes, hotPartitions, backlogBatches, batchRecords };
}

/** No one call comes near a timeout. */
function drawHandler(draw: Draw, mostRecords: number) {
  const kind = draw("handler");
  const { callMs = 0, recordMs = 0 } = draw("work");
  return { kind, callMs, recordMs: Math.min(recordMs, (kind === "blocking" ? 250 : 1000) / mostRecords) };
}

function drawDeserializer(draw: Draw, maxPollRecords: number) {
  const { kind, ms } = draw("deserializer");
  return { kind, ms: kind === "blocking" ? Math.min(ms, 100 / maxPollRecords) : ms };
}

/** One batch every `everyMs`, to each of the last so many partitions in turn. It takes 40% of the handlers' time at most. */
function drawTrickle(draw: Draw, shape: string, all: number, { hotPartitions, valueBytes }, application) {
  const partitions = Math.max(1, Math.min(all - hotPartitions, draw("tricklePartitions")));
  const perSecond = Math.min(
    shape === "trickle" ? draw("recordsPerSecond") : 5,
    400 / costsOf(application, partitions).recordMs,
    MAX_BYTES / valueBytes / (LOAD_MS / 1000),
  );
  const batchRecords = Math.ceil((perSecond * LOAD_MS) / 1000 / MAX_WRITES);
  return { partitions, batchRecords, everyMs: Math.ceil((1000 * batchRecords) / perSecond) };
}

/** The time that a record, and a partition's turn, take from the others, when so many partitions have records. */
export function costsOf({ style, concurrency = Infinity, handler, deserializer }, partitions: number) {
  const lanes = handler.kind === "blocking" ? 1 : Math.min(concurrency, partitions);
  const inBatches = style === "poll" || style === "runBatches";
  const [blockingMs, waitMs] = deserializer.kind === "async" ? [0, deserializer.ms] : [deserializer.ms, 0];
  return {
    recordMs: (handler.recordMs + (inBatches ? 0 : handler.callMs)) / lanes + blockingMs,
    turnMs: handler.callMs / lanes + waitMs,
  };
}

import { KafkaError } from "../../common/errors.ts";

/** The stack frames of a stream that reads from an async iterator, in Node, Bun, Deno and workerd. */
const STREAM_FRAMES = [
  // Readable.from, and pipeline with the consumer or a generator over it as its source.
  /internal[:/]streams\/from\b|\bpumpTo(Node|Web)\b/,
  // Any Readable's own read method.
  /\b_read\b.*\n.*streams?[/_]readable\b/,
  // Web streams.
  /\breadableStreamDefaultControllerCallPullIfNeeded\b/,
];

/** A stream further down the stack than one of these only delivers something else to the code that reads. */
const SINK_FRAME = /\bnode:events\b|streams?[/_]writable\b/;

const NO_STREAMS =
  "A stream cannot read from a consumer with auto commit on: it reads ahead, so records would be committed before " +
  'they are handled. Use run, runBatches or for await. Or set "enable.auto.commit" to false, and call ' +
  "commitRecords in the stream's last stage.";

/**
 * A stream asks for more records while earlier ones wait in its buffers, so auto commit would commit records that
 * nobody has handled. It makes the same calls as `for await`: only the stack tells them apart.
 */
export function refuseStreamReader(message = NO_STREAMS): void {
  const error = new KafkaError("ILLEGAL_STATE", message);
  const [callers = ""] = (error.stack ?? "").split(SINK_FRAME);
  if (STREAM_FRAMES.some((frames) => frames.test(callers))) throw error;
}

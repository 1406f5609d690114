import { fstatSync } from "node:fs";
import { KafkaError } from "../../index.ts";
import { Output } from "../output.ts";
import { onNextSignal } from "../signals.ts";
import { printDiagnostic } from "../stderr.ts";
import { RecordOutput } from "./record-output.ts";

/**
 * The timeout for the commit, and again for leaving the group, after a signal. A dead broker must not delay the exit.
 */
const AFTER_SIGNAL_MS = 4000;

interface Console {
  consumer: { close(timeoutMs?: number): Promise<void> };
  /** Whether the group will not get the printed records again. If so, the reader of a pipe must first have taken them. */
  commits: boolean;
  printsSystestEvents: boolean;
  createLoop(
    output: RecordOutput,
    stop: AbortSignal,
  ): { readonly processed: number; read(): Promise<void>; finish(timeoutMs: number | undefined): Promise<void> };
}

/** Runs the loop of `consume` or `share-consume` until it ends or a signal comes. Returns the exit status. */
export async function runConsole({ consumer, commits, printsSystestEvents, createLoop }: Console): Promise<number> {
  let status = 0;
  const stop = new AbortController();
  onNextSignal((signalStatus) => {
    status ||= signalStatus;
    stop.abort();
  });
  const report = (error: unknown) => {
    if (!(error instanceof KafkaError)) throw error;
    printDiagnostic(error.message);
    status = 1;
  };

  const shutdownTimeoutMs = () => (stop.signal.aborted ? AFTER_SIGNAL_MS : undefined);
  const output = new Output(process.stdout);
  const stdout = fstatSync(process.stdout.fd);
  const checksReader = commits && (stdout.isFIFO() || stdout.isSocket());
  const records = new RecordOutput(output, checksReader, stop.signal);
  const loop = createLoop(records, stop.signal);
  try {
    await loop.read().catch(report);
    await loop.finish(shutdownTimeoutMs()).catch(report);
  } finally {
    await consumer.close(shutdownTimeoutMs());
  }
  process.stderr.write(`Processed a total of ${loop.processed} messages\n`);
  if (printsSystestEvents) {
    output.text("shutdown_complete\n");
    await output.flush(stop.signal);
  }
  return status;
}

import { fstatSync } from "node:fs";
import { type ConsumerConfig, KafkaConsumer, KafkaError } from "../../index.ts";
import { captureOf } from "../capture-flag.ts";
import { defineCommand } from "../command.ts";
import { kerberosSettingsFor } from "../kerberos.ts";
import { Output } from "../output.ts";
import { onNextSignal } from "../signals.ts";
import { printDiagnostic, stderrLogger } from "../stderr.ts";
import { chooseFormatter } from "./choose-formatter.ts";
import { ConsumeLoop } from "./consume-loop.ts";
import { CONSUME, type ConsumeFlags } from "./flags.ts";
import { resolveOptions } from "./options.ts";
import { RecordOutput } from "./record-output.ts";

/**
 * The timeout for the commit, and again for leaving the group, after a signal. A dead broker must not delay the exit.
 */
const AFTER_SIGNAL_MS = 4000;

export const consume = defineCommand(CONSUME, run);

async function run(flags: ConsumeFlags): Promise<number> {
  const options = resolveOptions(flags, printDiagnostic);
  const format = chooseFormatter(flags, printDiagnostic);
  // The constructor validates the config at run time, so the cast is safe.
  const consumer = new KafkaConsumer({
    ...options.settings,
    ...kerberosSettingsFor(options.settings),
    logger: stderrLogger,
    capture: captureOf(flags),
  } as ConsumerConfig<"bytes", "bytes">);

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
  const checksReader = options.commits && (stdout.isFIFO() || stdout.isSocket());
  const records = new RecordOutput(output, checksReader, stop.signal);
  const loop = new ConsumeLoop(consumer, options, format, records, stop.signal);
  try {
    await loop.read().catch(report);
    await loop.finish(shutdownTimeoutMs()).catch(report);
  } finally {
    await consumer.close(shutdownTimeoutMs());
  }
  process.stderr.write(`Processed a total of ${loop.processed} messages\n`);
  if (flags["enable-systest-events"]) {
    output.text("shutdown_complete\n");
    await output.flush(stop.signal);
  }
  return status;
}

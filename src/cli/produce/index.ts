import { fstatSync } from "node:fs";
import { KafkaError, KafkaProducer, type ProducerConfig } from "../../index.ts";
import { defineCommand } from "../command.ts";
import { usageError } from "../flags.ts";
import { withProgress } from "../progress.ts";
import { onNextSignal } from "../signals.ts";
import { printDiagnostic } from "../stderr.ts";
import { FLAGS, FOOTER, type ProduceFlags } from "./flags.ts";
import { resolveOptions } from "./options.ts";
import { ProduceLoop } from "./produce-loop.ts";

/** If the command is still running this long after a signal, it prints why. */
const QUIET_MS = 1000;

export const produce = defineCommand(
  { usage: "produce --bootstrap-server <host:port> --topic <name> [flags] < lines", flags: FLAGS, footer: FOOTER },
  run,
);

async function run(flags: ProduceFlags): Promise<number> {
  const options = resolveOptions(flags, printDiagnostic);
  // Node would read a directory as empty input.
  const input = fstatSync(0);
  if (input.isDirectory()) throw usageError("The input is a directory; give a file after the <.");
  // The constructor validates the config at run time, so the cast is safe.
  const producer = new KafkaProducer(options.config as ProducerConfig);
  const loop = new ProduceLoop(producer, options);

  let signalStatus = 0;
  onNextSignal((status) => {
    signalStatus = status;
    loop.stop();
    const explain = () => printDiagnostic(`Still delivering ${loop.unsettled} records. A second Ctrl-C gives up.`);
    setTimeout(explain, QUIET_MS).unref();
    // `close(0)` fails the unsent records, so their line numbers are reported.
    onNextSignal(() => void producer.close(0));
  });

  const isTerminal = process.stdin.isTTY && process.stdout.isTTY;
  const prompt = isTerminal ? () => void process.stdout.write(">") : () => {};
  let isComplete = false;
  let lastError: KafkaError | undefined;
  const copy = () => loop.write(process.stdin, prompt).finally(() => loop.flush());
  const progress = () => {
    const records = loop.sent - loop.unsettled;
    const fractionRead = input.isFile() ? process.stdin.bytesRead / input.size : 0;
    return { records, fraction: (fractionRead * records) / loop.sent };
  };
  try {
    isComplete = await (process.stdin.isTTY ? copy() : withProgress(copy, progress));
  } catch (error) {
    if (!(error instanceof KafkaError)) throw error;
    lastError = error;
  } finally {
    await producer.close();
  }

  const { lines, sent, failures } = loop;
  if (lastError) printDiagnostic(lastError.message);
  const hasFailed = lastError !== undefined || failures.count > 0;
  // At a terminal, Ctrl-C is the usual way to leave.
  if (hasFailed || (!isComplete && !isTerminal)) {
    const rest = isComplete ? "" : ` Nothing from line ${lines + 1} on was sent.`;
    if (sent > 0) printDiagnostic(`Records delivered: ${sent - failures.count}; failed: ${failures.count}.${rest}`);
    else printDiagnostic("Nothing was sent.");
  }
  return hasFailed ? 1 : signalStatus;
}

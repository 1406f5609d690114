import { type ConsumerConfig, KafkaConsumer } from "../../index.ts";
import { captureOf } from "../capture-flag.ts";
import { defineCommand } from "../command.ts";
import { kerberosSettingsFor } from "../kerberos.ts";
import { printDiagnostic, stderrLogger } from "../stderr.ts";
import { chooseFormatter } from "./choose-formatter.ts";
import { ConsumeLoop } from "./consume-loop.ts";
import { CONSUME, type ConsumeFlags } from "./flags.ts";
import { resolveOptions } from "./options.ts";
import { runConsole } from "./run-console.ts";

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

  return runConsole({
    consumer,
    commits: options.commits,
    printsSystestEvents: flags["enable-systest-events"] ?? false,
    createLoop: (output, stop) => new ConsumeLoop(consumer, options, format, output, stop),
  });
}

import { KafkaError } from "../index.ts";
import { run } from "./commands.ts";
import { printDiagnostic } from "./stderr.ts";

// With `2>&1 | head`, stderr closes too. That must not crash the command before it commits its offsets.
process.stderr.on("error", () => {});

try {
  process.exitCode = await run(process.argv.slice(2));
} catch (error) {
  if (!(error instanceof KafkaError)) throw error;
  printDiagnostic(error.message);
  process.exitCode = 1;
}
// An abandoned write would keep the process alive for as long as the reader of standard output is stalled.
if (process.stdout.writableLength > 0) process.exit();

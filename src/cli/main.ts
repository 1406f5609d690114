import { KafkaError } from "../index.ts";
import { run } from "./commands.ts";
import { withOrigin } from "./origins.ts";
import { printDiagnostic } from "./stderr.ts";

// With `2>&1 | head`, stderr closes too, and offsets have yet to be committed.
process.stderr.on("error", () => {});

try {
  process.exitCode = await run(process.argv.slice(2));
} catch (error) {
  if (!(error instanceof KafkaError)) throw error;
  printDiagnostic(error.code === "INVALID_CONFIG" ? withOrigin(error.message) : error.message);
  process.exitCode = 1;
}
// A write that was given up would keep the process alive for as long as its reader stalls.
if (process.stdout.writableLength > 0) process.exit();

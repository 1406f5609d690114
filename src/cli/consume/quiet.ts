import { KafkaError } from "../../index.ts";
import { outcomeOf } from "../outcomes.ts";
import { printDiagnostic } from "../stderr.ts";

/** How long a healthy cluster may take to answer, if `--timeout-ms` was too short for that. */
const CONNECT_MS = 4000;

interface Client {
  connect(options: { timeoutMs: number; signal: AbortSignal }): Promise<void>;
}

/** Ends a read at `--timeout-ms`. Throws if no broker answers, so that a script does not take that for an empty topic. */
export async function endQuietRead(client: Client, timeoutMs: number, signal: AbortSignal): Promise<void> {
  const message = `No record came for ${timeoutMs} ms (--timeout-ms).`;
  const error = await outcomeOf(client.connect({ timeoutMs: CONNECT_MS, signal }));
  if (error && !signal.aborted) throw new KafkaError(error.code, `${message} ${error.message}`);
  printDiagnostic(message);
}

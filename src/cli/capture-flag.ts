import { KafkaError } from "../common/errors.ts";
import type { Capture, Transport } from "../common/transport.ts";
import { createCapture } from "../debug/capture.ts";
import { usageError } from "./flags.ts";
import { printDiagnostic } from "./stderr.ts";

/**
 * The capture that `--capture` asks for. Its file is created at the first connection, so a command that is refused
 * touches no file. Each frame is written synchronously, so the file does not need to be closed.
 */
export function captureOf({ capture: path, redact }: { capture?: string; redact?: true }): Capture | undefined {
  if (redact && path === undefined) throw usageError("--redact needs --capture <file>.");
  if (path === undefined) return undefined;
  let capture: Capture | undefined;
  const close = () => capture?.close();
  const tap: Capture["tap"] = (transport, warn) => {
    let tapped: Transport | undefined;
    return {
      connect(address, listener) {
        capture ??= createOrExit(path, redact);
        tapped ??= capture.tap(transport, warn);
        return tapped.connect(address, listener);
      },
    };
  };
  return { tap, close, [Symbol.dispose]: close };
}

/** A client would take an error for a failed connection, and retry. Nothing has been sent yet, so it is safe to exit. */
function createOrExit(path: string, redact: true | undefined): Capture {
  try {
    return createCapture(path, { redact });
  } catch (error) {
    if (!(error instanceof KafkaError)) throw error;
    printDiagnostic(error.message);
    process.exit(1);
  }
}

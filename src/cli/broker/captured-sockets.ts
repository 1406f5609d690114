import type { AcceptedSocket } from "../../common/listening.ts";
import type { Address } from "../../common/transport.ts";
import { CaptureFile } from "../../debug/capture.ts";
import { printDiagnostic } from "../stderr.ts";

/** Records a server's connections in a capture file. */
export class CapturedSockets {
  readonly #file: CaptureFile;

  constructor(path: string, redact: boolean | undefined) {
    this.#file = new CaptureFile(path, { redact });
    this.#file.warnThrough(printDiagnostic);
  }

  tap(socket: AcceptedSocket, broker: Address): AcceptedSocket {
    const recording = this.#file.record(broker);
    let isOpen = true;
    async function* chunks() {
      for await (const chunk of socket.chunks) {
        recording.push("request", chunk);
        yield chunk;
      }
      recording.disconnect("request");
    }
    return {
      ...socket,
      chunks: chunks(),
      write(bytes) {
        recording.push("response", bytes);
        return socket.write(bytes);
      },
      close() {
        if (!isOpen) return;
        isOpen = false;
        recording.disconnect("response");
        recording.close();
        socket.close();
      },
    };
  }

  close(): void {
    this.#file.close();
  }
}

import { startReplay } from "../../debug/replay/index.ts";
import { defineCommand } from "../command.ts";
import type { Flag } from "../flags.ts";
import { printDiagnostic } from "../stderr.ts";
import { fileOf, LISTEN_FLAGS, listenOptionsOf, serveUntilSignal } from "./serving.ts";

const FLAGS = {
  ...LISTEN_FLAGS,
  client: {
    value: "id",
    help: "Give the answers that this client got; by default, those of the live client's namesake",
  },
} as const satisfies Record<string, Flag>;

const FOOTER = `A request that differs from the capture is named on standard error, and answered as well as may be.

Example:
  kafka-wire replay billing.pcapng --listen 19092`;

export const replay = defineCommand(
  { usage: "replay <file> --listen <port>", flags: FLAGS, operands: 1, footer: FOOTER },
  async (flags, operands) => {
    const onDifference = (message: string) => printDiagnostic(`A request differs. ${message}`);
    const options = { ...listenOptionsOf(flags), clientId: flags.client, onDifference };
    await serveUntilSignal(await startReplay(fileOf(operands, "replay"), options));
    return 0;
  },
);

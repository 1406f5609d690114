import { writeFileSync } from "node:fs";
import { KafkaError, messageOf } from "../../common/errors.ts";
import { counted, printable } from "../../common/text.ts";
import { openPrivately } from "../../debug/file/open.ts";
import { PcapngWriter } from "../../debug/file/pcapng-writer.ts";
import { readEvents } from "../../debug/read-capture.ts";
import { RedactedCopy } from "../../debug/redacted-copy.ts";
import { defineCommand } from "../command.ts";
import { type Flag, usageError } from "../flags.ts";
import { printDiagnostic } from "../stderr.ts";
import { fileOf, isSameFile } from "./serving.ts";

const FLAGS = {
  output: { value: "file", help: "The pcapng file to write. Required" },
} as const satisfies Record<string, Flag>;

const FOOTER = `Credentials, config values, record keys, values and headers, and whatever cannot be decoded are blanked or left out.
The names of topics, groups, clients, users and brokers remain. The file - is standard input.

Example:
  kafka-wire redact tcpdump.pcap --output shareable.pcapng`;

export const redact = defineCommand(
  { usage: "redact <file> --output <file>", flags: FLAGS, operands: 1, footer: FOOTER },
  async ({ output }, operands) => {
    const path = fileOf(operands, "redact");
    if (output === undefined) throw usageError("--output is required, such as --output shareable.pcapng.");
    const writing = <T>(write: () => T): T => {
      try {
        return write();
      } catch (error) {
        throw new KafkaError("OUTPUT_FAILED", `Cannot write ${output}: ${messageOf(error)}.`);
      }
    };
    const open = () => {
      const { file, notice } = writing(() => {
        if (isSameFile(path, output)) throw new Error("it is the capture itself");
        return openPrivately(output);
      });
      if (notice) printDiagnostic(notice);
      return new PcapngWriter((blocks) => writing(() => writeFileSync(file, blocks)));
    };
    let writer: PcapngWriter | undefined;
    const copy = new RedactedCopy(() => (writer ??= open()));
    for await (const events of readEvents(path, copy)) {
      for (const event of events) if ("notice" in event) printDiagnostic(event.notice);
    }
    if (copy.frames === 0) throw usageError(`${path} holds no Kafka frames.`);
    // Not on standard output, which may be the file itself.
    printDiagnostic(printable(`Wrote ${output}, with ${counted(copy.frames, "frame")}.`));
    return 0;
  },
);

import { printable } from "../../common/text.ts";
import { bufferOf } from "../../debug/text/values.ts";
import type { Formatter } from "./formatter.ts";

/** Escapes every control character but tabs and line ends, so that a record cannot give commands to a terminal. */
export function forTerminal(format: Formatter): Formatter {
  return (record, sink, partitionCount) => {
    const text = (piece: string) =>
      sink.text(piece.replace(/\t|\r?\n|([^\t\r\n]+|\r)/g, (all, other) => (other ? printable(other) : all)));
    format(record, { text, bytes: (bytes) => text(bufferOf(bytes).toString()) }, partitionCount);
  };
}

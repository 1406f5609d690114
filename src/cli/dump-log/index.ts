import { basename } from "node:path";
import { printable } from "../../common/text.ts";
import { KafkaError } from "../../index.ts";
import { defineCommand } from "../command.ts";
import { atMostOne } from "../flag-rules.ts";
import { parseInt32, usageError } from "../flags.ts";
import { jsonLine, print } from "../print.ts";
import { Report } from "../report.ts";
import { printDiagnostic } from "../stderr.ts";
import { COORDINATOR_DECODERS, classDecoder } from "./decoders.ts";
import { type Dump, type Row, textRow } from "./dump.ts";
import { FileWindow } from "./file-window.ts";
import { DUMP_LOG, type Flags } from "./flags.ts";
import { dumpIndex, type IndexMode, OFFSET_INDEX, TIME_INDEX } from "./indexes.ts";
import { dumpProducerSnapshot, dumpTransactionIndex } from "./producer-files.ts";
import { dumpSegment, type SegmentOptions } from "./segment.ts";

/** For each file, of failures and of warnings. A compacted segment has a gap after most of its records. */
const MAX_MESSAGES = 10;

type Dumper = (dump: Dump) => Iterable<Row>;

export const dumpLog = defineCommand(DUMP_LOG, async (flags, operands) => {
  const paths = [...(flags.files?.split(",") ?? []), ...operands].filter((path) => path !== "");
  if (paths.length === 0) throw usageError("Say what to dump, with --files.");
  const [dumpers, report] = [dumpersOf(flags), new Report(flags.json ?? false)];
  // A pipe gets keys and values unchanged, as from Kafka's tool.
  const shown = process.stdout.isTTY ? printable : String;
  function* lines(): Generator<string> {
    for (const file of paths) {
      for (const { text, json } of rowsOf(file, dumpers, report)) {
        if (!flags.json) yield `${shown(text())}\n`;
        else if (json) yield `${jsonLine({ file, ...json() })}\n`;
      }
    }
  }
  await print(lines());
  return report.status;
});

/** By the suffix of a file's name. */
function dumpersOf(flags: Flags): Map<string, Dumper> {
  const segment = segmentOptionsOf(flags);
  const mode: IndexMode = flags["index-sanity-check"] ? "sanity" : flags["verify-index-only"] ? "verify" : "print";
  return new Map(
    Object.entries<Dumper>({
      *log(dump) {
        if (dump.baseOffset !== undefined) yield textRow(`Log starting offset: ${dump.baseOffset}`);
        yield* dumpSegment(dump, segment);
      },
      *checkpoint(dump) {
        const [, offset, epoch] = /^(\d+)-(\d+)\./.exec(basename(dump.path)) ?? [];
        yield textRow(
          offset ? `Snapshot end offset: ${BigInt(offset)}, epoch: ${Number(epoch)}` : "KRaft bootstrap snapshot",
        );
        yield* dumpSegment(dump, segment);
      },
      index: (dump) => dumpIndex(dump, OFFSET_INDEX, mode),
      timeindex: (dump) => dumpIndex(dump, TIME_INDEX, mode),
      txnindex: dumpTransactionIndex,
      snapshot: dumpProducerSnapshot,
    }),
  );
}

function segmentOptionsOf(flags: Flags): SegmentOptions {
  const names = Object.keys(COORDINATOR_DECODERS) as (keyof typeof COORDINATOR_DECODERS)[];
  const classFlags = ["key-decoder-class", "value-decoder-class"] as const;
  for (const flag of classFlags) atMostOne(flags, [...names, flag]);
  const name = atMostOne(flags, names);
  const [keyClass, valueClass] = classFlags.map((flag) => flags[flag]);
  const printsData = flags["print-data-log"] || keyClass !== undefined || valueClass !== undefined;
  const decoder = name ? COORDINATOR_DECODERS[name] : printsData ? classDecoder(keyClass, valueClass) : undefined;
  return {
    isDeep: decoder !== undefined || "deep-iteration" in flags,
    decoder,
    skipsMetadata: flags["skip-record-metadata"] ?? false,
    maxBytes: flags["max-bytes"] === undefined ? Infinity : parseInt32("--max-bytes", flags["max-bytes"], 0),
  };
}

/** A file that fails is reported, and does not hide the others. */
function* rowsOf(path: string, dumpers: Map<string, Dumper>, report: Report): Generator<Row> {
  yield textRow(`Dumping ${path}`);
  const [failures, warnings] = [limited(path, (message) => report.fail(message)), limited(path, printDiagnostic)];
  // A broker adds a second suffix while it deletes or replaces a segment.
  const dumper = dumpers.get(/\.(\w+?)(?:\.(?:deleted|cleaned|swap))?$/.exec(path)?.[1] ?? "");
  let file: FileWindow | undefined;
  try {
    file = new FileWindow(path);
    const digits = /^\d+(?=\.)/.exec(basename(path))?.[0];
    const baseOffset = digits === undefined ? undefined : BigInt(digits);
    if (dumper) yield* dumper({ path, file, baseOffset, fail: failures.add, warn: warnings.add });
    else printDiagnostic(`Ignoring unknown file ${path}`);
  } catch (error) {
    if (!(error instanceof KafkaError)) throw error;
    if (error.code === "INVALID_ARGUMENT") report.fail(error.message);
    else failures.add(error.message);
  } finally {
    file?.close();
    for (const messages of [warnings, failures]) messages.end();
  }
}

function limited(path: string, say: (message: string) => void) {
  let count = 0;
  return {
    add(message: string) {
      if (++count <= MAX_MESSAGES) say(`${path}: ${message}`);
    },
    end() {
      if (count > MAX_MESSAGES) say(`${path}: And ${count - MAX_MESSAGES} more.`);
    },
  };
}

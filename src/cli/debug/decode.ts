import { counted, printable } from "../../common/text.ts";
import { type Event, streamEvents } from "../../debug/read-capture.ts";
import { apiOf, headlineOf } from "../../debug/text/headline.ts";
import { hexOf, treeOf } from "../../debug/text/tree.ts";
import { type Frame, framesOf } from "../../debug/wire/frame.ts";
import { lacksCodec, type Summary, summarize } from "../../debug/wire/summary.ts";
import { TopicNames } from "../../debug/wire/topic-names.ts";
import { defineCommand } from "../command.ts";
import { atMostOne } from "../flag-rules.ts";
import { type Flag, type FlagValues, usageError } from "../flags.ts";
import { print } from "../print.ts";
import { printDiagnostic } from "../stderr.ts";
import { FILTER_FLAGS, filterOf } from "./filter.ts";
import { frameFromHex, isHex, readHex } from "./hex-frame.ts";
import { jsonOf } from "./json.ts";
import { fileOf } from "./serving.ts";

const FLAGS = {
  ...FILTER_FLAGS,
  brief: { help: "Print one line for each exchange" },
  hex: { help: "Print each field beside its bytes" },
  json: { help: "Print each frame as one line of JSON" },
  frame: { value: "hex", help: "Decode this one frame, and no file; - reads it from standard input" },
  response: { value: "api:version", help: "That frame is a response, to this" },
} as const satisfies Record<string, Flag>;

type Flags = FlagValues<typeof FLAGS>;

const FOOTER = `The file is pcap or pcapng, from "kafka-wire capture", --capture, tcpdump or Wireshark; - is standard input.

Examples:
  kafka-wire decode billing.pcapng --errors --brief
  kafka-wire decode billing.pcapng --api JoinGroup,SyncGroup --group billing
  kafka-wire decode --hex --frame 0000000a0012000000000001ffff
  kafka-wire decode --frame 0000000a00000007000000000000 --response Heartbeat:3`;

export const decode = defineCommand(
  { usage: "decode <file> [flags]", flags: FLAGS, operands: 1, footer: FOOTER },
  async (flags, operands) => {
    atMostOne(flags, ["brief", "hex", "json"]);
    if (flags.frame !== undefined && operands.length > 0) throw usageError("Give a file or --frame, not both.");
    const hex = flags.frame ?? operands.find(isHex);
    if (hex !== undefined && filterOf(flags))
      throw usageError("Filters choose among a file's exchanges, and this is one frame.");
    if (hex !== undefined) return decodeFrame(hex === "-" ? await readHex(process.stdin) : hex, flags);
    if (flags.response !== undefined) throw usageError("--response goes with --frame <hex>.");
    return decodeFile(fileOf(operands, "decode"), flags);
  },
);

async function decodeFrame(hex: string, flags: Flags): Promise<number> {
  const frame = frameFromHex(hex, flags.response);
  const from = frame.clientId === null ? "" : ` from ${frame.clientId}`;
  if (!flags.json) await print([`${printable(apiOf(frame) + from)}\n`]);
  await print(detailsOf(frame, flags, new TopicNames()));
  if (frame.error && flags.response === undefined)
    printDiagnostic("If this is a response, say so: --response Fetch:17.");
  return frame.error ? 1 : 0;
}

async function decodeFile(path: string, flags: Flags): Promise<number> {
  const filter = filterOf(flags);
  const names = new TopicNames();
  let [seen, shown, undecoded] = [0, 0, 0];

  function* piecesOf(events: Event[]): Generator<string> {
    for (const event of events) {
      if ("frame" in event) {
        names.learn(event.frame);
        if (lacksCodec(event.frame)) undecoded++;
        // A filter needs both the request and the response. With no filter, print frames at once to keep their order in
        // time.
        if (flags.json && !filter) yield* jsonOf(event.frame);
      }
      if (!("exchange" in event)) continue;
      const { exchange } = event;
      let summary: Summary | undefined;
      const summaryOf = () => (summary ??= summarize(exchange, names));
      seen++;
      if (filter && !filter(exchange, summaryOf)) continue;
      shown++;
      if (flags.json && !filter) continue;
      if (!flags.json) yield `${headlineOf(exchange, summaryOf())}\n`;
      for (const frame of framesOf(exchange)) yield* detailsOf(frame, flags, names);
    }
  }

  for await (const events of streamEvents(path)) {
    if (!(await print(piecesOf(events)))) return 0;
    for (const event of events) if ("notice" in event) printDiagnostic(event.notice);
  }
  if (undecoded > 0)
    printDiagnostic(
      `${counted(undecoded, "frame")} could not be understood: there is no codec for the API or version.`,
    );
  if (shown === 0)
    printDiagnostic(seen ? `None of the ${seen} exchanges passes the filters.` : `${path} holds no Kafka frames.`);
  return 0;
}

function detailsOf(frame: Frame, { json, hex, brief }: Flags, names: TopicNames): Iterable<string> {
  if (json) return jsonOf(frame);
  return brief ? [] : (hex ? hexOf : treeOf)(frame, names);
}

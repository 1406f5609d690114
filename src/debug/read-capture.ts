import { createReadStream } from "node:fs";
import { hasCode, KafkaError, messageOf } from "../common/errors.ts";
import { checkFields } from "../common/fields.ts";
import { counted } from "../common/text.ts";
import { PacketReader } from "./file/packet-reader.ts";
import { isKnownLink, segmentOf } from "./file/segment.ts";
import { TcpConnections } from "./file/tcp-connections.ts";
import type { ConversationListener } from "./wire/conversation.ts";
import { type Exchange, type Frame, framesOf } from "./wire/frame.ts";
import { type Losses, StreamDecoder } from "./wire/stream-decoder.ts";

/** @internal A frame is emitted when it is seen, and an exchange when it ends. Notices of undecoded data come last. */
export type Event =
  | { frame: Frame }
  | { exchange: Exchange }
  | { gap: { connection: number } }
  | { disconnect: { connection: number; time: number } }
  | { notice: string };

export interface ReadCaptureOptions {
  /** Called at the end with each kind of data that could not be decoded: TLS, other protocols, lost packets. */
  onNotice?: (message: string) => void;
}

/** @internal */
export const CUT_OFF = "The file is cut off in the middle of a packet.";
const READ_BYTES = 256 * 1024;

/** The Kafka frames of a pcap or pcapng file, in capture order. The file is read as the frames are consumed. */
export async function* readCapture(
  path: string,
  options: ReadCaptureOptions = {},
): AsyncGenerator<Frame, void, undefined> {
  checkFields(options, ["onNotice"], "The options object");
  for await (const events of readEvents(path)) {
    for (const event of events) {
      if ("frame" in event) yield event.frame;
      else if ("notice" in event) options.onNotice?.(event.notice);
    }
  }
}

/**
 * @internal The path "-" is standard input. A damaged file yields all events before the damage, and then throws. With
 * a `listener`, that gets the other events, and only the notices are yielded.
 */
export async function* readEvents(
  path: string,
  listener?: ConversationListener,
): AsyncGenerator<Event[], void, undefined> {
  const events: Event[] = [];
  listener ??= {
    onFrame: (frame: Frame) => events.push({ frame }),
    onExchange: (exchange: Exchange) => events.push({ exchange }),
    onGap: (connection) => events.push({ gap: { connection } }),
    onClose(connection, time) {
      if (time !== undefined) events.push({ disconnect: { connection, time } });
    },
  };
  const losses: Losses = { tlsConnections: 0, otherConnections: 0, missingBytes: 0, skippedBytes: 0 };
  const unknownLinks = new Set<number>();
  let count = 0;
  const connections = new TcpConnections((first) => new StreamDecoder(++count, first, listener, losses));
  const packets = new PacketReader((packet) => {
    const segment = segmentOf(packet);
    if (segment) connections.push(segment);
    else if (!isKnownLink(packet.linkType)) unknownLinks.add(packet.linkType);
  });

  let cutOffBytes = 0;
  let failure: KafkaError | undefined;
  try {
    for await (const chunk of path === "-" ? process.stdin : createReadStream(path, { highWaterMark: READ_BYTES })) {
      packets.push(chunk);
      if (events.length > 0) yield events.splice(0);
    }
    cutOffBytes = packets.end();
  } catch (error) {
    const isMalformed = hasCode(error, "MALFORMED_CAPTURE");
    if (!isMalformed && !("syscall" in Object(error))) throw error;
    const code = isMalformed ? "MALFORMED_CAPTURE" : "INVALID_ARGUMENT";
    failure = new KafkaError(code, `Cannot read ${path}: ${messageOf(error)}.`);
  }
  connections.end();
  yield [...events, ...noticesOf(losses, unknownLinks, cutOffBytes).map((notice) => ({ notice }))];
  if (failure) throw failure;
}

/** @internal Like `readEvents`, but frees large frames. The caller must not use a frame's bytes after its exchange. */
export async function* streamEvents(path: string): AsyncGenerator<Event[], void, undefined> {
  for await (const events of readEvents(path)) {
    yield events;
    for (const { bytes } of events.flatMap((event) => ("exchange" in event ? framesOf(event.exchange) : []))) {
      // A large frame is in V8's old generation by now, so only a full garbage collection would free it. Transferring
      // its memory to a new object lets the next minor collection free it.
      if (bytes.length > READ_BYTES) structuredClone(bytes.buffer, { transfer: [bytes.buffer as ArrayBuffer] });
    }
  }
}

function noticesOf(losses: Losses, unknownLinks: Set<number>, cutOffBytes: number): string[] {
  const { tlsConnections, otherConnections, missingBytes, skippedBytes } = losses;
  return [
    cutOffBytes && CUT_OFF,
    unknownLinks.size &&
      `Packets of link type ${[...unknownLinks].join(", ")} were passed over. Ethernet, loopback, Linux cooked and raw IP can be read.`,
    tlsConnections && `${counted(tlsConnections, "connection")} used TLS. "kafka-wire capture" can record above it.`,
    otherConnections && `${counted(otherConnections, "connection")} held no Kafka request, or only an encrypted one.`,
    missingBytes &&
      `The capture lacks ${counted(missingBytes, "byte")}: packets were dropped, or cut short as by tcpdump -s.`,
    skippedBytes &&
      `${counted(skippedBytes, "byte")} belonged to no whole frame, or to an answer whose request was not captured.`,
  ].filter((notice) => typeof notice === "string");
}

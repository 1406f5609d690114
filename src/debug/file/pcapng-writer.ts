import type { Layout } from "buffer-layout";
import { type Address, formatAddress, parseAddress } from "../../common/transport.ts";
import { VERSION } from "../../common/version.ts";
import type { Direction } from "../wire/frame.ts";
import {
  ACK,
  BLOCKS,
  BYTE_ORDER_MAGIC,
  FIN,
  ipv4,
  LITTLE_ENDIAN,
  OPTIONS,
  PSH,
  padded,
  RAW_IP,
  SYN,
  TCP_PROTOCOL,
  tcp,
} from "./layouts.ts";

/** Wireshark decodes this port as Kafka by default. */
export const KAFKA_PORT = 9092;
/** 198.18.0.0/15 is reserved for tests (RFC 2544), so these addresses cannot be mistaken for real hosts. */
const [CLIENTS, BROKERS] = [0xc6120001, 0xc6130001];
const [FIRST_CLIENT_PORT, CLIENT_PORTS] = [50_001, 10_000];
const MAX_PAYLOAD_BYTES = 0xffff - ipv4.span - tcp.span;
/** Sets a TCP window scale of 14. Without it, Wireshark marks a large response as filling the window. */
const SYN_OPTIONS = Uint8Array.of(1, 3, 3, 14);
/** The comment on a connection's first packet. The number is the version of the format. */
const BROKER_COMMENT = "kafka-wire/1 broker=";
const NOTHING = new Uint8Array(0);

/** The broker's real address, from the packet comment in a capture that kafka-wire wrote. */
export function brokerIn(comment: string | undefined): Address | undefined {
  return comment?.startsWith(BROKER_COMMENT) ? parseAddress(comment.slice(BROKER_COMMENT.length)) : undefined;
}

export interface ConnectionWriter {
  write(direction: Direction, bytes: Uint8Array, time: number): void;
  /** Leaves a gap in the stream, as lost packets do. */
  skip(direction: Direction, length: number): void;
  disconnect(by: Direction, time: number): void;
}

/** Writes Kafka frames as synthetic TCP packets. `output` is always called with whole pcapng blocks. */
export class PcapngWriter {
  readonly #output: (blocks: Uint8Array) => void;
  readonly #brokers = new Map<string, number>();
  #connections = 0;

  constructor(output: (blocks: Uint8Array) => void) {
    this.#output = output;
    const section = { byteOrder: BYTE_ORDER_MAGIC, major: 1, length: Buffer.alloc(8, 0xff) };
    const application = option(OPTIONS.application, `kafka-wire ${VERSION}`);
    output(
      Buffer.concat([
        ...block(BLOCKS.section, [encode(LITTLE_ENDIAN.section, section)], application),
        ...block(BLOCKS.interface, [encode(LITTLE_ENDIAN.interface, { linkType: RAW_IP })]),
      ]),
    );
  }

  open(address: Address, time: number): ConnectionWriter {
    const name = formatAddress(address);
    const host = this.#brokers.get(name) ?? BROKERS + this.#brokers.size;
    this.#brokers.set(name, host);
    const index = this.#connections++;
    const ends = {
      request: {
        host: CLIENTS + Math.floor(index / CLIENT_PORTS),
        port: FIRST_CLIENT_PORT + (index % CLIENT_PORTS),
        sent: 0,
      },
      response: { host, port: KAFKA_PORT, sent: 0 },
    };
    const segment = (direction: Direction, flags: number, at: number, payload: Uint8Array = NOTHING) => {
      const [from, to] = [ends[direction], ends[reverse(direction)]];
      const parts = packet(from, to, flags, at, payload, flags === SYN ? BROKER_COMMENT + name : undefined);
      from.sent = (from.sent + payload.length + (flags & (SYN | FIN) ? 1 : 0)) >>> 0;
      return parts;
    };
    const send = (...packets: Uint8Array[][]) => this.#output(Buffer.concat(packets.flat()));
    send(segment("request", SYN, time), segment("response", SYN | ACK, time), segment("request", ACK, time));
    return {
      write(direction, bytes, at) {
        const starts = Array.from(
          { length: Math.ceil(bytes.length / MAX_PAYLOAD_BYTES) },
          (_, n) => n * MAX_PAYLOAD_BYTES,
        );
        send(
          ...starts.map((start) => segment(direction, PSH | ACK, at, bytes.subarray(start, start + MAX_PAYLOAD_BYTES))),
        );
      },
      skip(direction, length) {
        ends[direction].sent = (ends[direction].sent + length) >>> 0;
      },
      disconnect: (by, at) => send(segment(by, FIN | ACK, at)),
    };
  }
}

interface End {
  readonly host: number;
  readonly port: number;
  readonly sent: number;
}

function packet(from: End, to: End, flags: number, time: number, payload: Uint8Array, comment?: string): Uint8Array[] {
  const options = flags & SYN ? SYN_OPTIONS : NOTHING;
  const length = ipv4.span + tcp.span + options.length + payload.length;
  const micros = Math.round(time * 1000);
  const parts = [
    encode(LITTLE_ENDIAN.packet, {
      timeHigh: Math.floor(micros / 2 ** 32),
      timeLow: micros % 2 ** 32,
      captured: length,
      original: length,
    }),
    encode(ipv4, { versionAndWords: 0x45, length, hops: 64, protocol: TCP_PROTOCOL, from: from.host, to: to.host }),
    encode(tcp, {
      fromPort: from.port,
      toPort: to.port,
      sequence: from.sent,
      acknowledged: to.sent,
      words: ((tcp.span + options.length) / 4) << 4,
      flags,
      window: 0xffff,
    }),
    options,
    payload,
  ];
  return block(BLOCKS.packet, parts, comment === undefined ? NOTHING : option(OPTIONS.comment, comment));
}

function block(type: number, parts: Uint8Array[], options: Uint8Array = NOTHING): Uint8Array[] {
  const { block: start, blockEnd } = LITTLE_ENDIAN;
  const size = parts.reduce((sum, part) => sum + part.length, 0);
  const length = start.span + padded(size) + options.length + blockEnd.span;
  const padding = new Uint8Array(padded(size) - size);
  return [encode(start, { type, length }), ...parts, padding, options, encode(blockEnd, { length })];
}

/** Encodes one option, followed by the empty option that ends an option list. */
function option(code: number, text: string): Buffer {
  const { span } = LITTLE_ENDIAN.option;
  const length = Buffer.byteLength(text);
  const bytes = Buffer.alloc(span + padded(length) + span);
  LITTLE_ENDIAN.option.encode({ code, length }, bytes);
  bytes.write(text, span);
  return bytes;
}

function encode<T>(layout: Layout<T>, values: Partial<T>): Buffer {
  const bytes = Buffer.alloc(layout.span);
  layout.encode(values, bytes);
  return bytes;
}

function reverse(direction: Direction): Direction {
  return direction === "request" ? "response" : "request";
}

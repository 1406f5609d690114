import { KafkaError } from "../../common/errors.ts";
import { BIG_ENDIAN, BLOCKS, BYTE_ORDER_MAGIC, type FileLayouts, LITTLE_ENDIAN, OPTIONS, padded } from "./layouts.ts";

export interface Packet {
  /** Milliseconds since 1970. */
  readonly time: number;
  readonly linkType: number;
  readonly bytes: Buffer;
  readonly comment?: string;
}

interface Interface {
  readonly linkType: number;
  readonly ticksPerMs: number;
}

/** Far above 256 KiB, which is the most that tcpdump captures of one packet. */
const MAX_BLOCK_BYTES = 16 * 1024 * 1024;
const PCAP_TICKS_PER_MS = new Map([
  [0xa1b2c3d4, 1e3],
  [0xa1b23c4d, 1e6],
]);
/** The smallest size of a pcapng block. It is also enough to tell pcap from pcapng. */
const MIN_BYTES = 12;

/** Splits a pcap or pcapng file into packets, as its bytes arrive. */
export class PacketReader {
  readonly #onPacket: (packet: Packet) => void;
  #rest: Buffer = Buffer.alloc(0);
  #position = 0;
  #layouts: FileLayouts = LITTLE_ENDIAN;
  #interfaces: Interface[] = [];
  #time = 0;
  /** Reads the next header, block or packet in `bytes`. Returns its size, or 0 if it is not complete yet. */
  #read: (bytes: Buffer) => number = (bytes) => this.#fileHeader(bytes);

  constructor(onPacket: (packet: Packet) => void) {
    this.#onPacket = onPacket;
  }

  /** Throws `MALFORMED_CAPTURE` on damage, after delivering the packets before the damage. */
  push(chunk: Buffer): void {
    this.#rest = this.#rest.length > 0 ? Buffer.concat([this.#rest, chunk]) : chunk;
    while (this.#rest.length >= MIN_BYTES) {
      const size = this.#read(this.#rest);
      if (size === 0) return;
      this.#rest = this.#rest.subarray(size);
      this.#position += size;
    }
  }

  /** Returns the number of bytes after the last whole packet. */
  end(): number {
    if (this.#position > 0) return this.#rest.length;
    throw malformed(this.#rest.length === 0 ? "it is empty" : "it is too short to be a pcap or pcapng file");
  }

  #fileHeader(bytes: Buffer): number {
    if (bytes.readUInt32LE() === BLOCKS.section) {
      this.#read = (next) => this.#block(next);
      return this.#block(bytes);
    }
    if (bytes.readUInt16BE() === 0x1f8b) throw malformed("it is compressed; gunzip it first");
    const layouts = PCAP_TICKS_PER_MS.has(bytes.readUInt32LE()) ? LITTLE_ENDIAN : BIG_ENDIAN;
    const ticksPerMs = PCAP_TICKS_PER_MS.get(layouts.block.decode(bytes).type);
    if (!ticksPerMs) throw malformed("it is neither a pcap nor a pcapng file");
    if (bytes.length < layouts.pcapHeader.span) return 0;
    // The upper 16 bits describe frame checksums, not the link type.
    const linkType = layouts.pcapHeader.decode(bytes).linkType & 0xffff;
    this.#layouts = layouts;
    this.#read = (next) => this.#pcapPacket(next, { linkType, ticksPerMs });
    return layouts.pcapHeader.span;
  }

  #pcapPacket(bytes: Buffer, { linkType, ticksPerMs }: Interface): number {
    const { span } = this.#layouts.pcapPacket;
    if (bytes.length < span) return 0;
    const { seconds, fraction, captured } = this.#layouts.pcapPacket.decode(bytes);
    if (captured > MAX_BLOCK_BYTES) this.#fail(`a packet claims ${captured} bytes`);
    if (bytes.length < span + captured) return 0;
    const time = seconds * 1000 + fraction / ticksPerMs;
    this.#onPacket({ time, linkType, bytes: bytes.subarray(span, span + captured) });
    return span + captured;
  }

  #block(bytes: Buffer): number {
    if (bytes.readUInt32LE() === BLOCKS.section) {
      this.#layouts = bytes.readUInt32LE(8) === BYTE_ORDER_MAGIC ? LITTLE_ENDIAN : BIG_ENDIAN;
      this.#interfaces = [];
    }
    const { block, blockEnd } = this.#layouts;
    const { type, length } = block.decode(bytes);
    if (length < MIN_BYTES || length > MAX_BLOCK_BYTES) this.#fail(`a block claims ${length} bytes`);
    if (bytes.length < length) return 0;
    const end = length - blockEnd.span;
    if (blockEnd.decode(bytes, end).length !== length) this.#fail("a block does not end in its own length");
    const body = bytes.subarray(block.span, end);
    if (type === BLOCKS.interface) this.#interface(body);
    else if (type === BLOCKS.packet) this.#packet(body);
    else if (type === BLOCKS.simplePacket) this.#simplePacket(body);
    return length;
  }

  #interface(body: Buffer): void {
    const layout = this.#layouts.interface;
    if (body.length < layout.span) this.#fail("the description of an interface is too short");
    const resolution = this.#option(body, layout.span, OPTIONS.timeResolution)?.[0] ?? 6;
    const ticksPerSecond = resolution & 0x80 ? 2 ** (resolution & 0x7f) : 10 ** resolution;
    this.#interfaces.push({ linkType: layout.decode(body).linkType, ticksPerMs: ticksPerSecond / 1000 });
  }

  #packet(body: Buffer): void {
    const layout = this.#layouts.packet;
    if (body.length < layout.span) this.#fail("the block of a packet is too short");
    const { interface: index, timeHigh, timeLow, captured } = layout.decode(body);
    if (captured > body.length - layout.span) this.#fail("a packet is larger than its block");
    const { linkType, ticksPerMs } = this.#interfaceAt(index);
    this.#time = (timeHigh * 2 ** 32 + timeLow) / ticksPerMs;
    const comment = this.#option(body, layout.span + padded(captured), OPTIONS.comment)?.toString();
    this.#onPacket({ time: this.#time, linkType, bytes: body.subarray(layout.span, layout.span + captured), comment });
  }

  /** A simple packet block has no timestamp, so it gets the time of the previous packet. */
  #simplePacket(body: Buffer): void {
    const layout = this.#layouts.simplePacket;
    if (body.length < layout.span) this.#fail("the block of a packet is too short");
    const bytes = body.subarray(layout.span, layout.span + layout.decode(body).original);
    this.#onPacket({ time: this.#time, linkType: this.#interfaceAt(0).linkType, bytes });
  }

  #interfaceAt(index: number): Interface {
    return this.#interfaces[index] ?? this.#fail(`a packet is from interface ${index}, which is not described`);
  }

  #option(body: Buffer, start: number, wanted: number): Buffer | undefined {
    const { option } = this.#layouts;
    for (let at = start; at + option.span <= body.length; ) {
      const { code, length } = option.decode(body, at);
      at += option.span;
      if (code === wanted) return body.subarray(at, at + length);
      at += padded(length);
    }
    return undefined;
  }

  #fail(reason: string): never {
    throw malformed(`it is damaged at byte ${this.#position}, where ${reason}`);
  }
}

function malformed(reason: string): KafkaError {
  return new KafkaError("MALFORMED_CAPTURE", reason);
}

// Capture files as other tools write them, made without our own layouts.

export interface TestSegment {
  fromClient: boolean;
  sequence: number;
  acknowledged: number;
  flags: number;
  payload: Buffer;
  time: number;
  clientPort?: number;
  /** In ASCII. Only pcapng keeps it. */
  comment?: string;
}

export interface Style {
  container: "pcap" | "pcap-ns" | "pcapng";
  isBigEndian: boolean;
  link: keyof typeof LINKS;
  ip: 4 | 6;
  snapLength?: number;
}

export const PLAIN: Style = { container: "pcap", isBigEndian: false, link: "ethernet", ip: 4 };
export const BROKER_PORT = 29_092;

const bytes = (hex: string) => Buffer.from(hex.replaceAll(" ", ""), "hex");
const zeros = (length: number) => "00".repeat(length);
const number = (value: number, length: number, isBigEndian = true) => {
  const buffer = Buffer.alloc(length);
  buffer[isBigEndian ? "writeUIntBE" : "writeUIntLE"](value, 0, length);
  return buffer;
};

export const LINKS = {
  ethernet: { type: 1, header: (etherType) => zeros(12) + etherType },
  vlan: { type: 1, header: (etherType) => `${zeros(12)} 8100 0005 ${etherType}` },
  loopback: { type: 0, header: (etherType) => (etherType === "0800" ? "02000000" : "1e000000") },
  cooked: { type: 113, header: (etherType) => `0000 0304 0006 ${zeros(8)} ${etherType}` },
  cooked2: { type: 276, header: (etherType) => `${etherType} 0000 00000001 0304 00 06 ${zeros(8)}` },
  raw: { type: 101, header: () => "" },
};

/** A whole connection, from SYN to FIN. `sizes` are those of the segments, used in turn. */
export function connectionOf(frames: { fromClient: boolean; bytes: Buffer }[], sizes = [1460], initial = 1000) {
  const next = { true: initial, false: (initial + 777_777) >>> 0 };
  const segments: TestSegment[] = [];
  const send = (fromClient: boolean, flags: number, payload = Buffer.alloc(0)) => {
    const [sequence, acknowledged] = [next[`${fromClient}`], next[`${!fromClient}`]];
    segments.push({ fromClient, sequence, acknowledged, flags, payload, time: 1.7e12 + segments.length / 8 });
    next[`${fromClient}`] = (sequence + payload.length + (flags & 3 ? 1 : 0)) >>> 0;
  };
  send(true, 0x02);
  send(false, 0x12);
  for (const { fromClient, bytes } of frames) {
    for (let at = 0, size = 0; at < bytes.length; at += size) {
      size = sizes[segments.length % sizes.length];
      send(fromClient, 0x18, bytes.subarray(at, at + size));
    }
  }
  send(true, 0x11);
  send(false, 0x11);
  return segments;
}

export function fileOf(segments: TestSegment[], style: Style = PLAIN): Buffer {
  const word = (value: number, length = 4) => number(value, length, style.isBigEndian);
  const packets = segments.map((segment) => {
    const whole = packetOf(segment, style);
    const kept = whole.subarray(0, style.snapLength);
    return { ...segment, kept, lengths: [word(kept.length), word(whole.length)] };
  });
  const { type } = LINKS[style.link];
  if (style.container !== "pcapng") {
    const [magic, perMs] = style.container === "pcap" ? [0xa1b2c3d4, 1e3] : [0xa1b23c4d, 1e6];
    const records = packets.flatMap(({ time, kept, lengths }) => [
      word(Math.floor(time / 1000)),
      word((time % 1000) * perMs),
      ...lengths,
      kept,
    ]);
    return Buffer.concat([word(magic), word(2, 2), word(4, 2), bytes(zeros(8)), word(0x40000), word(type), ...records]);
  }
  const block = (kind: number, ...parts: Buffer[]) => {
    const body = Buffer.concat(parts);
    const length = word(12 + Math.ceil(body.length / 4) * 4);
    return Buffer.concat([word(kind), length, body, Buffer.alloc(-body.length & 3), length]);
  };
  const nanoseconds = [word(9, 2), word(1, 2), bytes("09000000")];
  return Buffer.concat([
    block(0x0a0d0d0a, word(0x1a2b3c4d), word(1, 2), word(0, 2), bytes("ff".repeat(8))),
    // The packets are from the second interface, and a block of statistics comes before them.
    block(1, word(147, 2), word(0, 2), word(0)),
    block(1, word(type, 2), word(0, 2), word(0), ...nanoseconds),
    block(5, bytes(zeros(12))),
    ...packets.map(({ time, kept, lengths, comment }) => {
      const options = comment
        ? [Buffer.alloc(-kept.length & 3), word(1, 2), word(comment.length, 2), Buffer.from(comment)]
        : [];
      const ticks = BigInt(time * 1000) * 1000n;
      return block(
        6,
        word(1),
        word(Number(ticks >> 32n)),
        word(Number(ticks & 0xffffffffn)),
        ...lengths,
        kept,
        ...options,
      );
    }),
  ]);
}

function packetOf(
  { fromClient, sequence, acknowledged, flags, payload, clientPort = 40_000 }: TestSegment,
  { link, ip }: Style,
) {
  const inOrder = (client, broker) => (fromClient ? [client, broker] : [broker, client]);
  const ports = inOrder(number(clientPort, 2), number(BROKER_PORT, 2));
  const rest = bytes(`80 ${flags.toString(16).padStart(2, "0")} ffff 0000 0000 0101080a ${zeros(8)}`);
  const tcp = Buffer.concat([...ports, number(sequence, 4), number(acknowledged, 4), rest, payload]);
  const header =
    ip === 4
      ? [
          bytes("4600"),
          number(24 + tcp.length, 2),
          bytes("0000 4000 40 06 0000"),
          ...inOrder(bytes("0a000001"), bytes("0a000002")),
          bytes("01010100"),
        ]
      : [
          bytes("60000000"),
          number(8 + tcp.length, 2),
          bytes("00 40"),
          ...inOrder(bytes(`fd${zeros(14)}01`), bytes(`fd${zeros(14)}02`)),
          bytes(`06 00 ${zeros(6)}`),
        ];
  // Ethernet pads short packets, and may keep its checksum.
  const trailer = link === "ethernet" ? bytes("deadbeef") : bytes("");
  return Buffer.concat([bytes(LINKS[link].header(ip === 4 ? "0800" : "86dd")), ...header, tcp, trailer]);
}

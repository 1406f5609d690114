import layout from "buffer-layout";

const { blob, struct, u8, u16be, u32be } = layout;

// Capture files are in the byte order of the machine that wrote them.
function fileLayouts(u16: typeof u16be, u32: typeof u32be) {
  return {
    pcapHeader: struct([u32("magic"), u32("version"), blob(8, "reserved"), u32("snapLength"), u32("linkType")]),
    pcapPacket: struct([u32("seconds"), u32("fraction"), u32("captured"), u32("original")]),
    block: struct([u32("type"), u32("length")]),
    /** Each block repeats its length at its end. */
    blockEnd: struct([u32("length")]),
    section: struct([u32("byteOrder"), u16("major"), u16("minor"), blob(8, "length")]),
    interface: struct([u16("linkType"), u16("reserved"), u32("snapLength")]),
    packet: struct([u32("interface"), u32("timeHigh"), u32("timeLow"), u32("captured"), u32("original")]),
    simplePacket: struct([u32("original")]),
    option: struct([u16("code"), u16("length")]),
  };
}

export const LITTLE_ENDIAN = fileLayouts(layout.u16, layout.u32);
export const BIG_ENDIAN = fileLayouts(u16be, u32be);
export type FileLayouts = typeof BIG_ENDIAN;

export const BLOCKS = { section: 0x0a0d0d0a, interface: 1, simplePacket: 3, packet: 6 };
export const OPTIONS = { comment: 1, application: 4, timeResolution: 9 };
export const BYTE_ORDER_MAGIC = 0x1a2b3c4d;

/** Options and packets in pcapng fill whole 32-bit words. */
export const padded = (length: number) => Math.ceil(length / 4) * 4;

export const ethernet = struct([blob(6, "to"), blob(6, "from"), u16be("etherType")]);
export const vlanTag = struct([u16be("id"), u16be("etherType")]);
export const linuxCooked = struct([blob(14, "sender"), u16be("etherType")]);
export const linuxCooked2 = struct([u16be("etherType"), blob(18, "sender")]);

export const ipv4 = struct([
  u8("versionAndWords"),
  u8("service"),
  u16be("length"),
  u16be("id"),
  u16be("fragment"),
  u8("hops"),
  u8("protocol"),
  u16be("checksum"),
  u32be("from"),
  u32be("to"),
]);
export const ipv6 = struct([
  u32be("flow"),
  u16be("length"),
  u8("protocol"),
  u8("hops"),
  blob(16, "from"),
  blob(16, "to"),
]);
export const ipv6Extension = struct([u8("protocol"), u8("extraWords")]);

export const tcp = struct([
  u16be("fromPort"),
  u16be("toPort"),
  u32be("sequence"),
  u32be("acknowledged"),
  u8("words"),
  u8("flags"),
  u16be("window"),
  u16be("checksum"),
  u16be("urgent"),
]);
export const TCP_PROTOCOL = 6;
export const [FIN, SYN, RST, PSH, ACK] = [1, 2, 4, 8, 16];
export const RAW_IP = 101;

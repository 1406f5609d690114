import { SocketAddress } from "node:net";
import type { Address } from "../../common/transport.ts";
import {
  ACK,
  ethernet,
  ipv4,
  ipv6,
  ipv6Extension,
  linuxCooked,
  linuxCooked2,
  RAW_IP,
  TCP_PROTOCOL,
  tcp,
  vlanTag,
} from "./layouts.ts";
import type { Packet } from "./packet-reader.ts";

export interface Segment {
  readonly time: number;
  /**
   * The IP address in hex, a colon and the port. This is cheap to build as a map key; `addressOf` gives the usual form.
   */
  readonly from: string;
  readonly to: string;
  readonly sequence: number;
  readonly acknowledged: number | undefined;
  readonly flags: number;
  /** The length of the payload as it was sent. The captured payload may be shorter. */
  readonly length: number;
  payload: Uint8Array;
  readonly comment?: string;
}

interface Datagram {
  readonly from: string;
  readonly to: string;
  /** The position of the TCP header. */
  readonly start: number;
  readonly end: number;
}

const IP_ETHER_TYPES = [0x0800, 0x86dd];
const VLAN_ETHER_TYPES = [0x8100, 0x88a8];
/** Hop-by-hop, routing and destination options. */
const IPV6_EXTENSIONS = [0, 43, 60];

/** For each link type, where the IP header begins, if there is one. */
const LINKS = new Map<number, (bytes: Buffer) => number | undefined>([
  // Loopback on BSD, macOS and Windows. The header is a 4-byte address family, whose values differ between systems.
  [0, () => 4],
  [108, () => 4],
  [1, (bytes) => afterEtherType(bytes, ethernet)],
  [113, (bytes) => afterEtherType(bytes, linuxCooked)],
  [276, (bytes) => afterEtherType(bytes, linuxCooked2)],
  ...[RAW_IP, 12, 14, 228, 229].map((type) => [type, () => 0] as const),
]);

export function isKnownLink(linkType: number): boolean {
  return LINKS.has(linkType);
}

/** Undefined for a packet that is not TCP, or is a fragment, or lacks part of its headers. */
export function segmentOf({ time, linkType, bytes, comment }: Packet): Segment | undefined {
  const at = LINKS.get(linkType)?.(bytes);
  if (at === undefined) return undefined;
  const version = (bytes[at] ?? 0) >> 4;
  const datagram = version === 4 ? readIpv4(bytes, at) : version === 6 ? readIpv6(bytes, at) : undefined;
  if (!datagram || datagram.start + tcp.span > bytes.length) return undefined;
  const { fromPort, toPort, sequence, acknowledged, words, flags } = tcp.decode(bytes, datagram.start);
  const start = datagram.start + (words >> 4) * 4;
  if (start < datagram.start + tcp.span || start > datagram.end) return undefined;
  return {
    time,
    from: `${datagram.from}:${fromPort}`,
    to: `${datagram.to}:${toPort}`,
    sequence,
    acknowledged: flags & ACK && acknowledged !== 0 ? acknowledged : undefined,
    flags,
    length: datagram.end - start,
    payload: bytes.subarray(start, datagram.end),
    comment,
  };
}

export function addressOf(endpoint: string): Address {
  const [hex = "", port] = endpoint.split(":");
  const host =
    hex.length <= 8
      ? Buffer.from(hex.padStart(8, "0"), "hex").join(".")
      : new SocketAddress({ address: hex.replace(/.{4}(?=.)/g, "$&:"), family: "ipv6" }).address;
  return { host, port: Number(port) };
}

function afterEtherType(bytes: Buffer, link: typeof linuxCooked | typeof ethernet): number | undefined {
  let at = 0;
  for (let header: typeof link | typeof vlanTag = link; at + header.span <= bytes.length; header = vlanTag) {
    const { etherType } = header.decode(bytes, at);
    at += header.span;
    if (!VLAN_ETHER_TYPES.includes(etherType)) return IP_ETHER_TYPES.includes(etherType) ? at : undefined;
  }
  return undefined;
}

// With TCP segmentation offload, the IP length is 0. The datagram then runs to the end of the packet.
function readIpv4(bytes: Buffer, at: number): Datagram | undefined {
  if (at + ipv4.span > bytes.length) return undefined;
  const { versionAndWords, length, fragment, protocol, from, to } = ipv4.decode(bytes, at);
  if (protocol !== TCP_PROTOCOL || fragment & 0x3fff) return undefined;
  const start = at + (versionAndWords & 15) * 4;
  return { from: from.toString(16), to: to.toString(16), start, end: length ? at + length : bytes.length };
}

function readIpv6(bytes: Buffer, at: number): Datagram | undefined {
  let start = at + ipv6.span;
  if (start > bytes.length) return undefined;
  let { length, protocol, from, to } = ipv6.decode(bytes, at);
  const end = length ? start + length : bytes.length;
  while (IPV6_EXTENSIONS.includes(protocol) && start + ipv6Extension.span <= bytes.length) {
    const extension = ipv6Extension.decode(bytes, start);
    protocol = extension.protocol;
    start += 8 * (1 + extension.extraWords);
  }
  return protocol === TCP_PROTOCOL ? { from: from.toString("hex"), to: to.toString("hex"), start, end } : undefined;
}

import crc32 from "crc-32";
import { gunzip, inflate } from "#zlib";
import { viewOf } from "../common/bytes.ts";
import { Cursor } from "./cursor.ts";
import { corrupt, rejected, tooLarge } from "./errors.ts";

/** The magic number, then the method, which is always deflate. */
const SIGNATURE = 0x088b1f;
const FIXED_HEADER_BYTES = 10;
const HEADER_AND_TRAILER_BYTES = 18;
const MAX_DEFLATE_RATIO = 1032;
const Flag = { headerChecksum: 0x02, extra: 0x04, name: 0x08, comment: 0x10 } as const;

/** Reads every member (RFC 1952). As in Java, trailing bytes are ignored unless they start with a valid header. */
export function decompressGzip(input: Uint8Array, maxBytes: number): Uint8Array {
  if (input.length < HEADER_AND_TRAILER_BYTES) throw corrupt("gzip", "the stream is cut off", input.length);
  if (!gunzip) return decompressMembers(input, maxBytes);
  // The size in the trailer may be wrong. Too high would waste memory, and too low would make millions of small chunks.
  const declared = viewOf(input).getUint32(input.length - 4, true);
  const expected = Math.max(input.length, Math.min(declared, input.length * MAX_DEFLATE_RATIO));
  let output: Uint8Array | undefined;
  try {
    output = gunzip(input, expected, maxBytes);
  } catch {
    // zlib rejects stray bytes and reserved flags, which Java accepts.
    return decompressMembers(input, maxBytes);
  }
  if (output === undefined) throw tooLarge("gzip", maxBytes);
  return output;
}

function decompressMembers(input: Uint8Array, maxBytes: number): Uint8Array {
  const cursor = new Cursor("gzip", input);
  const members: Uint8Array[] = [];
  let size = 0;
  skipHeader(cursor);
  do {
    const member = inflateMember(cursor, maxBytes - size);
    if (!member) throw tooLarge("gzip", maxBytes);
    if (member.length > 0) members.push(member);
    size += member.length;
  } while (skipNextHeader(cursor));

  const output = new Uint8Array(size);
  let written = 0;
  for (const member of members) {
    output.set(member, written);
    written += member.length;
  }
  return output;
}

/** Reads a member's data and trailer. Returns undefined if the data expands to more than `maxBytes`. */
function inflateMember(cursor: Cursor, maxBytes: number): Uint8Array | undefined {
  let inflated: ReturnType<typeof inflate>;
  try {
    inflated = inflate(cursor.bytes.subarray(cursor.position), maxBytes);
  } catch (error) {
    throw rejected("gzip", error);
  }
  if (!inflated) return undefined;
  const { output, inputBytes } = inflated;
  cursor.skip(inputBytes, "the data");
  const trailerAt = cursor.position;
  const checksum = cursor.littleEndian(4, "the trailer");
  const size = cursor.littleEndian(4, "the trailer");
  if (checksum !== crc32.buf(output) >>> 0 || size !== output.length) {
    throw corrupt("gzip", "the checksum or the size in the trailer does not match", trailerAt);
  }
  return output;
}

/** Returns false if no further member follows. */
function skipNextHeader(cursor: Cursor): boolean {
  if (cursor.end - cursor.position <= HEADER_AND_TRAILER_BYTES) return false;
  try {
    skipHeader(cursor);
    return true;
  } catch {
    return false;
  }
}

function skipHeader(cursor: Cursor): void {
  const start = cursor.position;
  if (cursor.littleEndian(3, "the header") !== SIGNATURE) throw corrupt("gzip", "this is not a gzip header", start);
  const flags = cursor.littleEndian(1, "the header");
  cursor.skip(start + FIXED_HEADER_BYTES - cursor.position, "the header");
  if (flags & Flag.extra) cursor.skip(cursor.littleEndian(2, "the extra field"), "the extra field");
  if (flags & Flag.name) while (cursor.littleEndian(1, "the file name") !== 0);
  if (flags & Flag.comment) while (cursor.littleEndian(1, "the comment") !== 0);
  if (flags & Flag.headerChecksum) {
    const expected = crc32.buf(cursor.bytes.subarray(start, cursor.position)) & 0xffff;
    if (cursor.littleEndian(2, "the header checksum") !== expected) {
      throw corrupt("gzip", "the header checksum does not match", cursor.position - 2);
    }
  }
}

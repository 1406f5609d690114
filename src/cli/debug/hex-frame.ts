import { existsSync } from "node:fs";
import { viewOf } from "../../common/bytes.ts";
import type { Frame } from "../../debug/wire/frame.ts";
import { mayBeRequest, type RequestInfo, readRequest, readResponse, sized } from "../../debug/wire/message.ts";
import { withoutSecrets } from "../../debug/wire/secrets.ts";
import { SIZE_BYTES } from "../../network/frame-splitter.ts";
import { usageError } from "../flags.ts";
import { decodeText } from "../text-file.ts";
import { parseApi } from "./filter.ts";

/** The separators and prefixes around hex digits in dumps and in source code. */
const PUNCTUATION = /0x|\\x|[\s,:;"'[\]{}-]/gi;

/** Room for a frame of 1 MiB in any kind of dump. A larger one belongs in a capture file. */
const MAX_HEX_BYTES = 16 * 1024 * 1024;

export async function readHex(input: AsyncIterable<Buffer>): Promise<string> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of input) {
    bytes += chunk.length;
    if (bytes > MAX_HEX_BYTES) throw usageError(`--frame - reads at most ${MAX_HEX_BYTES / 2 ** 20} MiB of hex.`);
    chunks.push(chunk);
  }
  return decodeText(Buffer.concat(chunks));
}

/** Whether an argument is meant as a frame, and not as the name of a file. */
export function isHex(argument: string): boolean {
  return /^[\da-f]{8,}$/i.test(argument.replace(PUNCTUATION, "")) && !existsSync(argument);
}

/**
 * Decodes a request, or a response if `response` gives its API and version, as "Fetch:17". The size field is optional.
 */
export function frameFromHex(text: string, response: string | undefined): Frame {
  const digits = withoutColumns(text).replace(PUNCTUATION, "");
  const stray = /[^\da-f]/i.exec(digits);
  // The character is not shown, since the text may be a secret in another encoding.
  if (stray) throw usageError(`The frame is not hex: digit ${stray.index + 1} is something else.`);
  if (digits.length === 0 || digits.length % 2) {
    throw usageError(`The frame has ${digits.length} hex digits, and takes two for each byte.`);
  }
  const given = Buffer.from(digits, "hex");
  const requestInfo = response === undefined ? undefined : parseRequestInfo(response);
  const read = (bytes: Uint8Array) => (requestInfo ? readResponse(bytes, requestInfo) : readRequest(bytes));
  const hasSize = given.length >= SIZE_BYTES && viewOf(given).getInt32(0) === given.length - SIZE_BYTES;
  const lacksSize =
    read(sized(given)).body !== null || (!requestInfo && !mayBeRequest(given) && mayBeRequest(sized(given)));
  // If the bytes decode both with and without a size field, assume that they have one.
  const isWhole = hasSize && read(given).body !== null;
  const message = read(lacksSize && !isWhole ? sized(given) : given);
  return { time: 0, connection: 0, broker: "", ...withoutSecrets(message) };
}

/** The bytes of a dump by Wireshark, xxd or hexdump -C, without its offsets and its text. Other text stays as it is. */
function withoutColumns(text: string): string {
  const rows = text
    .trim()
    .split(/\r?\n/)
    .filter((row) => row.trim() !== "");
  const parts = rows.map((row) => /^\s*(?:0x)?([\da-f]{4,8})(?:: +| {2,}|\s*$)((?:[\da-f]{2} {0,2}){0,16})/i.exec(row));
  const isDump = parts.every((part, at) => part && (!part[2] || Number.parseInt(part[1] as string, 16) === 16 * at));
  return isDump && parts[0]?.[2]?.includes(" ") ? parts.map((part) => part?.[2]).join("") : text;
}

function parseRequestInfo(text: string): RequestInfo {
  const [, api, version] = /^(\w+?)[\s:/]+v?(\d+)$/i.exec(text.trim()) ?? [];
  if (api === undefined)
    throw usageError("--response takes the API and the version that it answers, such as Fetch:17.");
  return { api: parseApi(api), version: Number(version), clientId: null };
}

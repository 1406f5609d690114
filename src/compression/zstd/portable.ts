import { decompress } from "fzstd";
import { viewOf } from "../../common/bytes.ts";
import { Cursor } from "../cursor.ts";
import { rejected } from "../errors.ts";
import { type Frame, isCutOffFrame, MAGIC, readFrame } from "./frame.ts";
import { measureFrame } from "./measure.ts";

const HEADER_BYTES = 9;
const SINGLE_SEGMENT_WITH_4_BYTE_SIZE = 0xa0;

/**
 * Decodes any number of frames with fzstd, which does not verify content checksums; the batch's CRC covers them.
 * As in Java, a frame that is cut off is no error if a whole frame comes before it.
 */
export function decompressPortably(input: Uint8Array, maxBytes: number): Uint8Array {
  const frames: { frame: Frame; size: number }[] = [];
  let total = 0;
  for (const cursor = new Cursor("zstd", input); !cursor.done; ) {
    if (cursor.position > 0 && isCutOffFrame(input, cursor.position)) break;
    const frame = readFrame(cursor);
    const size = frame ? measureFrame(input, frame, total, maxBytes) : 0;
    if (frame && size > 0) frames.push({ frame, size });
    total += size;
  }
  if (frames.length === 1 && frames[0]) return decodeFrame(input, frames[0].frame, total);

  const output = new Uint8Array(total);
  let written = 0;
  for (const { frame, size } of frames) {
    output.set(decodeFrame(input, frame, size), written);
    written += size;
  }
  return output;
}

/**
 * Java's frames declare a window of megabytes and no content size, so fzstd would allocate that window and shift it
 * after every block. With a new header that has the exact size, fzstd allocates only the output and decodes in place.
 */
function decodeFrame(input: Uint8Array, frame: Frame, size: number): Uint8Array {
  const blocks = input.subarray(frame.firstBlock, frame.end - (frame.hasChecksum ? 4 : 0));
  const sized = new Uint8Array(HEADER_BYTES + blocks.length);
  const header = viewOf(sized);
  header.setUint32(0, MAGIC, true);
  header.setUint8(4, SINGLE_SEGMENT_WITH_4_BYTE_SIZE);
  header.setUint32(5, size, true);
  sized.set(blocks, HEADER_BYTES);
  try {
    return decompress(sized);
  } catch (error) {
    throw rejected("zstd", error);
  }
}

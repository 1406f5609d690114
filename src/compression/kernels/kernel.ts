const PAGE_BYTES = 64 * 1024;
/** Padding for a kernel's wide reads and writes, which may go past the end of the data. */
export const SLACK_BYTES = 128;

interface Exports {
  memory: { buffer: ArrayBuffer; grow(pages: number): number };
  free: { value: number };
}

/** An instance whose memory never grows, so that views of it stay valid. */
export interface Kernel<Functions> {
  exports: Functions;
  bytes: Uint8Array;
  /** Where the caller's part of the memory starts. */
  start: number;
}

/** Starts an instance with `room` bytes for the caller. Pages use memory only once touched. Null if it cannot start. */
export function startKernel<Functions>(instantiate: () => unknown, room: number): Kernel<Functions> | null {
  const exports = instantiate() as (Exports & Functions) | undefined;
  if (!exports) return null;
  const { memory, free } = exports;
  const start = (free.value + 63) & ~63;
  try {
    memory.grow(Math.ceil((start + room + SLACK_BYTES - memory.buffer.byteLength) / PAGE_BYTES));
  } catch {
    return null;
  }
  return { exports, bytes: new Uint8Array(memory.buffer), start };
}

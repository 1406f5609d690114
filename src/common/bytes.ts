export const EMPTY_BYTES: Uint8Array = new Uint8Array(0);

/** Buffers that are used again. */
export interface Memory {
  /** At least `size` bytes, which need not be zeroed. */
  take(size: number): Uint8Array;
  /** Takes back the whole buffer of what `take` gave, or of a view of it. */
  give(bytes: Uint8Array): void;
}

const encoder = new TextEncoder();
// A leading U+FEFF is data here, as it is to Java.
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

/** Also true of a Uint8Array from another realm, such as a test runner's sandbox. */
export function isBytes(value: unknown): value is Uint8Array {
  if (value instanceof Uint8Array) return true;
  return ArrayBuffer.isView(value) && (value as Uint8Array)[Symbol.toStringTag] === "Uint8Array";
}

export function encodeUtf8(text: string): Uint8Array {
  return encoder.encode(text);
}

export function decodeUtf8(bytes: Uint8Array): string {
  return decoder.decode(bytes);
}

export function viewOf(bytes: Uint8Array): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}

/** For one number, making a DataView costs more than all else. */
export function getInt32(bytes: Uint8Array, at: number): number {
  return (
    ((bytes[at] as number) << 24) |
    ((bytes[at + 1] as number) << 16) |
    ((bytes[at + 2] as number) << 8) |
    (bytes[at + 3] as number)
  );
}

export function setInt32(bytes: Uint8Array, at: number, value: number): void {
  bytes[at] = value >> 24;
  bytes[at + 1] = value >> 16;
  bytes[at + 2] = value >> 8;
  bytes[at + 3] = value;
}

/** Avoids `slice`: it zeroes the new memory first, and on a Buffer it returns a view. */
export function copyOf(bytes: Uint8Array, start?: number, end?: number): Uint8Array {
  return new Uint8Array(start === undefined ? bytes : bytes.subarray(start, end));
}

export function concatBytes(parts: readonly Uint8Array[]): Uint8Array {
  const whole = new Uint8Array(parts.reduce((size, part) => size + part.length, 0));
  let at = 0;
  for (const part of parts) {
    whole.set(part, at);
    at += part.length;
  }
  return whole;
}

/** One character for each byte. */
export function toBinaryString(bytes: Uint8Array): string {
  let binary = "";
  // In chunks, because the number of a call's arguments is limited.
  for (let at = 0; at < bytes.length; at += 4096)
    binary += Reflect.apply(String.fromCharCode, null, bytes.subarray(at, at + 4096));
  return binary;
}

export function toBase64(bytes: Uint8Array): string {
  return btoa(toBinaryString(bytes));
}

export function fromBase64(text: string): Uint8Array {
  return Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
}

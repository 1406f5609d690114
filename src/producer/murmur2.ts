const SEED = 0x9747b28c;
const M = 0x5bd1e995;

/** The hash by which the Java client places a key. */
export function murmur2(data: Uint8Array): number {
  return hash(data, data.length & ~3, Math.imul);
}

/** The hash of kafkajs 1.x. It multiplies in floating point, and mixes in the last 1 to 3 bytes twice. */
export function kafkajsLegacyMurmur2(data: Uint8Array): number {
  return hash(data, data.length, (a, b) => (a * b) | 0);
}

function hash(data: Uint8Array, wordsEnd: number, multiply: (a: number, b: number) => number): number {
  const wordAt = (at: number) =>
    (data[at] ?? 0) | ((data[at + 1] ?? 0) << 8) | ((data[at + 2] ?? 0) << 16) | ((data[at + 3] ?? 0) << 24);
  let h = SEED ^ data.length;
  for (let at = 0; at < wordsEnd; at += 4) {
    const k = multiply(wordAt(at), M);
    h = multiply(h, M) ^ multiply(k ^ (k >>> 24), M);
  }
  if (data.length & 3) h = multiply(h ^ wordAt(data.length & ~3), M);
  h = multiply(h ^ (h >>> 13), M);
  return h ^ (h >>> 15);
}

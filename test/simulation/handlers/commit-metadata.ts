const PREFIX = "kafka-wire:1:";
const CHECKSUM_BYTES = 4;

/**
 * The offsets above a committed one that its metadata calls finished. This reads the documented format with none of the
 * client's code, and without its checksum: so it also counts metadata that was sent with the wrong offset.
 */
export function finishedIn(committed: number, metadata: string): number[] {
  if (!metadata.startsWith(PREFIX)) return [];
  const bytes = Buffer.from(metadata.slice(PREFIX.length), "base64").subarray(CHECKSUM_BYTES);
  const [_leaderEpoch, ...distances] = gammaCodes(bytes);
  const finished: number[] = [];
  let previous = committed - 1;
  // Each distance leads to the next offset that is not finished.
  for (const distance of distances) {
    for (let step = 1; step < distance; step++) finished.push(previous + step);
    previous += distance;
  }
  return finished;
}

/** Each number is so many zeros, a one, and as many further digits. */
function* gammaCodes(bytes: Uint8Array) {
  let [digitsLeft, value] = [0, 0];
  for (let at = 0; at < bytes.length * 8; at++) {
    const bit = (bytes[at >> 3] >> (7 - (at & 7))) & 1;
    digitsLeft += value > 0 ? -1 : 1 - bit;
    value = 2 * value + bit;
    if (value === 0 || digitsLeft > 0) continue;
    yield value;
    value = 0;
  }
}

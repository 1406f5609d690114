import { buildTables, updateCrc } from "./crc";

export { free } from "./common";

buildTables(0x82f63b78);

/**
 * x^209 + x^144 + x^54 + x^39 + x^14 + 1 is a multiple of the polynomial, and so is its square, which is used: a load
 * from only 65 bytes back would straddle two stores that are still under way, and wait for them.
 */
export function update(crc: u32, at: usize, end: usize): u32 {
  return updateCrc(crc, at, end, 130, 310, 340, 390, 418);
}

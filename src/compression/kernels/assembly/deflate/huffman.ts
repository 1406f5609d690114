// Huffman codes for deflate (RFC 1951, 3.2.2). A table has four bytes for each symbol. It holds the symbol's count, until
// `buildCode` replaces that with `length << 16 | code`.

const MAX_SYMBOLS = 288;
const MAX_LENGTH = 15;
/** `count << 9 | symbol` for each symbol in use, in ascending order. */
const LEAVES = memory.data(4 * MAX_SYMBOLS, 4);
/** The weight of each node of the tree, leaves first. Later its parent, and then its depth. */
const NODES = memory.data(8 * MAX_SYMBOLS, 4);
const NEXT_CODES = memory.data(4 * (MAX_LENGTH + 1), 4);

@inline
export function countSymbol(table: usize, symbol: usize): void {
  store<u32>(table + (symbol << 2), load<u32>(table + (symbol << 2)) + 1);
}

@inline
export function lengthOf(table: usize, symbol: usize): u32 {
  return load<u16>(table + (symbol << 2), 2);
}

@inline
export function codeOf(table: usize, symbol: usize): u64 {
  return load<u16>(table + (symbol << 2));
}

export function buildCode(table: usize, symbols: u32, maxLength: u32): void {
  const used = sortLeaves(table, symbols);
  // Flatter counts give a flatter tree. It is rarely needed, so it need not be optimal.
  for (let shift: u32 = 0; buildTree(used, shift) > maxLength; shift++) {}

  memory.fill(NEXT_CODES, 0, 4 * (MAX_LENGTH + 1));
  for (let leaf: u32 = 0; leaf < used; leaf++) {
    const length = load<u32>(leaf << 2, NODES);
    store<u32>(table + ((load<u32>(leaf << 2, LEAVES) & 511) << 2), length << 16);
    countSymbol(NEXT_CODES, length);
  }
  for (let length: u32 = 1, code: u32 = 0; length <= maxLength; length++) {
    const count = load<u32>(length << 2, NEXT_CODES);
    store<u32>(length << 2, code, NEXT_CODES);
    code = (code + count) << 1;
  }
  for (let symbol: u32 = 0; symbol < symbols; symbol++) {
    const length = lengthOf(table, symbol);
    if (length == 0) continue;
    store<u16>(table + (symbol << 2), reverse(load<u32>(length << 2, NEXT_CODES)) >> (16 - length));
    countSymbol(NEXT_CODES, length);
  }
}

/** Gives their number. There are at least two, since not every decoder accepts a code with fewer. */
function sortLeaves(table: usize, symbols: u32): u32 {
  let used: u32 = 0;
  for (let symbol: u32 = 0; symbol < symbols; symbol++) {
    const count = load<u32>(table + (symbol << 2));
    if (count == 0 && used + symbols - symbol > 2) continue;
    const leaf = (count << 9) | symbol;
    let at = used++ << 2;
    for (; at > 0 && load<u32>(LEAVES + at - 4) > leaf; at -= 4) store<u32>(at, load<u32>(LEAVES + at - 4), LEAVES);
    store<u32>(at, leaf, LEAVES);
  }
  return used;
}

/** Leaves each leaf's depth in `NODES`, and gives the greatest. */
function buildTree(used: u32, shift: u32): u32 {
  const firstInner = used << 2;
  const root: u32 = 2 * firstInner - 8;
  for (let at: u32 = 0; at < firstInner; at += 4) store<u32>(at, (load<u32>(at, LEAVES) >> (9 + shift)) + 1, NODES);
  // Inner nodes are made in ascending order too, so the lightest node is the first of one list or of the other.
  for (let leaf: u32 = 0, inner = firstInner, parent = firstInner; parent <= root; parent += 4) {
    let weight: u32 = 0;
    for (let children = 0; children < 2; children++) {
      const isLeaf = leaf < firstInner && (inner == parent || load<u32>(leaf, NODES) <= load<u32>(inner, NODES));
      const child = isLeaf ? leaf : inner;
      if (isLeaf) leaf += 4;
      else inner += 4;
      weight += load<u32>(child, NODES);
      store<u32>(child, parent, NODES);
    }
    store<u32>(parent, weight, NODES);
  }
  let deepest: u32 = 0;
  store<u32>(root, 0, NODES);
  for (let at = root; at > 0; ) {
    at -= 4;
    const depth = load<u32>(load<u32>(at, NODES), NODES) + 1;
    store<u32>(at, depth, NODES);
    deepest = max(deepest, depth);
  }
  return deepest;
}

/** Of 16 bits. A code is written from its highest bit, and all else from its lowest. */
function reverse(code: u32): u32 {
  code = ((code & 0x5555) << 1) | ((code >> 1) & 0x5555);
  code = ((code & 0x3333) << 2) | ((code >> 2) & 0x3333);
  code = ((code & 0x0f0f) << 4) | ((code >> 4) & 0x0f0f);
  return ((code & 0xff) << 8) | (code >> 8);
}

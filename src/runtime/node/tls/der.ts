/** Real keystores nest about 12 levels deep. */
const MAX_DEPTH = 32;
const CONSTRUCTED = 0x20;
const INDEFINITE = 0x80;

/** An element of ASN.1, in DER or in the looser BER that Windows and Bouncy Castle write. Bad bytes throw. */
export class Der {
  readonly tag: number;
  /** The whole element, including its tag and length. */
  readonly bytes: Buffer;
  readonly children: Der[] = [];
  readonly #content: Buffer;

  /** Reads the element that `source` starts with. */
  constructor(source: Buffer, depth = 0) {
    this.tag = source.readUInt8(0);
    const first = source.readUInt8(1);
    const start = first > INDEFINITE ? 2 + first - INDEFINITE : 2;
    const length = first > INDEFINITE ? source.readUIntBE(2, start - 2) : first;
    let end = first === INDEFINITE ? source.length : start + length;
    if (end > source.length || depth > MAX_DEPTH) throw new RangeError("Not ASN.1.");
    this.#content = source.subarray(start, end);
    for (let at = start; this.tag & CONSTRUCTED && at < end; ) {
      const child = new Der(source.subarray(at, end), depth + 1);
      at += child.bytes.length;
      if (first === INDEFINITE && child.tag === 0) end = at;
      else this.children.push(child);
    }
    this.bytes = source.subarray(0, end);
  }

  /** The descendant that these indexes lead to. */
  at(...path: number[]): Der {
    return path.reduce((element: Der, index) => {
      const child = element.children[index];
      if (!child) throw new RangeError("An element is missing.");
      return child;
    }, this);
  }

  /** The bytes of an OCTET STRING. BER may split them into several child elements. */
  get octets(): Buffer {
    return this.tag & CONSTRUCTED ? Buffer.concat(this.children.map(({ octets }) => octets)) : this.#content;
  }

  /** The content as hex, for comparing object identifiers. */
  get hex(): string {
    return this.#content.toString("hex");
  }

  get number(): number {
    return Number.parseInt(this.hex, 16);
  }
}

import type { KafkaError } from "../../index.ts";

/**
 * Reports the input lines whose records failed. A whole batch fails together, so lines with one cause get one message.
 */
export class Failures {
  count = 0;
  readonly #print: (message: string) => void;
  readonly #linesByCause = new Map<string, number[]>();

  constructor(print: (message: string) => void) {
    this.#print = print;
  }

  add(line: number, { message }: KafkaError): void {
    this.count++;
    if (this.#linesByCause.size === 0) setImmediate(() => this.flush());
    const lines = this.#linesByCause.get(message);
    if (lines) lines.push(line);
    else this.#linesByCause.set(message, [line]);
  }

  flush(): void {
    for (const [cause, lines] of this.#linesByCause) {
      this.#print(`${lines.length === 1 ? "Line" : "Lines"} ${asRanges(lines)}: ${cause}`);
    }
    this.#linesByCause.clear();
  }
}

function asRanges(numbers: number[]): string {
  const ranges: { first: number; last: number }[] = [];
  for (const number of numbers.sort((a, b) => a - b)) {
    const range = ranges.at(-1);
    if (range?.last === number - 1) range.last = number;
    else ranges.push({ first: number, last: number });
  }
  return ranges.map(({ first, last }) => (first === last ? first : `${first}-${last}`)).join(", ");
}

import { checkWord } from "./arguments.ts";

/** One of the protocol's enumerations, which callers know by words. */
export class Enumeration<Word extends string> {
  readonly words: readonly Word[];
  readonly #what: string;
  readonly #codes: Record<Word, number>;

  constructor(what: string, codes: Record<Word, number>) {
    this.words = Object.keys(codes) as Word[];
    this.#what = what;
    this.#codes = codes;
  }

  check(word: Word): Word {
    return checkWord(word, this.#what, this.words);
  }

  code(word: Word): number {
    return this.#codes[this.check(word)];
  }

  /** A newer broker may have codes that we lack. */
  word(code: number): Word | "unknown" {
    return this.words.find((word) => this.#codes[word] === code) ?? "unknown";
  }
}

import { checkOneOf } from "./arguments.ts";

/** One of the protocol's enumerations, whose values callers give by name. */
export class Enumeration<Name extends string> {
  readonly names: readonly Name[];
  readonly #what: string;
  readonly #codes: Record<Name, number>;

  constructor(what: string, codes: Record<Name, number>) {
    this.names = Object.keys(codes) as Name[];
    this.#what = what;
    this.#codes = codes;
  }

  check(name: Name): Name {
    return checkOneOf(name, this.#what, this.names);
  }

  code(name: Name): number {
    return this.#codes[this.check(name)];
  }

  /** A newer broker may have codes that we lack. */
  nameOf(code: number): Name | "unknown" {
    return this.names.find((name) => this.#codes[name] === code) ?? "unknown";
  }
}

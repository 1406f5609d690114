/** Converts between one of kafkajs's constants and our names: `CLUSTER_ACTION` is "cluster-action". */
export class Codes<Code extends number> {
  readonly #names = new Map<unknown, string>();
  readonly #codes = new Map<string, Code>();

  constructor(constants: Record<string, Code>) {
    for (const [key, code] of Object.entries(constants)) {
      const name = key.toLowerCase().replaceAll("_", "-");
      this.#names.set(code, name);
      this.#codes.set(name, code);
    }
  }

  has(code: unknown): boolean {
    return this.#names.has(code);
  }

  /** Our admin functions check the name, so the caller's type stands. */
  nameOf<Name extends string | undefined>(code: Code): Name {
    return this.#names.get(code) as Name;
  }

  /** `UNKNOWN` for a value that is newer than kafkajs. */
  codeOf(name: string): Code {
    return this.#codes.get(name) ?? (0 as Code);
  }
}

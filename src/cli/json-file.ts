import { messageOf } from "../common/errors.ts";
import { didYouMean } from "../common/nearest.ts";
import type { KafkaError } from "../index.ts";
import { usageError } from "./flags.ts";
import { readTextFile } from "./text-file.ts";

const NO_COMMENTS = /(?!)/;
const INT32_MAX = 2n ** 31n - 1n;
const INT64_MAX = 2n ** 63n - 1n;

export function readJsonFile(path: string): JsonValue {
  return parseJson(readTextFile(path, NO_COMMENTS), path);
}

/** `source` is the file or the flag that the text came from. */
export function parseJson(text: string, source: string): JsonValue {
  if (text.trim() === "") throw usageError(`${source} is empty. It must hold JSON.`);
  try {
    return new JsonValue(JSON.parse(text), source, "");
  } catch {
    const at = validPrefixLength(text);
    const lines = text.slice(0, at).split(/\r\n?|\n/);
    const place = `line ${lines.length}, column ${(lines.at(-1) as string).length + 1}`;
    throw usageError(`${source}, ${place}: this is not JSON. ${explain(text.slice(0, at), text.slice(at))}`);
  }
}

/** The files of Kafka's tools may say their version, and only 1 exists. */
export function checkVersion(file: JsonValue): void {
  const version = file.optional("version");
  if (version && version.int32() !== 1) throw version.invalid("must be 1.");
}

/** Searches for the fault, because `JSON.parse` gives no position for an unexpected token. */
function validPrefixLength(text: string): number {
  let [good, bad] = [0, text.length + 1];
  while (bad - good > 1) {
    const middle = (good + bad) >> 1;
    if (canContinue(text.slice(0, middle))) good = middle;
    else bad = middle;
  }
  return good;
}

function canContinue(prefix: string): boolean {
  try {
    JSON.parse(prefix);
    return true;
  } catch (error) {
    return new RegExp(`^Unexpected end|at position ${prefix.length}(?: \\(.*\\))?$`).test(messageOf(error));
  }
}

function explain(before: string, rest: string): string {
  if (rest === "") return "It ends too early: a closing bracket or quote is missing.";
  if (/^[\]}]/.test(rest) && before.trimEnd().endsWith(",")) return "Remove the comma before the bracket.";
  if (/^['‘’“”]/.test(rest)) return 'Use straight double quotes (").';
  if (/^(?:\/[/*]|#)/.test(rest)) return "Remove the comment.";
  const character = rest.codePointAt(0) as number;
  const isVisible = character > 0x20 && character < 0x7f;
  return `Unexpected ${isVisible ? rest[0] : `character U+${character.toString(16).toUpperCase().padStart(4, "0")}`}`;
}

/** A value in a JSON file. Each method checks its type, and an error names the file and the path to the value. */
export class JsonValue {
  readonly #value: unknown;
  readonly #source: string;
  /** Such as `partitions[2].offset`. Empty for the whole file. */
  readonly path: string;

  constructor(value: unknown, source: string, path: string) {
    this.#value = value;
    this.#source = source;
    this.path = path;
  }

  /** `problem` continues a sentence that starts with the path, such as "is listed twice." */
  invalid(problem: string): KafkaError {
    return usageError(`${this.#source}: ${this.path || "the top level"} ${problem}`);
  }

  /** Undefined if the key is missing or null. A misspelled key is refused, since it would otherwise do nothing. */
  optional(key: string): JsonValue | undefined {
    const object = this.#value as Record<string, unknown>;
    if (typeof object !== "object" || object === null || Array.isArray(object))
      throw this.invalid("must be an object: {...}.");
    if (!Object.hasOwn(object, key)) {
      const typo = Object.keys(object).find((other) => didYouMean(other, [key]) !== "");
      if (typo !== undefined) throw this.invalid(`has "${typo}". Did you mean "${key}"?`);
      return undefined;
    }
    return object[key] === null
      ? undefined
      : new JsonValue(object[key], this.#source, `${this.path}${this.path && "."}${key}`);
  }

  field(key: string): JsonValue {
    const value = this.optional(key);
    if (!value) throw this.invalid(`needs "${key}".`);
    return value;
  }

  items(): JsonValue[] {
    if (!Array.isArray(this.#value)) throw this.invalid("must be a list: [...].");
    return this.#value.map((item, at) => new JsonValue(item, this.#source, `${this.path}[${at}]`));
  }

  text(): string {
    if (typeof this.#value !== "string" || this.#value === "") throw this.invalid("must be text in quotes, not empty.");
    return this.#value;
  }

  int32(least = 0): number {
    return Number(this.#integer(BigInt(least), INT32_MAX));
  }

  int64(least = 0n): bigint {
    return this.#integer(least, INT64_MAX);
  }

  /** Digits in quotes count too, because that is how `--json` prints offsets. */
  #integer(least: bigint, most: bigint): bigint {
    const value = this.#value;
    if (Number.isInteger(value) && !Number.isSafeInteger(value) && most > INT32_MAX) {
      throw this.invalid("is too large to be read exactly. Put it in quotes.");
    }
    const isInteger = Number.isSafeInteger(value) || (typeof value === "string" && /^-?\d{1,19}$/.test(value));
    const integer = isInteger ? BigInt(value as number | string) : undefined;
    if (integer === undefined || integer < least || integer > most) {
      throw this.invalid(`must be a whole number from ${least} to ${most}.`);
    }
    return integer;
  }
}

/** The numbers by which DescribeConfigs names a config's type. */
const TYPES = { boolean: 1, string: 2, int: 3, long: 5, double: 6, list: 7 } as const;
export const LIST_TYPE = TYPES.list;

export const LONG_MAX = 2n ** 63n - 1n;
const LONG_MIN = -(2n ** 63n);

export interface ConfigDefinition {
  readonly type: number;
  readonly default: string;
  /** Completes "it must be ...". */
  readonly accepts: string;
  /** The value as Kafka prints it, or undefined if it is not valid. Text arrives trimmed. */
  parse(text: string): string | undefined;
}

function whole(type: number, fallback: number | bigint, min: number | bigint, max: number | bigint): ConfigDefinition {
  return {
    type,
    default: String(fallback),
    accepts: `a whole number from ${min} to ${max}`,
    parse: (text) =>
      /^[+-]?\d{1,40}$/.test(text) && BigInt(text) >= min && BigInt(text) <= max ? String(BigInt(text)) : undefined,
  };
}

export function int(fallback: number, min: number, max = 2 ** 31 - 1): ConfigDefinition {
  return whole(TYPES.int, fallback, min, max);
}

export function long(fallback: number | bigint, min: number | bigint = LONG_MIN): ConfigDefinition {
  return whole(TYPES.long, fallback, min, LONG_MAX);
}

export function except(excluded: string, definition: ConfigDefinition): ConfigDefinition {
  return {
    ...definition,
    accepts: `${definition.accepts}, but not ${excluded}`,
    parse: (text) => (definition.parse(text) === excluded ? undefined : definition.parse(text)),
  };
}

export function flag(fallback: boolean): ConfigDefinition {
  return {
    type: TYPES.boolean,
    default: String(fallback),
    accepts: "true or false",
    parse: (text) => /^(?:true|false)$/.exec(text.toLowerCase())?.[0],
  };
}

export function ratio(fallback: number): ConfigDefinition {
  return {
    type: TYPES.double,
    default: String(fallback),
    accepts: "a number from 0 to 1",
    parse(text) {
      const value = /^\+?[\d.]+(?:e[+-]?\d+)?$/i.test(text) ? Number(text) : Number.NaN;
      if (!(value <= 1)) return undefined;
      return Number.isInteger(value) ? value.toFixed(1) : String(value);
    },
  };
}

/** The first word is the default. */
export function word(...words: [string, ...string[]]): ConfigDefinition {
  return {
    type: TYPES.string,
    default: words[0],
    accepts: `one of ${words.join(", ")}`,
    parse: (text) => words.find((each) => each === text),
  };
}

export function itemsOf(text: string): string[] {
  return text.trim() === "" ? [] : text.split(",").map((item) => item.trim());
}

export function list(fallback: string, accepts: string, item: RegExp): ConfigDefinition {
  return {
    type: TYPES.list,
    default: fallback,
    accepts: `a list of ${accepts}`,
    parse: (text) => (itemsOf(text).every((each) => item.test(each)) ? [...new Set(itemsOf(text))].join() : undefined),
  };
}

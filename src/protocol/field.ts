import type { Reader } from "./reader.ts";
import type { Writer } from "./writer.ts";

/** Which form of a message is on the wire. */
export interface Format {
  readonly version: number;
  /** KIP-482: lengths are varints, and every struct ends in tagged fields. */
  readonly flexible: boolean;
}

/**
 * How one kind of value is encoded. A type that cannot encode null never reads null, and is never asked to write it.
 */
export interface WireType<T> {
  /** The type's name in Kafka's schemas, or "array" or "struct". */
  readonly name: string;
  /** For an array: the type of its elements. */
  readonly element?: Field<unknown, unknown>;
  /** For a struct: its fields. */
  readonly fields?: Record<string, Field<unknown, unknown>>;
  /** For a nullable struct: the marker byte that means null. */
  readonly absent?: number;
  read(reader: Reader, format: Format): T | null;
  write(writer: Writer, value: unknown, format: Format): void;
  zero(): T;
  /** For types whose values `===` cannot compare. */
  isZero?(value: unknown): boolean;
}

interface Traits {
  readonly since: number;
  readonly until: number;
  readonly nullableSince: number;
  readonly ignorable: boolean;
  readonly removed?: boolean;
  readonly secret?: boolean;
  readonly tag?: number;
  readonly default?: unknown;
}

const PLAIN: Traits = { since: 0, until: Infinity, nullableSince: Infinity, ignorable: false };

/**
 * A field of a message, in the terms of Kafka's schemas. `T` is what it decodes to, `In` what it encodes from.
 * Each modifier gives a new field: `string.since(3).nullable().default(null)`.
 */
export class Field<T, In = T> {
  /** Exists only for the type checker, and is never set. */
  declare readonly types: { decoded: T; input: In };
  /** @internal */
  readonly type: WireType<unknown>;
  /** @internal */
  readonly traits: Traits;

  constructor(type: WireType<unknown>, traits = PLAIN) {
    this.type = type;
    this.traits = traits;
  }

  /** The first version that has the field. */
  since(version: number): Field<T, In> {
    return this.#with({ since: version });
  }

  /** The last version that has the field. */
  until(version: number): Field<T, In> {
    return this.#with({ until: version });
  }

  /** Like `until`, for a field that Kafka 4.0 removed with its versions. Later versions decode without it. */
  removedAfter(version: number): Field<T | undefined, In> {
    return this.#with({ until: version, removed: true });
  }

  nullable(since = 0): Field<T | null, In | null> {
    return this.#with({ nullableSince: since });
  }

  /** Without this, the default is the type's zero: 0, false, or empty. */
  default(value: T): Field<T, In> {
    return this.#with({ default: value });
  }

  /**
   * The value is dropped when encoding a version without this field. For other fields, a non-default value is an error.
   */
  ignorable(): Field<T, In> {
    return this.#with({ ignorable: true });
  }

  /** The field is a tagged field (KIP-482). It is written only if it differs from its default. */
  tagged(tag: number): Field<T, In> {
    return this.#with({ tag });
  }

  /** The bytes are a credential, which the debugger blanks. */
  secret(): Field<T, In> {
    return this.#with({ secret: true });
  }

  get tag(): number | undefined {
    return this.traits.tag;
  }

  isIn(version: number): boolean {
    return version >= this.traits.since && version <= this.traits.until;
  }

  defaultValue(): T {
    return (this.traits.default === undefined ? this.type.zero() : this.traits.default) as T;
  }

  isDefault(value: unknown): boolean {
    if (value === undefined) return true;
    const { isZero } = this.type;
    return isZero && value !== null && this.traits.default === undefined
      ? isZero(value)
      : value === this.defaultValue();
  }

  read(reader: Reader, format: Format): T {
    const value = this.type.read(reader, format);
    if (value === null && format.version < this.traits.nullableSince) reader.fail("it is null, which it may not be");
    reader.onValue?.(this.type.name, value);
    return value as T;
  }

  write(writer: Writer, given: unknown, format: Format): void {
    const value = given === undefined ? this.defaultValue() : given;
    if (value === null && format.version < this.traits.nullableSince) writer.fail("may not be null");
    this.type.write(writer, value, format);
  }

  /** Checks a value that was given for a version without this field. */
  omit(writer: Writer, value: unknown): void {
    if (this.traits.ignorable || this.isDefault(value)) return;
    writer.fail("is set, and that version has no such field", "UNSUPPORTED_VERSION");
  }

  #with<U, UIn>(traits: Partial<Traits>): Field<U, UIn> {
    return new Field(this.type, { ...this.traits, ...traits });
  }
}

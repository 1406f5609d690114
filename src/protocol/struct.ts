import { Field, type Format, type WireType } from "./field.ts";
import type { Reader } from "./reader.ts";
import { array } from "./types.ts";
import type { Writer } from "./writer.ts";

/** A struct's fields, in their order on the wire. */
export type Fields = Record<string, Field<unknown, unknown>>;

export interface UnknownTaggedField {
  tag: number;
  data: Uint8Array;
}

export type Decoded<F extends Fields> = { [Name in keyof F]: F[Name]["types"]["decoded"] } & {
  /** Tagged fields that are newer than this codec. Present only if there were any. */
  unknownTaggedFields?: UnknownTaggedField[];
};

/** A field that is left out is encoded as its default. */
export type Input<F extends Fields> = { readonly [Name in keyof F]?: F[Name]["types"]["input"] } & {
  readonly unknownTaggedFields?: readonly UnknownTaggedField[];
};

type Values = Record<string, unknown> & { unknownTaggedFields?: UnknownTaggedField[] };

/** An object and not a pair: until a function is optimised, taking a pair apart runs an iterator. */
interface Entry {
  readonly name: string;
  readonly field: Field<unknown, unknown>;
}

export function struct<F extends Fields>(fields: F): Field<Decoded<F>, Input<F>> {
  return new Field(structType(fields));
}

/** An array of structs. */
export function structs<F extends Fields>(fields: F): Field<Decoded<F>[], readonly Input<F>[]> {
  return array(struct(fields));
}

/** A struct with a marker byte before it (KIP-893): 1 if it is present, else `absent` (-1, or 0 in a tagged field). */
export function nullableStruct<F extends Fields>(
  fields: F,
  absent: -1 | 0 = -1,
): Field<Decoded<F> | null, Input<F> | null> {
  const type = structType(fields);
  return new Field<Decoded<F>, Input<F>>({
    ...type,
    absent,
    read(reader, format) {
      const isPresent = reader.int8() > absent;
      reader.onValue?.("presence", isPresent);
      return isPresent ? type.read(reader, format) : null;
    },
    write(writer, value, format) {
      writer.int8(value === null ? absent : 1);
      if (value !== null) type.write(writer, value, format);
    },
  }).nullable();
}

function structType(fields: Fields): WireType<Values> {
  const entries = Object.entries(fields).map(([name, field]) => ({ name, field }));
  const tagged = entries.filter(({ field }) => field.tag !== undefined);
  return {
    name: "struct",
    fields,
    read(reader, format) {
      const values: Values = {};
      const { path } = reader;
      const depth = path.length;
      for (let at = 0; at < entries.length; at++) {
        const { name, field } = entries[at] as Entry;
        const inline = field.tag === undefined && field.isIn(format.version);
        path[depth] = name;
        if (inline) values[name] = field.read(reader, format);
        else if (!field.traits.removed || format.version <= field.traits.until) values[name] = field.defaultValue();
      }
      if (path.length > depth) path.pop();
      if (format.flexible) readTaggedFields(reader, format, tagged, values);
      return values;
    },
    write(writer, value, format) {
      if (typeof value !== "object") writer.fail("must be an object");
      const values = value as Values;
      const { path } = writer;
      const depth = path.length;
      for (let at = 0; at < entries.length; at++) {
        const { name, field } = entries[at] as Entry;
        path[depth] = name;
        if (!field.isIn(format.version)) field.omit(writer, values[name]);
        else if (field.tag === undefined) field.write(writer, values[name], format);
      }
      if (path.length > depth) path.pop();
      if (format.flexible) writeTaggedFields(writer, format, tagged, values);
      else if (values.unknownTaggedFields?.length) {
        writer.fail("has tagged fields, and that version is not flexible", "UNSUPPORTED_VERSION");
      }
    },
    zero() {
      const values: Values = {};
      for (const { name, field } of entries) values[name] = field.defaultValue();
      return values;
    },
    isZero: (value) =>
      !(value as Values).unknownTaggedFields?.length &&
      entries.every(({ name, field }) => field.isDefault((value as Values)[name])),
  };
}

function readTaggedFields(reader: Reader, format: Format, known: Entry[], values: Values): void {
  let previous = -1;
  let count = reader.unsignedVarint();
  reader.onValue?.("tags", count);
  for (; count > 0; count--) {
    const tag = reader.unsignedVarint();
    if (tag <= previous) reader.fail(`tag ${tag} follows tag ${previous}, and tags must ascend`);
    previous = tag;
    const size = reader.unsignedVarint();
    const entry = known.find(({ field }) => field.tag === tag && field.isIn(format.version));
    reader.path.push(entry?.name ?? `tag ${tag}`);
    reader.onValue?.("tag", tag);
    if (entry) {
      values[entry.name] = reader.exactly(size, () => entry.field.read(reader, format));
    } else {
      const data = reader.bytes(size);
      reader.onValue?.("bytes", data);
      values.unknownTaggedFields ??= [];
      values.unknownTaggedFields.push({ tag, data });
    }
    reader.path.pop();
  }
}

function writeTaggedFields(writer: Writer, format: Format, known: Entry[], values: Values): void {
  if (known.length === 0 && !values.unknownTaggedFields) {
    writer.unsignedVarint(0);
    return;
  }
  const present = [...(values.unknownTaggedFields ?? [])];
  for (const { name, field } of known) {
    if (!field.isIn(format.version) || field.isDefault(values[name])) continue;
    writer.path.push(name);
    present.push({
      tag: field.tag as number,
      data: writer.encodeSeparately(() => field.write(writer, values[name], format)),
    });
    writer.path.pop();
  }
  writer.unsignedVarint(present.length);
  let previous = -1;
  for (const { tag, data } of present.sort((a, b) => a.tag - b.tag)) {
    if (tag !== tag >>> 0 || tag === previous) writer.fail(`has a repeated or invalid tag, ${tag}`);
    previous = tag;
    writer.unsignedVarint(tag);
    writer.unsignedVarint(data.length);
    writer.bytes(data);
  }
}

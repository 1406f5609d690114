// JSON as Kafka's generated converters and Jackson write it.
import { isBytes, toBase64 } from "../../common/bytes.ts";
import type { Field } from "../../protocol/field.ts";

/** A decoded value with only the fields that `version` has, and no tagged field that is at its default. */
export function fieldsIn({ type }: Field<unknown, unknown>, value: unknown, version: number): unknown {
  const { element, fields } = type;
  if (value === null) return null;
  if (isBytes(value)) return toBase64(value);
  if (element) return (value as unknown[]).map((item) => fieldsIn(element, item, version));
  if (!fields) return value;
  const entries = Object.entries(fields).flatMap(([name, field]) => {
    const own = (value as Record<string, unknown>)[name];
    const isShown = field.isIn(version) && (field.tag === undefined || !field.isDefault(own));
    return isShown ? [[name, fieldsIn(field, own, version)]] : [];
  });
  return Object.fromEntries(entries);
}

/** Unlike `JSON.stringify`, Jackson writes an int64 as a number, and the digits of an escape in capitals. */
export function jackson(value: unknown): string {
  if (typeof value === "string") {
    return JSON.stringify(value).replace(/\\(?:u(....)|.)/g, (whole, digits?: string) =>
      digits ? `\\u${digits.toUpperCase()}` : whole,
    );
  }
  if (value === null || typeof value !== "object") return String(value);
  if (Array.isArray(value)) return `[${value.map(jackson).join(",")}]`;
  const fields = Object.entries(value).map(([name, field]) => `"${name}":${jackson(field)}`);
  return `{${fields.join(",")}}`;
}

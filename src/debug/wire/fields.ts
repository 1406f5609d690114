import { isBytes } from "../../common/bytes.ts";

export type Struct = Record<string, unknown>;

export function isStruct(value: unknown): value is Struct {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !isBytes(value);
}

/** Visits every struct in a body, outermost first, with the name of the field that holds it. */
export function eachStruct(value: unknown, visit: (struct: Struct, field: string) => void, field = ""): void {
  if (Array.isArray(value)) {
    for (const item of value) if (typeof item === "object") eachStruct(item, visit, field);
  } else if (isStruct(value)) {
    visit(value, field);
    for (const name in value) if (typeof value[name] === "object") eachStruct(value[name], visit, name);
  }
}

/** A deep copy of a body, with `change` applied to each value that is not a struct or an array. */
export function mapFields<T>(value: T, change: (leaf: unknown, field: string) => unknown, field = ""): T {
  if (Array.isArray(value)) return value.map((item) => mapFields(item, change, field)) as T;
  if (!isStruct(value)) return change(value, field) as T;
  return Object.fromEntries(Object.entries(value).map(([name, each]) => [name, mapFields(each, change, name)])) as T;
}

export function isErrorField(name: string): boolean {
  return name === "errorCode" || name.endsWith("ErrorCode");
}

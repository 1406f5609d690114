/** The path from a message to one of its fields: field names and array indexes. */
export type Path = (string | number)[];

export function describePath(path: Path): string {
  return path.map((step, at) => (typeof step === "number" ? `[${step}]` : at === 0 ? step : `.${step}`)).join("");
}

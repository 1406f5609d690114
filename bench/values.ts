import { createHash } from "node:crypto";
import { writeFileSync } from "node:fs";
import { cached } from "./cache.ts";

/** What the records of a race look like. */
export interface Shape {
  valueBytes: number;
  /** Each value is one JSON document. Otherwise it is a run of them, cut off at the size. */
  isJson?: boolean;
  /** Each record has a key and three headers: `traceparent`, `content-type` and `source`. */
  hasHeaders?: boolean;
  /** How many differ; a thousand by default. A codec must not meet the same value twice in a batch of a megabyte. */
  distinct?: number;
}

const EVENTS = ["created", "paid", "packed", "shipped", "delivered", "returned"];
const ITEMS = ["kettle", "lantern", "notebook", "compass", "blanket", "teapot", "satchel", "umbrella"];

const diceFor = (seed: string) => createHash("sha256").update(seed).digest();

function event(id: number, line: number) {
  const dice = diceFor(`${id}/${line}`);
  return {
    id,
    event: EVENTS[dice[0] % EVENTS.length],
    customer: dice.toString("hex", 2, 6),
    item: ITEMS[dice[1] % ITEMS.length],
    cents: dice.readUInt16BE(6),
  };
}

/** Values of exactly `valueBytes` ASCII bytes. Each begins with its place in the list. */
export function sampleValues({ valueBytes, isJson, distinct = 1000 }: Shape): string[] {
  return Array.from({ length: distinct }, (_, id) => {
    if (isJson) {
      const text = JSON.stringify({ id, lines: [event(id, 0), event(id, 1)], note: "" });
      return `${text.slice(0, -2).padEnd(valueBytes - 2, "-")}"}`;
    }
    let text = "";
    for (let line = 0; text.length < valueBytes; line++) text += JSON.stringify(event(id, line));
    return text.slice(0, valueBytes);
  });
}

/** The key, and then each header's name and value. */
function keyAndHeaders(id: number): string[] {
  const hex = diceFor(`${id}`).toString("hex");
  const traceparent = `00-${hex.slice(0, 32)}-${hex.slice(32, 48)}-01`;
  return [
    `order-${hex.slice(48, 58)}`,
    "traceparent",
    traceparent,
    "content-type",
    "application/json",
    "source",
    "checkout",
  ];
}

/** The bytes of one record's value, key and headers. */
export function recordBytes({ valueBytes, hasHeaders }: Shape): number {
  return valueBytes + (hasHeaders ? keyAndHeaders(0).join("").length : 0);
}

export function nameOfShape({ valueBytes, isJson, hasHeaders, distinct }: Shape): string {
  return [`${valueBytes}B`, isJson && "json", hasHeaders && "headers", distinct].filter(Boolean).join("-");
}

const written = new Set<string>();

/** For the programs that write and check the records: one to a line, with tabs between the value, the key and the rest. */
export function recordsFile(shape: Shape): string {
  const path = cached(`records-${nameOfShape(shape)}.tsv`);
  if (!written.has(path)) {
    const lines = sampleValues(shape).map((value, id) =>
      [value, ...(shape.hasHeaders ? keyAndHeaders(id) : [])].join("\t"),
    );
    writeFileSync(path, lines.join("\n"));
  }
  written.add(path);
  return path;
}

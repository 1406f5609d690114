import { createHash } from "node:crypto";
import { writeFileSync } from "node:fs";
import { cached } from "./cache.ts";

const EVENTS = ["created", "paid", "packed", "shipped", "delivered", "returned"];
const ITEMS = ["kettle", "lantern", "notebook", "compass", "blanket", "teapot", "satchel", "umbrella"];

/** A thousand JSON-like values of exactly `size` ASCII bytes. Each begins with its place in the list. */
export function sampleValues(size: number): string[] {
  return Array.from({ length: 1000 }, (_, id) => {
    let text = "";
    for (let line = 0; text.length < size; line++) {
      const dice = createHash("sha256").update(`${id}/${line}`).digest();
      text += JSON.stringify({
        id,
        event: EVENTS[dice[0] % EVENTS.length],
        customer: dice.toString("hex", 2, 6),
        item: ITEMS[dice[1] % ITEMS.length],
        cents: dice.readUInt16BE(6),
      });
    }
    return text.slice(0, size);
  });
}

const written = new Set<string>();

/** The values, one to a line, for the programs that write and check them. */
export function valuesFile(size: number): string {
  const path = cached(`values-${size}.txt`);
  if (!written.has(path)) writeFileSync(path, sampleValues(size).join("\n"));
  written.add(path);
  return path;
}

import { createHash } from "node:crypto";

const EVENTS = ["created", "paid", "packed", "shipped", "delivered", "returned"];
const ITEMS = ["kettle", "lantern", "notebook", "compass", "blanket", "teapot", "satchel", "umbrella"];

/** A thousand JSON-like values of exactly `size` ASCII bytes: the same in every process, so a reader can check them. */
export function sampleValues(size) {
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

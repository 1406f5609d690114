import { usageError } from "../flags.ts";
import { findRenderer } from "../format/java-text.ts";
import type { ConsumeFlags } from "./flags.ts";

/** Whether a record's key is one that `--key` asks for: by its bytes, or as `--key-deserializer` prints it. */
export function keyFilter({ key: keys, "key-deserializer": name }: ConsumeFlags): (key: Uint8Array | null) => boolean {
  if (keys === undefined) return () => true;
  const render = name === undefined ? (bytes: Uint8Array) => bytes : findRenderer(name.trim());
  if (!render) throw usageError("With --key, --key-deserializer must be one of Kafka's standard deserializers.");
  const wanted = keys.map((key) => Buffer.from(key));
  return (key) => {
    if (key === null) return false;
    try {
      const shown = render(key);
      const bytes = typeof shown === "string" ? Buffer.from(shown) : shown;
      return wanted.some((each) => each.length === bytes.length && each.equals(bytes));
    } catch {
      // A key that does not deserialize is not the one that was asked for.
      return false;
    }
  };
}

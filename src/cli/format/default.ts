import { safeName } from "../../common/config/key-checks.ts";
import { withLineOf } from "../../common/config/origins.ts";
import { didYouMean } from "../../common/nearest.ts";
import type { Formatter, Sink } from "./formatter.ts";
import { findRenderer } from "./java-text.ts";

/** Kafka's DefaultMessageFormatter. */
export function defaultFormatter(properties: Record<string, string>, warn: (message: string) => void): Formatter {
  const known = new Set<string>();
  const property = (key: string) => {
    known.add(key);
    return properties[key];
  };
  const literal = (key: string, fallback: string) => Buffer.from(property(key) ?? fallback);
  const columnSeparator = literal("key.separator", "\t");
  const lineSeparator = literal("line.separator", "\n");
  const headersSeparator = literal("headers.separator", ",");
  const nullLiteral = literal("null.literal", "null");

  const field = (key: string) => {
    const name = property(key)?.trim();
    const render = name === undefined ? undefined : findRenderer(name);
    if (name !== undefined && !render) {
      warn(`${key} is none of Kafka's standard deserializers, so the bytes are printed as they are.`);
    }
    return (bytes: Uint8Array | null, sink: Sink) => {
      // Java hands the null literal to the deserializer too, so its IntegerDeserializer prints null as 1853189228.
      const shown = bytes === null ? nullLiteral : render ? render(bytes) : bytes;
      if (typeof shown === "string") sink.text(shown);
      else sink.bytes(shown);
    };
  };
  const writeKey = field("key.deserializer");
  const writeValue = field("value.deserializer");
  const writeHeader = field("headers.deserializer");

  const allColumns: Record<string, Formatter> = {
    timestamp: ({ timestampType, timestamp }, sink) =>
      sink.text(timestampType === "NoTimestampType" ? "NO_TIMESTAMP" : `${timestampType}:${timestamp}`),
    partition: ({ partition }, sink) => sink.text(`Partition:${partition}`),
    offset: ({ offset }, sink) => sink.text(`Offset:${offset}`),
    delivery: ({ deliveryCount }, sink) => sink.text(`Delivery:${deliveryCount ?? "NOT_PRESENT"}`),
    epoch: ({ leaderEpoch }, sink) => sink.text(`Epoch:${leaderEpoch ?? "NOT_PRESENT"}`),
    headers({ headers }, sink) {
      if (headers.length === 0) sink.text("NO_HEADERS");
      headers.forEach(({ key, value }, index) => {
        if (index > 0) sink.bytes(headersSeparator);
        sink.text(`${key}:`);
        writeHeader(value, sink);
      });
    },
    key: ({ key }, sink) => writeKey(key, sink),
    value: ({ value }, sink) => writeValue(value, sink),
  };
  const columns = Object.entries(allColumns)
    .filter(([name]) => (property(`print.${name}`) ?? String(name === "value")).trim().toLowerCase() === "true")
    .map(([, column]) => column);

  for (const key of Object.keys(properties)) {
    if (known.has(key)) continue;
    const message = `The formatter has no property ${safeName(properties, key)}.${didYouMean(key, known)}`;
    warn(withLineOf(properties, key, message));
  }

  const last = columns.at(-1);
  return (record, sink) => {
    for (const column of columns) {
      column(record, sink);
      sink.bytes(column === last ? lineSeparator : columnSeparator);
    }
  };
}

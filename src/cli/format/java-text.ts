import { findDeserializer } from "../../consumer/deserializers.ts";

/** Returns what Java prints for some bytes: the `toString()` of their deserialized value. */
type Renderer = (bytes: Uint8Array) => string | Uint8Array;

/** Takes the names that `key.deserializer` does. */
export function findRenderer(name: string): Renderer | undefined {
  const deserialize = findDeserializer(name);
  if (!deserialize) return undefined;
  if (name === "json") return (bytes) => JSON.stringify(deserialize(bytes));
  switch (/(\w+)Deserializer$/.exec(name)?.[1]) {
    case "Float":
      return (bytes) => floatingPointText(deserialize(bytes) as number, Math.fround);
    case "Double":
      return (bytes) => floatingPointText(deserialize(bytes) as number, Number);
    case "Bytes":
      return escapedBytes;
    case "ByteBuffer":
      return ({ length }) => `java.nio.HeapByteBuffer[pos=0 lim=${length} cap=${length}]`;
    default:
      return (bytes) => {
        const value = deserialize(bytes);
        // For a byte array Java prints the object's address, which is useless, so print the bytes.
        return value instanceof Uint8Array ? value : String(value);
      };
  }
}

/** Formats as Java 19 and later do: the fewest digits, at least two, that `narrow` reads back as the same number. */
export function floatingPointText(value: number, narrow: (value: number) => number): string {
  if (!Number.isFinite(value)) return String(value);
  if (value === 0) return Object.is(value, -0) ? "-0.0" : "0.0";
  let decimals = 1;
  while (narrow(Number(roundHalfEven(value, decimals))) !== value) decimals++;
  const scientific = roundHalfEven(value, decimals);
  const [mantissa = "", power] = scientific.split("e");
  const exponent = Number(power);
  if (exponent < -3 || exponent >= 7) return `${mantissa}E${exponent}`;
  const rounded = Number(scientific);
  return Number.isInteger(rounded) ? `${rounded}.0` : String(rounded);
}

/** Java rounds a tie to the even digit, but `toExponential` rounds it away from zero. */
function roundHalfEven(value: number, decimals: number): string {
  const tie = /^(.*[02468])50{39}(e.*)$/.exec(value.toExponential(decimals + 40));
  return tie ? `${tie[1]}${tie[2]}` : value.toExponential(decimals);
}

function escapedBytes(bytes: Uint8Array): string {
  const escaped = (character: string) => `\\x${character.charCodeAt(0).toString(16).toUpperCase().padStart(2, "0")}`;
  return Buffer.from(bytes)
    .toString("latin1")
    .replace(/[^ -~]|\\/g, escaped);
}

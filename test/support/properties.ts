import fc from "fast-check";
import { KafkaError } from "../../src/index.ts";

/** The same cases on every run. */
export const SEEDED = { seed: 20_260_101, numRuns: 200 };

/** Copies of `bytes` with a few changed, or with the end cut off. */
export function mutationsOf(bytes: Uint8Array) {
  const edit = fc.tuple(
    fc.nat(Math.max(0, bytes.length - 1)),
    fc.oneof(fc.nat(255), fc.constantFrom(0, 0x7f, 0x80, 0xff)),
  );
  const edited = fc.array(edit, { minLength: 1, maxLength: 4 }).map((edits) => {
    const copy = Uint8Array.from(bytes);
    for (const [at, value] of edits) copy[at] = value;
    return copy;
  });
  return fc.oneof(
    edited,
    fc.nat(bytes.length).map((length) => bytes.slice(0, length)),
  );
}

/** The KafkaError that `step` throws, if any. Any other error fails the test. */
export function kafkaErrorOf(step: () => unknown): KafkaError | undefined {
  try {
    step();
    return undefined;
  } catch (error) {
    if (error instanceof KafkaError) return error;
    throw error;
  }
}

import type { Clock } from "../../common/time/clock.ts";
import { formatUuid } from "../../protocol/types.ts";

/** The model's only source of time and chance, so that a seed and a manual clock decide a whole run. */
export interface Environment {
  readonly clock: Clock;
  random(): number;
}

export function randomUuid({ random }: Environment): string {
  const bytes = new Uint8Array(16).map(() => random() * 256);
  // As in Kafka, an id never starts with a dash, which a command line would take for a flag. Nor is it zero.
  bytes[0] = ((bytes[0] as number) & 0x7f) | 0x04;
  return formatUuid(bytes);
}

import { KafkaError, messageOf } from "../common/errors.ts";

export function corrupt(codec: string, reason: string, position: number): KafkaError {
  return new KafkaError("CORRUPT_MESSAGE", `Corrupt ${codec} data at byte ${position}: ${reason}`);
}

/** Wraps a library's error, which has no byte position. */
export function rejected(codec: string, cause: unknown): KafkaError {
  return new KafkaError("CORRUPT_MESSAGE", `Corrupt ${codec} data: ${messageOf(cause)}`, { cause });
}

export function tooLarge(codec: string, maxBytes: number): KafkaError {
  return new KafkaError("BATCH_TOO_LARGE", `The ${codec} data expands to more than ${maxBytes} bytes`);
}

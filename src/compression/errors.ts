import { KafkaError, messageOf } from "../common/errors.ts";

export function corrupt(codec: string, reason: string, position: number): KafkaError {
  return new KafkaError("CORRUPT_MESSAGE", `Corrupt ${codec} data at byte ${position}: ${reason}`);
}

/** For a library's error, which tells no position. */
export function rejected(codec: string, cause: unknown): KafkaError {
  return new KafkaError("CORRUPT_MESSAGE", `Corrupt ${codec} data: ${messageOf(cause)}`, { cause });
}

export function tooLarge(codec: string, maxBytes: number): KafkaError {
  return new KafkaError("BATCH_TOO_LARGE", `The ${codec} data expands to more than ${maxBytes} bytes`);
}

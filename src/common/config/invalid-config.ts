import { KafkaError } from "../errors.ts";

/** The message must quote the key that it is about, which is how `withOrigin` finds its line, and never a value. */
export function invalidConfig(message: string): KafkaError {
  return new KafkaError("INVALID_CONFIG", message);
}

import { brokerError, type Operation } from "../cluster/broker-error.ts";
import { hasCode, KafkaError } from "../common/errors.ts";
import type { RequestFuture } from "../network/request-future.ts";
import { errorCodes } from "../protocol/error-codes.ts";

export interface ErrorFields {
  readonly errorCode: number;
  readonly errorMessage?: string | null;
}

/** Makes UNKNOWN_TOPIC_OR_PARTITION not retriable. A consumer waits for a missing topic, but an admin call fails. */
export function failFastOnUnknownTopic(error: KafkaError): KafkaError {
  if (error.code !== "UNKNOWN_TOPIC_OR_PARTITION") return error;
  return new KafkaError(error.code, error.message, { topic: error.topic, partition: error.partition });
}

/** Throws the response's error, if it has one, with the broker's error message. */
export function throwIfError({ errorCode, errorMessage }: ErrorFields, operation: Operation): void {
  if (errorCode === errorCodes.NONE) return;
  const detail = [errorMessage?.trim().replace(/[^.]$/, "$&."), operation.detail].filter(Boolean).join(" ");
  throw failFastOnUnknownTopic(brokerError(errorCode, { ...operation, detail }));
}

/**
 * Tracks the changes that were sent but got no response. If the retry then fails with an error such as
 * TOPIC_ALREADY_EXISTS, the first attempt applied the change, and the call succeeds.
 */
export class LostResponses {
  readonly #sent = new Set<string>();
  readonly #lost = new Set<string>();

  /** Call this when the request is written. A request that was never sent cannot have changed anything. */
  sending(keys: readonly string[]): void {
    for (const key of keys) this.#sent.add(key);
  }

  watch<T>(key: string, outcome: RequestFuture<T>): RequestFuture<T> {
    outcome.addListener({
      onFailure: (error) => {
        if (this.#sent.delete(key) && hasCode(error, "NETWORK_EXCEPTION", "REQUEST_TIMED_OUT")) this.#lost.add(key);
      },
    });
    return outcome;
  }

  has(key: string): boolean {
    return this.#lost.has(key);
  }
}

import { brokerError, type Operation } from "../cluster/broker-error.ts";
import { hasCode, KafkaError } from "../common/errors.ts";
import type { RequestFuture } from "../network/request-future.ts";
import { errorCodes } from "../protocol/error-codes.ts";

export interface ErrorFields {
  readonly errorCode: number;
  readonly errorMessage?: string | null;
}

/** A consumer waits for a missing topic to appear. An administrator wants to be told. */
export function failFastOnUnknownTopic(error: KafkaError): KafkaError {
  if (error.code !== "UNKNOWN_TOPIC_OR_PARTITION") return error;
  return new KafkaError(error.code, error.message, { topic: error.topic, partition: error.partition });
}

/** Throws the answer's error, if it has one, with the broker's own words for it. */
export function throwIfError({ errorCode, errorMessage }: ErrorFields, operation: Operation): void {
  if (errorCode === errorCodes.NONE) return;
  const detail = [errorMessage?.trim().replace(/[^.]$/, "$&."), operation.detail].filter(Boolean).join(" ");
  throw failFastOnUnknownTopic(brokerError(errorCode, { ...operation, detail }));
}

/**
 * The changes of one call that were sent, but whose outcome never came back. If the next try is told that there is
 * nothing left to change, that is this call's own doing, and no failure.
 */
export class LostResponses {
  readonly #sent = new Set<string>();
  readonly #lost = new Set<string>();

  /** To be called as the request is written: one that never left has changed nothing. */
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

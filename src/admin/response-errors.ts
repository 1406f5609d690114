import { brokerError, type Operation } from "../cluster/broker-error.ts";
import { hasCode, KafkaError } from "../common/errors.ts";
import type { RequestFuture } from "../network/request-future.ts";
import { type ErrorName, errorCodes, errorName } from "../protocol/error-codes.ts";

export interface ErrorFields {
  readonly errorCode: number;
  readonly errorMessage?: string | null;
}

/** Makes UNKNOWN_TOPIC_OR_PARTITION not retriable. A consumer waits for a missing topic, but an admin call fails. */
export function failFastOnUnknownTopic(error: KafkaError): KafkaError {
  return error.code === "UNKNOWN_TOPIC_OR_PARTITION" ? notRetriable(error) : error;
}

function notRetriable(error: KafkaError): KafkaError {
  return new KafkaError(error.code, error.message, { topic: error.topic, partition: error.partition });
}

/** What a call knows about some error codes: what to do about each. Those codes are not retried. */
export type FinalErrors = Partial<Record<ErrorName, string>>;

/** Throws the response's error, if it has one, with the broker's error message. */
export function throwIfError(
  { errorCode, errorMessage }: ErrorFields,
  operation: Operation,
  final: FinalErrors = {},
): void {
  if (errorCode === errorCodes.NONE) return;
  const advice = final[errorName(errorCode)];
  const detail = [errorMessage?.trim().replace(/[^.]$/, "$&."), operation.detail, advice].filter(Boolean).join(" ");
  const error = brokerError(errorCode, { ...operation, detail });
  throw advice ? notRetriable(error) : failFastOnUnknownTopic(error);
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

  /** For a call on one thing. `send` passes its body through `sending` when the request is written. */
  watchOne<Answer, T>(
    send: (sending: <Body>(body: Body) => Body) => RequestFuture<Answer>,
    read: (answer: Answer, wasLost: boolean) => T,
  ): RequestFuture<T> {
    const answer = send((body) => {
      this.sending([""]);
      return body;
    });
    return this.watch(
      "",
      answer.compose((each) => read(each, this.has(""))),
    );
  }

  has(key: string): boolean {
    return this.#lost.has(key);
  }
}

import type { ErrorName } from "../../protocol/error-codes.ts";

/** What a broker answers with an error code. It is thrown inside the model, and never reaches a user's code. */
export class Refusal extends Error {
  readonly error: ErrorName;

  /** `message` goes to the client, in the APIs that have a place for one. */
  constructor(error: ErrorName, message = "") {
    super(message);
    this.error = error;
  }
}

export function refuse(error: ErrorName, message?: string): never {
  throw new Refusal(error, message);
}

/** Runs `work`, with some of its errors given other names. Kafka does so for clients that predate an error. */
export function renaming<T>(names: Partial<Record<ErrorName, ErrorName | false>>, work: () => T): T {
  try {
    return work();
  } catch (error) {
    const name = error instanceof Refusal && names[error.error];
    throw name ? new Refusal(name, error.message) : error;
  }
}

import { KafkaError } from "../index.ts";

/** The value or the error for each item of an admin call on several items. */
export async function outcomesOf<T>(call: Promise<T[]>): Promise<(T | KafkaError)[]> {
  try {
    return await call;
  } catch (error) {
    if (!(error instanceof KafkaError) || !error.results) throw error;
    return error.results.map((result) => {
      if (result.status === "fulfilled") return result.value as T;
      if (result.reason instanceof KafkaError) return result.reason;
      throw result.reason;
    });
  }
}

export async function outcomeOf<T>(call: Promise<T>): Promise<T | KafkaError> {
  try {
    return await call;
  } catch (error) {
    if (error instanceof KafkaError) return error;
    throw error;
  }
}

export const errorIn = (outcome: unknown) => (outcome instanceof KafkaError ? outcome : undefined);

export const errorJson = (error: KafkaError | undefined) =>
  error ? { code: error.code, message: error.message } : null;

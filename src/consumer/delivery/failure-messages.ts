import { KafkaError, messageOf, type RawRecord } from "../../common/errors.ts";
import { nameOf } from "../../common/topic-partition.ts";
import { classNameOf } from "./dead-letter-headers.ts";

type Place = Pick<RawRecord, "topic" | "partition" | "offset">;

const MAX_LOGGED_LENGTH = 300;

export function describe(at: Place, count: number): string {
  return `${count > 1 ? `the batch of ${count} records from ` : ""}offset ${at.offset} of ${nameOf(at)}`;
}

export function kindOf(error: unknown): string {
  const code = (error as { code?: unknown } | null | undefined)?.code;
  return `${classNameOf(error)}${typeof code === "string" && /^\w{1,64}$/.test(code) ? ` (${code})` : ""}`;
}

/** The error's message, unless it is a parser's: that of `JSON.parse` quotes the record. */
export function detailOf(error: unknown): string {
  const message = error instanceof SyntaxError ? "" : messageOf(error);
  return (
    message && ` The error: ${message.slice(0, MAX_LOGGED_LENGTH)}${message.length > MAX_LOGGED_LENGTH ? "..." : ""}`
  );
}

export function handlerError(error: unknown, at: Place, isBatch: boolean): KafkaError {
  const { topic, partition, offset } = at;
  const where = `${isBatch ? "the batch that starts at " : ""}${describe(at, 1)}`;
  const message = `The handler failed on ${where}: ${messageOf(error)}`;
  return new KafkaError("HANDLER_FAILED", message, { topic, partition, offset, cause: error });
}

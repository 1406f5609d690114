import { KafkaError } from "../../index.ts";
import { CommandFailure, hasJavaException, javaException } from "../java-exceptions.ts";
import type { Report } from "../report.ts";
import { CONSUMER_GROUPS, type GroupKind } from "./kind.ts";

/** `message` has the words of Kafka's tool, which scripts search for. `advice` is our own. */
export function fail(report: Report, message: string, ...advice: string[]): void {
  report.fail(`Error: ${message}`, ...advice);
}

/** For what ends Kafka's tool with an exception. */
export function failCommand(report: Report, reason: string, advice: string, kind: GroupKind): void {
  fail(report, `Executing ${kind.name} group command failed due to ${reason}`, advice);
}

export function failWith(report: Report, error: KafkaError, kind: GroupKind = CONSUMER_GROUPS): void {
  if (hasJavaException(error)) failCommand(report, javaException(error), error.message, kind);
  else fail(report, error.message);
}

/** Reports the error that ends an action, in the words of Kafka's tool. */
export async function reportingFailure(report: Report, kind: GroupKind, action: Promise<void>): Promise<void> {
  try {
    await action;
  } catch (error) {
    if (error instanceof CommandFailure) failCommand(report, error.message, error.advice, kind);
    else if (error instanceof KafkaError) failWith(report, error, kind);
    else throw error;
  }
}

import type { KafkaError } from "../../index.ts";
import { hasJavaException, javaException } from "../java-exceptions.ts";
import type { Report } from "../report.ts";

/** `message` has the words of Kafka's tool, which scripts search for. `advice` is our own. */
export function fail(report: Report, message: string, ...advice: string[]): void {
  report.fail(`Error: ${message}`, ...advice);
}

/** For what ends Kafka's tool with an exception. */
export function failCommand(report: Report, reason: string, advice: string): void {
  fail(report, `Executing consumer group command failed due to ${reason}`, advice);
}

export function failWith(report: Report, error: KafkaError): void {
  if (hasJavaException(error)) failCommand(report, javaException(error), error.message);
  else fail(report, error.message);
}

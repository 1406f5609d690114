import { printable } from "../../common/text.ts";
import type { KafkaError } from "../../index.ts";
import { jsonLine, printLines } from "../print.ts";
import { printDiagnostic } from "../stderr.ts";
import type { Flags } from "./flags.ts";
import { hasJavaException, javaException } from "./java-exceptions.ts";

/**
 * The command's output and exit status. Kafka's tool prints errors among its results and exits with 0, so a script
 * cannot tell that it failed. Here they go to standard error, and the status is 1.
 */
export class Report {
  readonly #isJson: boolean;
  /** Whether programs read every line of standard output as data. */
  readonly #isData: boolean;
  status = 0;

  constructor({ json, export: isCsv }: Flags) {
    this.#isJson = json ?? false;
    this.#isData = json ?? isCsv ?? false;
  }

  print(objects: readonly object[], lines: () => string[]): Promise<void> {
    return printLines(this.#isJson ? objects.map(jsonLine) : lines().map(printable));
  }

  /** One of the notices that Kafka's tool prints among its results. */
  async notice(text: string): Promise<void> {
    if (this.#isData) printDiagnostic(text);
    else await printLines(["", printable(text)]);
  }

  /** `message` has the words of Kafka's tool, which scripts search for. `advice` is our own. */
  fail(message: string, advice?: string): void {
    this.status = 1;
    printDiagnostic(`Error: ${message}`);
    if (advice !== undefined) printDiagnostic(advice);
  }

  /** For what ends Kafka's tool with an exception. */
  failCommand(reason: string, advice: string): void {
    this.fail(`Executing consumer group command failed due to ${reason}`, advice);
  }

  failWith(error: KafkaError): void {
    if (hasJavaException(error)) this.failCommand(javaException(error), error.message);
    else this.fail(error.message);
  }
}

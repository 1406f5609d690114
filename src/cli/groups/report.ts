import { printable } from "../../common/text.ts";
import type { KafkaError } from "../../index.ts";
import { jsonLine, printLines } from "../print.ts";
import { printDiagnostic } from "../stderr.ts";
import { hasJavaException } from "./java-exceptions.ts";

/**
 * The command's output and exit status. If the cluster rejects an operation, Kafka's tool prints the error on standard
 * output and exits with 0, and so do we. With `--json`, standard output holds only data and the exit status is 1.
 */
export class Report {
  readonly isJson: boolean;
  status = 0;

  constructor(isJson: boolean) {
    this.isJson = isJson;
  }

  print(objects: readonly object[], lines: () => string[]): Promise<void> {
    return printLines(this.isJson ? objects.map(jsonLine) : lines().map(printable));
  }

  /** One of the notices that Kafka's tool prints among its results. */
  async notice(text: string): Promise<void> {
    if (this.isJson) printDiagnostic(text);
    else await printLines(["", printable(text)]);
  }

  async printError(message: string, advice?: string): Promise<void> {
    if (this.isJson) this.status = 1;
    if (!this.isJson || advice === undefined) await this.notice(`Error: ${message}`);
    if (advice !== undefined) printDiagnostic(advice);
  }

  /**
   * Sets the exit status when one of several items fails. An error with no known Java exception always gives status 1.
   */
  failed(error: KafkaError): void {
    if (this.isJson || !hasJavaException(error)) this.status = 1;
  }
}

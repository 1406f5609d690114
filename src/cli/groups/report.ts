import { printable } from "../../common/text.ts";
import type { KafkaError } from "../../index.ts";
import { jsonLine, printLines } from "../print.ts";
import { printDiagnostic } from "../stderr.ts";
import { hasJavaException } from "./java-exceptions.ts";

/**
 * What the command prints, and its exit status. When the cluster says no, Kafka's tool says so on standard output and
 * exits with 0, and so do we; but under `--json`, standard output is all data, and the status tells.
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

  /** For the failure of one thing among several, which the results show. One that is no refusal is never passed over. */
  failed(error: KafkaError): void {
    if (this.isJson || !hasJavaException(error)) this.status = 1;
  }
}

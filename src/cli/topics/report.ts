import { printable } from "../../common/text.ts";
import { KafkaError } from "../../index.ts";
import { jsonLine, printLines } from "../print.ts";
import { printDiagnostic } from "../stderr.ts";
import type { Flags } from "./flags.ts";

/** What the command prints, and its exit status. Under `--json`, standard output is all data. */
export class Report {
  readonly #isJson: boolean;
  /** Whether programs read every line of standard output as data, so that an error must not appear there. */
  readonly #isData: boolean;
  status = 0;

  constructor({ json, list }: Flags) {
    this.#isJson = json ?? false;
    this.#isData = json ?? list ?? false;
  }

  /** A row is a line, whose fields have tabs between them. */
  print(objects: readonly object[], rows: () => string[][] = () => []): Promise<void> {
    return printLines(this.#isJson ? objects.map(jsonLine) : rows().map((row) => row.map(printable).join("\t")));
  }

  /** Says what was changed. It goes to standard error, because Kafka's tool prints nothing here. */
  changed(text: string): void {
    if (!this.#isJson) printDiagnostic(text);
  }

  /** One of the notices that Kafka's tool prints among its results. */
  async notice(text: string): Promise<void> {
    if (this.#isJson) printDiagnostic(text);
    else await printLines([printable(text)]);
  }

  /**
   * Kafka's tool prints its first failure on standard output, where scripts look for it, so we do too. Every failure
   * also goes to standard error.
   */
  async fail(message: string, javaMessage: string): Promise<void> {
    const isFirst = this.status === 0;
    this.status = 1;
    if (isFirst && !this.#isData) await this.notice(`Error while executing topic command : ${javaMessage}`);
    printDiagnostic(message);
  }

  async failWith(outcomes: readonly unknown[]): Promise<void> {
    const errors = outcomes.filter((outcome) => outcome instanceof KafkaError);
    const distinct = new Map(errors.map((error) => [error.message, error]));
    for (const error of distinct.values()) await this.fail(error.message, brokerMessage(error));
  }
}

/** Java prints only the broker's error message. In our message, that text follows the error code. */
function brokerMessage({ code, message }: KafkaError): string {
  return message.split(`: ${code}. `)[1] ?? message;
}

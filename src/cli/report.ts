import { printable } from "../common/text.ts";
import { KafkaError } from "../index.ts";
import { jsonLine, printLines } from "./print.ts";
import { printDiagnostic } from "./stderr.ts";

/** A line of text, or its fields, which get tabs between them. Any other control character is escaped. */
export type Line = string | readonly string[];

export const textOf = (line: Line) => (typeof line === "string" ? printable(line) : line.map(printable).join("\t"));

/**
 * A tool's output and exit status. Kafka's tools often print errors among their results and exit with 0, so a script
 * cannot tell that they failed. Here errors go to standard error, and the status is 1.
 */
export class Report {
  readonly isJson: boolean;
  /** Whether programs read every line of standard output as data, as with `--json` or CSV. */
  readonly isData: boolean;
  #hasFailed = false;

  constructor(isJson: boolean, isData = false) {
    this.isJson = isJson;
    this.isData = isJson || isData;
  }

  get status(): number {
    return this.#hasFailed ? 1 : 0;
  }

  /** Prints a result: `objects` with `--json`, and otherwise `lines`. */
  print(objects: readonly object[], lines: () => readonly Line[] = () => []): Promise<void> {
    return printLines(this.isJson ? objects.map(jsonLine) : lines().map(textOf));
  }

  /** For a remark that Kafka's tool prints among its results. It goes to standard error if those are data. */
  async notice(...lines: Line[]): Promise<void> {
    if (!this.isData) return printLines(lines.map(textOf));
    for (const line of lines.flat()) if (line.trim() !== "") printDiagnostic(line);
  }

  /** The tool goes on, and exits with 1 in the end. */
  fail(...messages: string[]): void {
    this.#hasFailed = true;
    for (const message of messages) printDiagnostic(message);
  }

  /** Fails with each distinct error among the outcomes of a call, and returns the values. */
  successes<T>(outcomes: readonly (T | KafkaError)[]): T[] {
    const errors = outcomes.filter((outcome) => outcome instanceof KafkaError);
    for (const message of new Set(errors.map((error) => error.message))) this.fail(message);
    return outcomes.filter((outcome): outcome is T => !(outcome instanceof KafkaError));
  }
}

import { printable } from "../common/text.ts";

type Cell = string | number | bigint | boolean | null;

/**
 * `width` is the minimum width. A column that `grows` fits its widest cell. In other columns, a wide cell overflows.
 */
type Column<Row> = readonly [title: string, width: number, cell: (row: Row) => Cell, grows?: "grows"];

/** A heading and rows, spaced as Kafka's group tools space them, trailing blanks included. */
export function table<Row>(columns: readonly (Column<Row> | false)[], rows: readonly Row[]): string[] {
  return paddedCells(columns, rows).map((cells) => cells.join(" "));
}

/** The layout of Kafka's `prettyPrintTable`: each column fits its widest cell, and ends with a tab. */
export function tabbedTable<Row>(
  columns: readonly (readonly [title: string, cell: (row: Row) => Cell])[],
  rows: readonly Row[],
): string[][] {
  const growing = columns.map(([title, cell]): Column<Row> => [title, title.length, cell, "grows"]);
  return paddedCells(growing, rows).map((cells) => [...cells, ""]);
}

function paddedCells<Row>(columns: readonly (Column<Row> | false)[], rows: readonly Row[]): string[][] {
  const padded = columns
    .filter((column) => column !== false)
    .map(([title, least, cell, grows]) => {
      const cells = rows.map((row) => printable(String(cell(row) ?? "-")));
      const width = grows ? cells.reduce((widest, { length }) => Math.max(widest, length), least) : least;
      return [title, ...cells].map((text) => text.padEnd(width));
    });
  return Array.from({ length: rows.length + 1 }, (_, at) => padded.map((cells) => cells[at] as string));
}

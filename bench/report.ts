export function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/** A figure that could not be measured is a dash. */
export function fixed(value: number, digits = 2): string {
  if (!Number.isFinite(value)) return "-";
  return value.toLocaleString("en-US", { minimumFractionDigits: digits, maximumFractionDigits: digits });
}

export const whole = (value: number) => fixed(value, 0);

export function range(values: number[], digits = 0): string {
  return values.length ? `${fixed(Math.min(...values), digits)}-${fixed(Math.max(...values), digits)}` : "-";
}

/** Markdown, with figures in every column but the first. */
export function printTable(head: string[], rows: string[][]): void {
  if (rows.length === 0) return;
  const rule = head.map((_, at) => (at === 0 ? "---" : "--:"));
  console.log(`${[head, rule, ...rows].map((cells) => `| ${cells.join(" | ")} |`).join("\n")}\n`);
}

/** A miss makes the benchmark fail, once it has printed the rest. */
export function printTarget(target: string, found: string, isMet: boolean): void {
  console.log(`Target: ${target}. ${isMet ? "Met" : "MISSED"}: ${found}.\n`);
  if (!isMet) process.exitCode = 1;
}

export function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

export const whole = (value: number) => Math.round(value).toLocaleString("en-US");

/** Markdown, with figures in every column but the first. */
export function printTable(head: string[], rows: string[][]): void {
  const rule = head.map((_, at) => (at === 0 ? "---" : "--:"));
  console.log(`${[head, rule, ...rows].map((cells) => `| ${cells.join(" | ")} |`).join("\n")}\n`);
}

/** A miss makes the benchmark fail, once it has printed the rest. */
export function printTarget(target: string, found: string, isMet: boolean): void {
  console.log(`Target: ${target}. ${isMet ? "Met" : "MISSED"}: ${found}.\n`);
  if (!isMet) process.exitCode = 1;
}

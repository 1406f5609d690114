import { setStatusLine } from "./stderr.ts";
import { formatDuration } from "./time.ts";

const INTERVAL_MS = 1000;

export interface Progress {
  readonly records: number;
  /** How much is done, from 0 to 1, if the end is known. */
  readonly fraction?: number;
}

/** Runs `work`. If standard error is a terminal, shows there how far it is, from its first second until it ends. */
export async function withProgress<T>(work: () => Promise<T>, sample: () => Progress): Promise<T> {
  if (!process.stderr.isTTY || process.env.TERM === "dumb") return work();
  const startedAt = performance.now();
  const show = () => {
    const progress = sample();
    if (progress.records > 0) setStatusLine(progressText(progress, performance.now() - startedAt));
  };
  const timer = setInterval(show, INTERVAL_MS);
  try {
    return await work();
  } finally {
    clearInterval(timer);
    setStatusLine("");
  }
}

function progressText({ records, fraction }: Progress, elapsedMs: number): string {
  const number = (value: number) => Math.round(value).toLocaleString("en-US");
  const text = `${number(records)} records, ${number((records * 1000) / elapsedMs)} a second`;
  if (!fraction || fraction > 1) return text;
  return `${text}, ${Math.floor(fraction * 100)}%, ${formatDuration((elapsedMs * (1 - fraction)) / fraction)} left`;
}

import type { FileWindow } from "./file-window.ts";

/** One line of output in both forms, each made only if it is wanted. A line with no `json` is left out of `--json`. */
export interface Row {
  text(): string;
  json?(): object;
}

/** One file that is being dumped. */
export interface Dump {
  readonly path: string;
  readonly file: FileWindow;
  /** The number in the file's name, if it has one. */
  readonly baseOffset: bigint | undefined;
  /** Reports damage, which makes the exit status 1. */
  fail(message: string): void;
  /** Reports what may have an innocent cause. */
  warn(message: string): void;
}

export const textRow = (text: string): Row => ({ text: () => text });

/** The "name: value name: value" of most lines. */
export function pairs(fields: object): string {
  let text = "";
  for (const [name, value] of Object.entries(fields)) text += `${text && " "}${name}: ${value}`;
  return text;
}

export const optionalLong = (value: bigint | null) =>
  value === null ? "OptionalLong.empty" : `OptionalLong[${value}]`;

/** Sequence numbers wrap from 2^31 - 1 to 0. */
export const sequenceAfter = (base: number, delta: number) => (base < 0 ? -1 : (base + delta) & 0x7fffffff);

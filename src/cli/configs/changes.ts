import { withLineOf } from "../../common/config/origins.ts";
import { atMostOne } from "../flag-rules.ts";
import { usageError } from "../flags.ts";
import { readPropertiesFile } from "../properties.ts";
import type { Flags } from "./flags.ts";

export interface Changes {
  readonly set: Record<string, string>;
  readonly delete: string[];
}

const KEY = /^[\w$.-]+$/;
/** A bracket closes a value only before the next key or the end, so the value may have brackets of its own. */
const PAIR = /\s*([\w$.-]+)\s*=\s*(?:\[(.*?)\]\s*(?=,\s*[\w$.-]+\s*=|,?\s*$)|(?![\s[])([^,]*))(?:,\s*|$)/sy;

/** Errors repeat nothing that was typed: a part of a password can look like a key. */
export function changesOf(flags: Flags): Changes {
  atMostOne(flags, ["add-config", "add-config-file"]);
  const path = flags["add-config-file"];
  const set = path === undefined ? parseAddConfig(flags["add-config"] ?? "") : readPropertiesFile(path);
  const badKey = Object.keys(set).find((key) => !KEY.test(key));
  if (badKey !== undefined) {
    throw usageError(withLineOf(set, badKey, "A config's name has only letters, digits and . _ - $"));
  }
  const deleted = (flags["delete-config"] ?? []).flatMap((list) => list.split(",").flatMap((key) => key.trim() || []));
  if (!deleted.every((key) => KEY.test(key)))
    throw usageError("--delete-config takes names with commas, and no values.");
  if (Object.keys(set).length + deleted.length === 0) {
    throw usageError(
      path === undefined
        ? "--alter needs --add-config, --add-config-file or --delete-config."
        : `${path} has no configs.`,
    );
  }
  return { set, delete: [...new Set(deleted)] };
}

export function parseAddConfig(text: string): Record<string, string> {
  const pairs: [string, string][] = [];
  for (PAIR.lastIndex = 0; PAIR.lastIndex < text.length; ) {
    const [, key, bracketed, plain] = PAIR.exec(text) ?? [];
    if (key === undefined) {
      throw usageError(
        `Item ${pairs.length + 1} of --add-config is not key=value. Put a value with commas in brackets: key=[a,b].`,
      );
    }
    pairs.push([key, (bracketed ?? (plain as string)).trim()]);
  }
  return Object.fromEntries(pairs);
}

import { didYouMean } from "../../common/nearest.ts";
import { API_NAMES, findApiName } from "../../debug/wire/api-names.ts";
import { type Exchange, firstOf } from "../../debug/wire/frame.ts";
import type { Summary } from "../../debug/wire/summary.ts";
import { type Flag, type FlagValues, usageError } from "../flags.ts";

export const FILTER_FLAGS = {
  api: { value: "name", repeats: true, help: "Only this API, such as Fetch" },
  topic: { value: "name", repeats: true, help: "Only exchanges that name this topic" },
  group: { value: "id", repeats: true, help: "Only exchanges that name this group" },
  client: { value: "id", repeats: true, formerly: "client-id", help: "Only exchanges of this client" },
  errors: { help: "Only exchanges with an error code, a frame that cannot be decoded, a corrupt batch or no answer" },
} as const satisfies Record<string, Flag>;

export type Filter = (exchange: Exchange, summary: () => Summary) => boolean;

/** Undefined if no filter flag is given. An exchange must match every flag, and any one of each flag's values. */
export function filterOf({ api, topic, group, client, errors }: FlagValues<typeof FILTER_FLAGS>): Filter | undefined {
  if (!(api || topic || group || client || errors)) return undefined;
  const apis = api?.flatMap((list) => list.split(",")).map(parseApi);
  const topics = topic?.flatMap((list) => list.split(",")).map((name) => name.trim());
  return (exchange, summary) =>
    (apis?.includes(firstOf(exchange).api) ?? true) &&
    (client?.includes(firstOf(exchange).clientId ?? "") ?? true) &&
    (topics?.some((name) => summary().topics.has(name)) ?? true) &&
    (group?.some((id) => summary().groups.has(id)) ?? true) &&
    (!errors || summary().errors.size > 0);
}

export function parseApi(typed: string): string {
  const name = findApiName(typed.trim());
  if (name === undefined) throw usageError(`There is no API "${typed}".${didYouMean(typed, API_NAMES, String)}`);
  return name;
}

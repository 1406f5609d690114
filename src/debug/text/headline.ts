import { counted, printable } from "../../common/text.ts";
import { type Exchange, type Frame, firstOf } from "../wire/frame.ts";
import type { Summary } from "../wire/summary.ts";
import { showDuration, showList, showTime } from "./values.ts";

/** An exchange on one line. */
export function headlineOf(exchange: Exchange, summary: Summary): string {
  const frame = firstOf(exchange);
  const parts = [
    showTime(frame.time),
    `#${frame.connection} ${frame.clientId ?? "-"} > ${frame.broker}`,
    apiOf(frame),
    outcomeOf(exchange),
    subjectOf(summary),
    [...summary.errors].join(" "),
  ];
  return printable(parts.filter((part) => part !== "").join("  "));
}

export function apiOf({ api, version }: Pick<Frame, "api" | "version">): string {
  return version < 0 ? api : `${api} v${version}`;
}

export function outcomeOf({ request, response, unanswered, time }: Exchange): string {
  if (!request) return "";
  const waited = showDuration(time - request.time);
  if (!unanswered) return response ? waited : "";
  if (unanswered === "its answer was not captured") return unanswered;
  return `${unanswered} after ${waited}${response ? `, answered after ${showDuration(response.time - request.time)}` : ""}`;
}

export function subjectOf({ groups, topics, records }: Summary): string {
  const parts = [
    groups.size > 0 && `group ${showList(groups)}`,
    topics.size > 0 && `topic ${showList(topics)}`,
    records > 0 && counted(records, "record"),
  ];
  return parts.filter(Boolean).join(", ");
}

import { counted, printable } from "../../common/text.ts";
import { type Exchange, type Frame, firstOf } from "../wire/frame.ts";
import { UNKNOWN } from "../wire/message.ts";
import type { Summary } from "../wire/summary.ts";
import { showDuration, showList, showMessage, showTime } from "./values.ts";

/** An exchange on one line. */
export function headlineOf(exchange: Exchange, summary: Summary): string {
  const frame = firstOf(exchange);
  const parts = [
    showTime(frame.time),
    `#${frame.connection} ${frame.clientId ?? "-"} > ${frame.broker}`,
    apiOf(frame),
    outcomeOf(exchange),
    subjectOf(summary),
    errorsOf(summary),
  ];
  return printable(parts.filter((part) => part !== "").join("  "));
}

export function apiOf({ api, version }: Pick<Frame, "api" | "version">): string {
  return version < 0 ? api : `${api} v${version}`;
}

export function outcomeOf({ request, response, unanswered, time }: Exchange): string {
  if (!request) return response?.api === UNKNOWN.api && !response.error ? "a response with no request" : "";
  const waited = showDuration(time - request.time);
  if (!unanswered) return response ? waited : "";
  if (unanswered === "its answer was not captured") return unanswered;
  return `${unanswered} after ${waited}${response ? `, answered after ${showDuration(response.time - request.time)}` : ""}`;
}

export function errorsOf({ errors, messages }: Summary): string {
  return Array.from(errors, (error) => {
    const message = messages.get(error);
    return message === undefined ? error : `${error} ${showMessage(message)}`;
  }).join(" ");
}

export function subjectOf({ groups, transactionalIds, topics, records, offsets }: Summary): string {
  const parts = [
    groups.size > 0 && `group ${showList(groups)}`,
    transactionalIds.size > 0 && `transactional id ${showList(transactionalIds)}`,
    topics.size > 0 && `topic ${showList(topics)}`,
    // A share consumer is sent whole batches, and may use only what it has acquired of them.
    records > 0 && !offsets.has("acquired") && counted(records, "record"),
    ...Array.from(offsets, ([word, count]) => `${count} ${word}`),
  ];
  return parts.filter(Boolean).join(", ");
}

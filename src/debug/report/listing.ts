import { printable } from "../../common/text.ts";
import { describePath } from "../../protocol/path.ts";
import { apiOf, errorsOf, outcomeOf, subjectOf } from "../text/headline.ts";
import { bufferOf, showSpan, showTime } from "../text/values.ts";
import { type Exchange, type Frame, firstOf, framesOf } from "../wire/frame.ts";
import { deepSpansOf } from "../wire/spans.ts";
import type { Summary } from "../wire/summary.ts";
import type { TopicNames } from "../wire/topic-names.ts";
import { anchorOf } from "./finding.ts";

/** The most bytes shown of each frame. `decode --hex` shows the rest. */
const MAX_BYTES = 2048;
/** Limits for ordinary exchanges. Errors and membership requests, which findings link to, get the same amount again. */
const MAX_ROWS = 1500;
const MAX_CHARACTERS = 6_000_000;
const MEMBERSHIP = ["JoinGroup", "SyncGroup", "LeaveGroup", "InitProducerId"];

/** The exchanges that the page lists, as the JSON that its script reads. */
export class Listing {
  readonly anchors = new Set<string>();
  frames = 0;
  readonly #names: TopicNames;
  readonly #rows: { time: number; json: string }[] = [];
  readonly #spent = { ordinary: { rows: 0, characters: 0 }, notable: { rows: 0, characters: 0 } };

  constructor(names: TopicNames) {
    this.#names = names;
  }

  /** The JSON, escaped so that it is safe inside a script element. */
  get json(): string {
    const rows = this.#rows.toSorted((a, b) => a.time - b.time).map(({ json }) => json);
    return `[${rows.join(",\n")}]`.replaceAll("<", "\\u003c");
  }

  onExchange(exchange: Exchange, summary: Summary): void {
    const frame = firstOf(exchange);
    const { ordinary, notable } = this.#spent;
    const { memberEpoch = 1 } = (frame.body ?? {}) as { memberEpoch?: number };
    const isJoinOrLeave = MEMBERSHIP.includes(frame.api) || (frame.api.endsWith("Heartbeat") && memberEpoch <= 0);
    const isNotable = summary.errors.size > 0 || isJoinOrLeave;
    const spent = (isNotable ? [ordinary, notable] : [ordinary]).find(
      ({ rows, characters }) => rows < MAX_ROWS && characters < MAX_CHARACTERS,
    );
    if (!spent) return;
    const cells = [
      showTime(frame.time),
      frame.clientId ?? "",
      apiOf(frame),
      outcomeOf(exchange),
      subjectOf(summary),
      errorsOf(summary),
    ];
    const json = JSON.stringify({
      anchor: anchorOf(frame),
      api: frame.api,
      cells: cells.map(printable),
      route: printable(`connection ${frame.connection} to ${frame.broker}`),
      frames: framesOf(exchange).map((each) => this.#describe(each)),
    });
    spent.rows++;
    spent.characters += json.length;
    this.frames += framesOf(exchange).length;
    this.anchors.add(anchorOf(frame));
    this.#rows.push({ time: frame.time, json });
  }

  #describe(frame: Frame): object {
    const fields: [start: number, end: number, path: string, value: string][] = [];
    for (const span of deepSpansOf(frame)) {
      if (span.start >= MAX_BYTES) break;
      fields.push([span.start, span.end, describePath(span.path), showSpan(span, this.#names)]);
    }
    const { direction, bytes, error } = frame;
    return { direction, size: bytes.length, hex: bufferOf(bytes).toString("hex", 0, MAX_BYTES), fields, error };
  }
}

import { nameOf } from "../../../common/topic-partition.ts";
import type { KafkaError } from "../../../index.ts";
import { usageError } from "../../flags.ts";
import { readTextFile } from "../../text-file.ts";
import type { PlannedOffset } from "./plan.ts";

/** The CSV that `--export` writes and `--from-file` reads. */
export interface PlanFile {
  readonly path: string;
  /** The rows before the first bad line. */
  readonly rows: (PlannedOffset & { readonly line: number })[];
  /** What is wrong with each bad line. */
  readonly faults: string[];
}

const COLUMNS = {
  group: /^(?:consumer)?group(?:id|name)?$/,
  topic: /^topic(?:name)?$/,
  partition: /^partition(?:id)?$/,
  offset: /^(?:new|current|committed)?offset$/,
};

interface Layout {
  readonly width: number;
  /** The index of each column. Only the group column may be missing; its index is then -1. */
  readonly places: Record<keyof typeof COLUMNS, number>;
}

/** Lines to skip: comments, Excel's `sep=`, and the notices that the `--export` of Kafka's tool prints among its rows. */
const NOT_DATA =
  /^(?:#|sep=.$|Warn: Partition \d+ from topic |Error: (?:Assignments can only be reset|No reset plan for group) )/;
const MAX_OFFSET = 2n ** 63n - 1n;
const MAX_PARTITION = 2n ** 31n - 1n;
const FAULTS_SHOWN = 10;

class BadLine extends Error {}

/** `onlyGroup` is the group of lines that name none. */
export function readPlanFile(path: string, onlyGroup: string | undefined): PlanFile {
  const plan = { path, ...parsePlan(readTextFile(path, /^\s*#/), onlyGroup) };
  if (plan.rows.length + plan.faults.length === 0) throw usageError(`${path} has no offsets in it.`);
  return plan;
}

export function badLinesError({ path, faults }: PlanFile): KafkaError | undefined {
  if (faults.length === 0) return undefined;
  const shown = faults.slice(0, FAULTS_SHOWN).map((fault) => `${path}, ${fault}`);
  const rest = faults.length > FAULTS_SHOWN ? [`${faults.length - FAULTS_SHOWN} more lines are bad.`] : [];
  return usageError([...shown, ...rest, "No offset was changed."].join("\n"));
}

export function parsePlan(text: string, onlyGroup: string | undefined): Omit<PlanFile, "path"> {
  const rows: PlanFile["rows"] = [];
  const faults: string[] = [];
  const seen = new Map<string, PlanFile["rows"][number]>();
  let layout: Layout | undefined;

  for (const [at, untrimmed] of text.split(/\r\n?|\n/).entries()) {
    // Also removes a byte order mark, which may be on any line if files were concatenated.
    const content = untrimmed.replace(/^[ \uFEFF]+/, "");
    if (NOT_DATA.test(content)) continue;
    try {
      const fields = splitFields(content);
      if (fields.length === 0) continue;
      const header = layoutOfHeader(fields);
      layout = header ?? layout ?? layoutOfRow(fields);
      if (header) continue;

      const row = { ...readRow(fields, layout, onlyGroup), line: at + 1 };
      const key = `${nameOf(row)} ${row.group}`;
      const earlier = seen.get(key);
      if (earlier && earlier.offset !== row.offset) {
        throw new BadLine(`line ${earlier.line} gives ${nameOf(row)} another offset.`);
      }
      if (earlier) continue;
      seen.set(key, row);
      if (faults.length === 0) rows.push(row);
    } catch (error) {
      if (!(error instanceof BadLine)) throw error;
      faults.push(`line ${at + 1}: ${error.message}`);
    }
  }
  return { rows, faults };
}

/** The fields of a line, without empty ones at its end. */
function splitFields(line: string): string[] {
  // Spreadsheets may use semicolons or tabs. The last such character is the delimiter, because only a group id may
  // contain one, and the group is never the last field.
  const marks = line
    .trimEnd()
    .replace(/"[^"]*"/g, "")
    .match(/[,;\t]/g);
  const delimiter = marks?.at(-1) ?? ",";
  const field = new RegExp(`(?: *"([^"]*(?:""[^"]*)*)"[^\\S${delimiter}]*|([^"${delimiter}]*))(${delimiter}|$)`, "y");
  const fields: string[] = [];
  for (let more = true; more; ) {
    const match = field.exec(line);
    if (!match) throw new BadLine("a quote is not closed, or is in the middle of a field.");
    const [, quoted, bare = "", end] = match;
    fields.push(quoted?.replaceAll('""', '"') ?? bare.trim());
    more = end !== "";
  }
  while (fields.at(-1) === "") fields.pop();
  return fields;
}

function layoutOfHeader(fields: string[]): Layout | undefined {
  const names = fields.map((field) => field.toLowerCase().replace(/[\s_.-]/g, ""));
  const placeOf = (column: RegExp) => names.findIndex((name) => column.test(name));
  const [group = -1, topic = -1, partition = -1, offset = -1] = Object.values(COLUMNS).map(placeOf);
  if (topic < 0 || partition < 0 || offset < 0) return undefined;
  for (const [name, column] of Object.entries(COLUMNS)) {
    if (names.filter((each) => column.test(each)).length > 1) throw new BadLine(`two columns could be the ${name}.`);
  }
  return { width: fields.length, places: { group, topic, partition, offset } };
}

function layoutOfRow({ length: width }: string[]): Layout {
  if (width !== 3 && width !== 4)
    throw new BadLine("it must be topic,partition,offset or group,topic,partition,offset.");
  return { width, places: { group: width - 4, topic: width - 3, partition: width - 2, offset: width - 1 } };
}

function readRow(fields: string[], { width, places }: Layout, onlyGroup: string | undefined): PlannedOffset {
  if (fields.length > width || fields.length <= Math.max(...Object.values(places))) {
    throw new BadLine(`it should have ${width} fields, as the first line has, and has ${fields.length}.`);
  }
  const group = places.group < 0 ? onlyGroup : fields[places.group];
  if (group === undefined) throw new BadLine("it names no group. Add that column, or give exactly one --group.");
  if (group === "") throw new BadLine("the group is empty.");
  const topic = fields[places.topic]?.trim() ?? "";
  if (!/^[\w.-]{1,249}$/.test(topic)) throw new BadLine(`${shown(topic)} is not the name of a topic.`);
  return {
    group,
    topic,
    partition: Number(readNumber("partition", fields[places.partition], MAX_PARTITION)),
    offset: readNumber("offset", fields[places.offset], MAX_OFFSET),
  };
}

/**
 * Accepts 5.0, which data frames write for 5. Rejects 5.000, which may mean 5000, and 1.2E+11, which has lost digits.
 */
function readNumber(what: string, text = "", max: bigint): bigint {
  const digits = /^\+?(\d{1,19})(?:\.0)?$/.exec(text.trim())?.[1];
  if (digits !== undefined && BigInt(digits) <= max) return BigInt(digits);
  throw new BadLine(`the ${what} ${shown(text)} is not a whole number from 0 to ${max}, in digits alone.`);
}

const shown = (text: string) => `"${text.length > 40 ? `${text.slice(0, 40)}...` : text}"`;

import { readdirSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { RECORD_TYPES, type RecordType } from "../../protocol/consumer-offsets/record-types.ts";
import { consumerProtocol as codecs } from "../../protocol/consumer-protocol.ts";
import type { Field, Format } from "../../protocol/field.ts";
import { codecOf } from "../wire/api-names.ts";
import { isStruct, type Struct } from "../wire/fields.ts";

/** One question for the program, with the answer that Kafka's Java client gives. */
export interface Case {
  readonly name: string;
  readonly question: Struct;
  /** Undefined if the program must report an error. */
  readonly answer: Struct | undefined;
  /** Used to name the field in which the answer's bytes differ. `start` skips a leading version or type id. */
  readonly layout?: { readonly body: Field<unknown, unknown>; readonly format: Format; readonly start: number };
}

interface MessageVector {
  version: number;
  direction: "request" | "response" | "data" | "key" | "value";
  case: string;
  body: object;
  bytes: string | null;
}

export interface HeaderVector {
  version: number;
  correlationId: number;
  clientId: string | null;
  request: string;
  response: string;
  taggedResponse?: string;
}

interface VectorFile<Vector> {
  name: string;
  typeId: number;
  vectors: Vector[];
  headers: HeaderVector[];
}

/** The groups of cases that `--only` chooses from. */
export const SUITES: Record<string, () => Iterable<Case>> = {
  *headers() {
    for (const { name: api, headers } of filesIn<MessageVector>("apis")) {
      for (const { version, correlationId, clientId, request, response, taggedResponse = response } of headers) {
        const name = `${api} v${version} header`;
        yield {
          name,
          question: { op: "encodeHeader", api, version, correlationId, clientId },
          answer: { bytes: request },
        };
        // The trailing bytes check that the program finds the end of the header.
        const question = { op: "decodeHeader", api, version, bytes: `${taggedResponse}c0ffee` };
        yield { name, question, answer: { correlationId, rest: "c0ffee" } };
      }
    }
  },
  *apis() {
    for (const { name: api, vectors } of filesIn<MessageVector>("apis")) {
      for (const vector of vectors) {
        const { version, direction } = vector;
        const codec = codecOf(api, version);
        const body = codec?.[direction as "request" | "response"].body;
        const format = { version, flexible: version >= (codec?.flexibleSince ?? 0) };
        yield* bothWays(`${api} ${direction}`, { api, direction }, vector, body && { body, format, start: 0 });
      }
    }
  },
  /** These have an `op` of their own, so that a program which knows only Kafka 4's versions skips them. */
  *removed() {
    for (const { name: api, vectors } of filesIn<MessageVector>("removed")) {
      for (const { version, direction, case: kind, body, bytes } of vectors) {
        if (kind.startsWith("absent:")) continue;
        const question = { op: "decodeRemoved", api, direction, version, bytes };
        yield { name: `${api} ${direction} v${version}, ${kind}`, question, answer: { body } };
      }
    }
  },
  *"consumer-protocol"() {
    for (const consumerProtocol of ["subscription", "assignment"] as const) {
      const { body } = codecs[consumerProtocol];
      for (const vector of read<MessageVector>(`consumer-protocol/${consumerProtocol}.json`).vectors) {
        const layout = { body, format: { version: vector.version, flexible: false }, start: 2 };
        yield* bothWays(consumerProtocol, { consumerProtocol }, vector, layout);
      }
    }
  },
  /** Only brokers write these records, so there are only decode cases. */
  *"consumer-offsets"() {
    const types = Object.entries<RecordType>(RECORD_TYPES);
    for (const { name, typeId, vectors } of filesIn<MessageVector>("consumer-offsets")) {
      const [consumerOffsets] = types.find(([, { typeIds }]) => typeIds.includes(typeId)) ?? [name];
      for (const { version, direction, case: kind, body, bytes } of vectors) {
        // Skip the legacy type: it is version 0 of the current type, and its vectors have fewer fields than the decoded
        // record.
        if (consumerOffsets !== name) continue;
        const question = { op: "decode", consumerOffsets, direction, version, bytes };
        yield { name: `${name} ${direction} v${version}, ${kind}`, question, answer: { body } };
      }
    }
  },
  *records() {
    type Vector = { case: string; bytes: string; batches: { isControl: boolean; records: object[] }[] };
    for (const { case: name, bytes, batches } of read<Vector>("records.json").vectors) {
      const recordsOf = (some: Vector["batches"]) =>
        some.flatMap(({ isControl, records }) => (isControl ? [] : records.map(unrepeated)));
      yield { name, question: { op: "decodeRecords", bytes }, answer: { records: recordsOf(batches) } };
      const question = { op: "decodeRecords", bytes: bytes.slice(0, -2) };
      yield { name: `${name}, cut off`, question, answer: { records: recordsOf(batches.slice(0, -1)) } };
    }
  },
  *assignors() {
    for (const { case: name, assignments, ...question } of read<Struct & { case: string }>("assignors.json").vectors) {
      yield { name: `${question.assignor}: ${name}`, question: { op: "assign", ...question }, answer: { assignments } };
    }
  },
  *partitioner() {
    for (const { key, partitionCount, hash, partition } of read<Struct>("partitioner.json").vectors) {
      const name = `key ${String(key).slice(0, 32) || "of no bytes"}`;
      yield { name, question: { op: "partition", key, partitionCount }, answer: { hash, partition } };
    }
  },
  *malformed() {
    for (const { case: name, ...question } of read<Struct & { case: string }>("malformed.json").vectors) {
      const subject = question.api ? `${question.api} ${question.direction} v${question.version}` : "record set";
      yield {
        name: `${subject}, ${name}`,
        question: { op: question.api ? "decode" : "decodeRecords", ...question },
        answer: undefined,
      };
    }
  },
};

function* bothWays(subject: string, message: Struct, vector: MessageVector, layout: Case["layout"]): Generator<Case> {
  const { version, body, bytes } = vector;
  const name = `${subject} v${version}, ${vector.case}`;
  yield {
    name,
    question: { op: "encode", ...message, version, body },
    answer: bytes === null ? undefined : { bytes },
    layout,
  };
  if (!vector.case.startsWith("absent:"))
    yield { name, question: { op: "decode", ...message, version, bytes }, answer: { body } };
}

/** Long values are stored as a pattern and a length. */
function unrepeated(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(unrepeated);
  if (!isStruct(value)) return value;
  if ("repeat" in value) return Buffer.alloc(value.length as number, value.repeat as string, "hex").toString("hex");
  return Object.fromEntries(Object.entries(value).map(([name, each]) => [name, unrepeated(each)]));
}

function pathOf(name: string): string {
  return join(dirname(createRequire(import.meta.url).resolve("kafka-wire/package.json")), "fixtures/vectors", name);
}

function read<Vector>(name: string): VectorFile<Vector> {
  return JSON.parse(readFileSync(pathOf(name), "utf8"));
}

function filesIn<Vector>(directory: string): VectorFile<Vector>[] {
  return readdirSync(pathOf(directory)).map((name) => read(`${directory}/${name}`));
}

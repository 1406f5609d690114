import { invalidArgument } from "../../cluster/arguments.ts";
import type { InterceptedRecord } from "../../cluster/interceptor.ts";
import type { InterceptorChain } from "../../cluster/interceptor-chain.ts";
import { isBytes } from "../../common/bytes.ts";
import type { Cancellation } from "../../common/cancellation.ts";
import { type EncodedRecord, ownCopyOf, type ProducerRecord, type RecordEncoder } from "../encoder.ts";
import { areHeaders, headerList } from "../headers.ts";
import { type Placement, promiseOf, type RecordMetadata } from "./producer-batch.ts";

type AnyRecord = ProducerRecord<unknown, unknown>;

export type Append = (record: AnyRecord, wallTime: number, withdrawal?: Cancellation) => Placement;

/** A record whose interceptors have not passed it on yet. */
export class LateRecord {
  readonly topic: string;
  readonly #record: Promise<AnyRecord>;

  constructor(topic: string, record: Promise<AnyRecord>) {
    this.topic = topic;
    this.#record = record;
  }

  async encode(encoder: RecordEncoder, wallTime: number): Promise<EncodedRecord> {
    const encoded = encoder.encode(await this.#record, wallTime);
    return encoded instanceof Promise ? encoded : ownCopyOf(encoded);
  }
}

/** `append` itself, if no interceptor has `onSend`. */
export function withInterceptors(
  chain: InterceptorChain,
  append: (record: AnyRecord | LateRecord, wallTime: number, withdrawal?: Cancellation) => Placement,
): Append {
  const around = chain.wrapper<InterceptedRecord, RecordMetadata>("onSend");
  if (!around) return append;
  return (record, wallTime, withdrawal) =>
    isWellFormed(record)
      ? interceptedSend(record, around, (final) => promiseOf(append(final, wallTime, withdrawal)))
      : append(record, wallTime, withdrawal);
}

/** Interceptors are spared what is no record at all. The encoder refuses it, and says why. */
function isWellFormed(record: AnyRecord): boolean {
  return typeof record?.topic === "string" && (record.headers === undefined || areHeaders(record.headers));
}

/**
 * Sends one record through the interceptors. `append` is called exactly once, before this returns. So the record keeps
 * its place among the sends, and in its transaction, even if an interceptor awaits something before `next`.
 */
function interceptedSend<Result>(
  record: AnyRecord,
  around: (record: InterceptedRecord, work: (record: InterceptedRecord) => Promise<Result>) => Promise<Result>,
  append: (record: AnyRecord | LateRecord) => Promise<Result>,
): Promise<Result> {
  let hasArrived = false;
  let onArrival = append as (record: AnyRecord) => Promise<Result>;
  const intercepted = around(copyOfRecord(record), (final) => {
    hasArrived = true;
    return onArrival(final);
  });
  if (hasArrived) return intercepted;

  const { topic } = record;
  const late = new Promise<AnyRecord>((resolve, reject) => {
    onArrival = (final) => {
      if (final?.topic === topic) resolve(isWellFormed(final) ? copyOfRecord(final) : final);
      else reject(invalidArgument(`An interceptor that awaits before next must keep the record's topic, "${topic}".`));
      return sent;
    };
  });
  const sent = append(new LateRecord(topic, late));
  // The send can fail before the record arrives, and then nothing else waits for these.
  for (const promise of [late, intercepted]) promise.catch(() => {});
  return sent.then(
    () => intercepted,
    (error) => (hasArrived ? intercepted : Promise.reject(error)),
  );
}

/** An interceptor must not change the caller's record, and the caller may reuse its buffers once `send` returns. */
function copyOfRecord(record: AnyRecord): InterceptedRecord {
  const { topic, key = null, value, headers = [], partition, timestamp } = record;
  return {
    ...record,
    topic,
    key: copyOfData(key),
    value: copyOfData(value),
    headers: headerList(headers, topic).map((header) => ({ ...header, value: copyOfData(header?.value) })),
    partition,
    timestamp,
  };
}

/** A Buffer's own `slice` makes no copy. This one does, and gives the serializer a Buffer still. */
function copyOfData<T>(data: T): T {
  return isBytes(data) ? (Uint8Array.prototype.slice.call(data) as T) : data;
}

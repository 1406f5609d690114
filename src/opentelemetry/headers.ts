import type { InterceptedRecord } from "../cluster/interceptor.ts";
import { decodeUtf8 } from "../common/bytes.ts";
import type { Header } from "../protocol/records/record.ts";
import type { OpenTelemetryApi } from "./api.ts";

/** The record with this context in its headers, in place of any older one. Without a context, it keeps its own. */
export function withContext<Context>(
  { propagation }: OpenTelemetryApi<Context>,
  context: Context,
  record: InterceptedRecord,
): InterceptedRecord {
  const carrier: Record<string, string> = {};
  propagation.inject(context, carrier);
  const added = Object.entries(carrier).map(([key, value]) => ({ key, value }));
  if (added.length === 0) return record;
  // An old tracestate must go too, even if the new context has none.
  const replaced = [...propagation.fields(), ...Object.keys(carrier)].map((key) => key.toLowerCase());
  const kept = record.headers.filter(({ key }) => !replaced.includes(String(key).toLowerCase()));
  return { ...record, headers: [...kept, ...added] };
}

/** The context that the record was sent in. If a header repeats, the last one counts, as in Java. */
export function contextOf<Context>(
  { propagation, ROOT_CONTEXT }: OpenTelemetryApi<Context>,
  { headers }: { readonly headers: readonly Header[] },
): Context {
  const carrier: Record<string, string> = Object.create(null);
  for (const { key, value } of headers) if (value) carrier[key.toLowerCase()] = decodeUtf8(value);
  // Not the active context, which may be that of whatever code began the reading.
  return propagation.extract(ROOT_CONTEXT, carrier);
}

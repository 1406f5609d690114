import { isBytes } from "../../common/bytes.ts";
import type { Api } from "../../protocol/api.ts";
import { apis } from "../../protocol/apis/index.ts";
import { RECORD_TYPES, type RecordType } from "../../protocol/consumer-offsets/record-types.ts";
import { consumerProtocol, MAX_VERSION } from "../../protocol/consumer-protocol.ts";
import { errorCodes, isRetriableCode } from "../../protocol/error-codes.ts";
import type { Field } from "../../protocol/field.ts";
import { requestHeader, responseHeader, responseHeaderFormat } from "../../protocol/headers.ts";
import { bufferOf } from "../text/values.ts";
import { mapFields } from "../wire/fields.ts";

type AnyField = Field<unknown, unknown>;

/** The schemas of all codecs, as plain data. docs/bindings.md describes the format. */
export function describeProtocol(): object {
  return {
    formatVersion: 1,
    headers: { request: fieldsOf(requestHeader), response: fieldsOf(responseHeader) },
    apis: Object.values(apis).map((api) => ({
      name: api.name,
      key: api.key,
      minVersion: api.minVersion,
      maxVersion: api.maxVersion,
      flexibleSince: orNever(api.flexibleSince),
      responseHeaderFlexibleSince: responseHeaderFormat(api, api.maxVersion).flexible ? api.flexibleSince : null,
      clientThrottlesSince: orNever(api.clientThrottlesSince),
      ...messagesOf(api, api.minVersion, api.maxVersion),
    })),
    removed: Object.values(apis)
      .filter(({ oldestVersion, minVersion }) => oldestVersion < minVersion)
      .map((api) => ({
        name: api.name,
        key: api.key,
        minVersion: api.oldestVersion,
        maxVersion: api.minVersion - 1,
        ...messagesOf(api, api.oldestVersion, api.minVersion - 1),
      })),
    consumerProtocol: Object.entries(consumerProtocol).map(([name, { body }]) => ({
      name,
      minVersion: 0,
      maxVersion: MAX_VERSION,
      fields: fieldsOf(body),
    })),
    consumerOffsets: Object.entries<RecordType>(RECORD_TYPES).map(([name, type]) => ({
      name,
      typeIds: type.typeIds,
      minVersion: 0,
      maxVersion: type.maxVersion,
      flexibleSince: type.flexibleSince,
      key: fieldsOf(type.key),
      value: fieldsOf(type.value),
    })),
    errors: Object.entries(errorCodes).map(([name, code]) => ({ code, name, retriable: isRetriableCode(code) })),
  };
}

/** A value as the schema and the vectors spell it: bytes in hex, and an int64 as a string. */
export function toNeutral(value: unknown): unknown {
  return mapFields(value, (leaf) =>
    isBytes(leaf) ? bufferOf(leaf).toString("hex") : typeof leaf === "bigint" ? String(leaf) : leaf,
  );
}

function messagesOf({ request, response }: Api, min: number, max: number) {
  return { request: fieldsOf(request.body, min, max), response: fieldsOf(response.body, min, max) };
}

/** A struct as versions `min` to `max` have it, with no trace of other versions. */
function fieldsOf({ type }: AnyField, min = 0, max = Infinity): object[] {
  const fields = Object.entries(type.fields ?? {}).filter(
    ([, { traits }]) => traits.since <= max && traits.until >= min,
  );
  return fields.map(([name, field]) => {
    const { until, nullableSince, tag = null } = field.traits;
    const since = field.traits.since > min ? field.traits.since : 0;
    const ignorable = field.traits.ignorable && (since > 0 || until < Infinity);
    const { type, ...parts } = typeOf(field, min, max);
    return {
      name,
      type,
      minVersion: since,
      maxVersion: orNever(until),
      nullableSince: orNever(nullableSince),
      default: toNeutral(field.defaultValue()),
      tag,
      ignorable,
      ...parts,
    };
  });
}

function typeOf(field: AnyField, min: number, max: number): { type: string } {
  const { name, element, fields, absent } = field.type;
  return {
    type: name,
    ...(element && { element: typeOf(element, min, max) }),
    ...(absent !== undefined && { nullMarker: absent }),
    ...(fields && { fields: fieldsOf(field, min, max) }),
  };
}

function orNever(version: number): number | null {
  return version === Infinity ? null : version;
}

import { isBytes } from "../../common/bytes.ts";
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
      request: fieldsOf(api.request.body),
      response: fieldsOf(api.response.body),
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

function fieldsOf({ type }: AnyField): object[] {
  return Object.entries(type.fields ?? {}).map(([name, field]) => {
    const { since, until, nullableSince, tag = null, ignorable } = field.traits;
    const { type, ...parts } = typeOf(field);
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

function typeOf(field: AnyField): { type: string } {
  const { name, element, fields, absent } = field.type;
  return {
    type: name,
    ...(element && { element: typeOf(element) }),
    ...(absent !== undefined && { nullMarker: absent }),
    ...(fields && { fields: fieldsOf(field) }),
  };
}

function orNever(version: number): number | null {
  return version === Infinity ? null : version;
}

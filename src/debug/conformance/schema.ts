import { isBytes } from "../../common/bytes.ts";
import type { Api } from "../../protocol/api.ts";
import { apis } from "../../protocol/apis/index.ts";
import { RECORD_TYPES, type RecordType } from "../../protocol/consumer-offsets/record-types.ts";
import { consumerProtocol, MAX_VERSION } from "../../protocol/consumer-protocol.ts";
import { type ErrorName, errorCodes, isRetriableCode } from "../../protocol/error-codes.ts";
import type { Field } from "../../protocol/field.ts";
import { requestHeader, responseHeader, responseHeaderFormat } from "../../protocol/headers.ts";
import { bufferOf } from "../text/values.ts";
import { mapFields } from "../wire/fields.ts";
import { ERROR_MEANINGS } from "./meanings/errors.ts";
import { inside, meaningOf, type Place, topOf } from "./meanings/index.ts";

type AnyField = Field<unknown, unknown>;

/** The schemas of all codecs, as plain data. docs/bindings.md describes the format. */
export function describeProtocol(): object {
  return {
    formatVersion: 1,
    headers: {
      request: fieldsOf(requestHeader, topOf("request", "header")),
      response: fieldsOf(responseHeader, topOf("response", "header")),
    },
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
        ...messagesOf(api, api.oldestVersion, api.minVersion - 1, "Removed"),
      })),
    consumerProtocol: Object.entries(consumerProtocol).map(([name, { body }]) => ({
      name,
      minVersion: 0,
      maxVersion: MAX_VERSION,
      fields: fieldsOf(body, topOf(name, "")),
    })),
    consumerOffsets: Object.entries<RecordType>(RECORD_TYPES).map(([name, type]) => ({
      name,
      typeIds: type.typeIds,
      minVersion: 0,
      maxVersion: type.maxVersion,
      flexibleSince: type.flexibleSince,
      key: fieldsOf(type.key, topOf(name, "key")),
      value: fieldsOf(type.value, topOf(name, "value")),
    })),
    errors: Object.entries(errorCodes).map(([name, code]) => ({
      code,
      name,
      retriable: isRetriableCode(code),
      meaning: ERROR_MEANINGS[name as ErrorName],
    })),
  };
}

/** A value as the schema and the vectors spell it: bytes in hex, and an int64 as a string. */
export function toNeutral(value: unknown): unknown {
  return mapFields(value, (leaf) =>
    isBytes(leaf) ? bufferOf(leaf).toString("hex") : typeof leaf === "bigint" ? String(leaf) : leaf,
  );
}

function messagesOf({ name, request, response }: Api, min: number, max: number, prefix = "") {
  return {
    request: fieldsOf(request.body, topOf(name, "request", prefix), min, max),
    response: fieldsOf(response.body, topOf(name, "response", prefix), min, max),
  };
}

/** A struct as versions `min` to `max` have it, with no trace of other versions. */
function fieldsOf({ type }: AnyField, place: Place, min = 0, max = Infinity): object[] {
  const fields = Object.entries(type.fields ?? {}).filter(
    ([, { traits }]) => traits.since <= max && traits.until >= min,
  );
  return fields.map(([name, field]) => {
    const { until, nullableSince, tag = null } = field.traits;
    const since = field.traits.since > min ? field.traits.since : 0;
    const ignorable = field.traits.ignorable && (since > 0 || until < Infinity);
    const { type, ...parts } = typeOf(field, inside(place, name), min, max);
    return {
      name,
      type,
      meaning: meaningOf(place, name),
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

function typeOf(field: AnyField, place: Place, min: number, max: number): { type: string } {
  const { name, element, fields, absent } = field.type;
  return {
    type: name,
    ...(element && { element: typeOf(element, place, min, max) }),
    ...(absent !== undefined && { nullMarker: absent }),
    ...(fields && { structName: place.structName, fields: fieldsOf(field, place, min, max) }),
  };
}

function orNever(version: number): number | null {
  return version === Infinity ? null : version;
}

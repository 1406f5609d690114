import { isBytes } from "../../common/bytes.ts";
import { SIZE_BYTES } from "../../network/frame-splitter.ts";
import type { Field } from "../../protocol/field.ts";
import { codecOf } from "./api-names.ts";
import { secretConfigsIn } from "./config-values.ts";
import { eachStruct, isStruct } from "./fields.ts";
import type { Direction } from "./frame.ts";
import { type Message, readAgain, withBody } from "./message.ts";

export const SASL_TOKEN = "SaslToken";
/** Blanks what is malformed. Zeros would read as a valid request: empty fields, and then bytes that a broker ignores. */
export const UNREADABLE = 0x7f;

/** An Envelope can wrap any other request. The response to a change of configs may quote a rejected value. */
const EITHER_WAY = /^(?:SaslAuthenticate|\w+DelegationToken|Envelope|(?:Incremental)?AlterConfigs|CreateTopics)$/;
/** A Streams topology has the configs of its topics, and a snapshot of the metadata log has every config. */
const ONE_WAY = {
  request: ["AlterUserScramCredentials", "StreamsGroupHeartbeat"],
  response: ["DescribeConfigs", "StreamsGroupDescribe", "FetchSnapshot"],
};

/**
 * Blanks SASL payloads, other credentials, and config values that may be secrets. Lengths stay as they were. If a body
 * that may hold a secret has no codec, all of it is blanked. For a response, pass its `request` if that is known.
 */
export function withoutSecrets(message: Message, request?: Message): Message {
  const { api, direction, body, error } = message;
  if (!EITHER_WAY.test(api) && !ONE_WAY[direction].includes(api)) return message;
  const codec = codecOf(api, message.version);
  if (!body || !codec) {
    // Replace the error message. If a length field is missing, the secret's first bytes are read as a length and
    // quoted.
    const blanked = readAgain(message, blankBody(message));
    return { ...blanked, body: null, error: error && "Malformed, and blanked since it may hold a secret." };
  }
  const marked = blankMarked(codec[direction].body, body) as object;
  const blanked = api === "SaslAuthenticate" ? marked : blankConfigs(marked, request);
  return readAgain(message, withBody(message, blanked));
}

/** Blanks everything after the header, or if that is malformed, after the correlation id. */
export function blankBody({ bytes, bodyAt, direction, error }: Message): Uint8Array {
  const afterCorrelationId = direction === "request" ? 12 : 8;
  return new Uint8Array(bytes).fill(
    error ? UNREADABLE : 0,
    error && bodyAt === bytes.length ? afterCorrelationId : bodyAt,
  );
}

export function blankedToken(bytes: Uint8Array, direction: Direction): Message {
  const blanked = new Uint8Array(bytes).fill(0, SIZE_BYTES);
  const bodyAt = Math.min(SIZE_BYTES, bytes.length);
  return {
    direction,
    api: SASL_TOKEN,
    version: -1,
    correlationId: -1,
    clientId: null,
    body: null,
    bytes: blanked,
    bodyAt,
  };
}

/** Whether this is what `blankedToken` wrote to a capture. It would also read as a Produce v0. */
export function isBlankedToken(bytes: Uint8Array): boolean {
  return bytes.length > SIZE_BYTES && bytes.every((byte, at) => byte === 0 || at < SIZE_BYTES);
}

export function stars(text: string): string {
  return "*".repeat(Buffer.byteLength(text));
}

/** A copy of `value`, with zeros in the fields that the codec marks as secret. */
function blankMarked({ traits, type: { element, fields } }: Field<unknown, unknown>, value: unknown): unknown {
  if (traits.secret && isBytes(value)) return new Uint8Array(value.length);
  if (element && Array.isArray(value)) return value.map((item) => blankMarked(element, item));
  if (!fields || !isStruct(value)) return value;
  const blanked = Object.entries(fields).map(([name, field]) => [name, blankMarked(field, value[name])]);
  return { ...value, ...Object.fromEntries(blanked) };
}

function blankConfigs(body: object, request: Message | undefined): object {
  const blanked = structuredClone(body);
  for (const config of secretConfigsIn(blanked)) config.value = stars(config.value);
  if (request?.body && secretConfigsIn(request.body).length === 0) return blanked;
  eachStruct(blanked, (struct) => {
    if (typeof struct.errorMessage === "string") struct.errorMessage = stars(struct.errorMessage);
  });
  return blanked;
}

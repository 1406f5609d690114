import { SECRET_KEY } from "../../common/config/secret-keys.ts";
import type { Direction, Request } from "./frame.ts";
import { SIZE_BYTES } from "./frame-splitter.ts";
import { type Message, readAgain, withBody } from "./message.ts";

const SASL_TOKEN = "SaslToken";

/**
 * APIs that may carry secrets. If one has no codec, its whole body is blanked. An Envelope can wrap any other request.
 */
const MAY_HOLD_SECRETS = {
  request: /^(?:SaslAuthenticate|(?:Incremental)?AlterConfigs|AlterUserScramCredentials|\w+DelegationToken|Envelope)$/,
  response: /^(?:SaslAuthenticate|\w+DelegationToken|Envelope)$/,
};

/** Blanks SASL payloads, and the other credentials that the protocol can carry. Lengths stay as they were. */
export function withoutSecrets(message: Message): Message {
  const { api, direction, body, error } = message;
  if (!MAY_HOLD_SECRETS[direction].test(api)) return message;
  if (!body) {
    // Replace the error message. If a length field is missing, the secret's first bytes are read as a length and
    // quoted.
    const blanked = readAgain(message, blankBody(message));
    return { ...blanked, body: null, error: error && "Malformed, and blanked since it may hold a secret." };
  }
  return readAgain(message, withBody(message, api === "SaslAuthenticate" ? blankSasl(body) : blankConfigs(body)));
}

/** Zeroes everything after the header. If the header is malformed, zeroes everything after the correlation id. */
export function blankBody({ bytes, bodyAt, direction, error }: Message): Uint8Array {
  const afterCorrelationId = direction === "request" ? 12 : 8;
  return new Uint8Array(bytes).fill(0, error && bodyAt === bytes.length ? afterCorrelationId : bodyAt);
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

function blankSasl(body: object): object {
  return { ...body, authBytes: new Uint8Array((body as Request<"SaslAuthenticate">).authBytes.length) };
}

function blankConfigs(body: object): object {
  const blanked = structuredClone(body) as Request<"IncrementalAlterConfigs">;
  for (const config of blanked.resources.flatMap(({ configs }) => configs)) {
    if (config.value && SECRET_KEY.test(config.name)) config.value = "*".repeat(Buffer.byteLength(config.value));
  }
  return blanked;
}

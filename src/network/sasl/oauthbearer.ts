import { encodeUtf8 } from "../../common/bytes.ts";
import { invalidConfig } from "../../common/config/settings.ts";
import { hasCode } from "../../common/errors.ts";
import type { OAuthBearerToken } from "../../common/sasl.ts";
import { authenticationError, rethrowWithAdvice } from "./authentication-error.ts";
import type { ExpiringMechanism } from "./session.ts";

export interface TokenSource {
  get(signal: AbortSignal): Promise<OAuthBearerToken>;
  /** Drops any cached token, because a broker has rejected it. */
  invalidate(): void;
}

const SEPARATOR = "\x01";

/** RFC 7628. */
export function oauthBearer(source: TokenSource, fixedExtensions: Record<string, string>): ExpiringMechanism {
  fieldsOf(fixedExtensions);
  return {
    name: "OAUTHBEARER",
    async authenticate({ exchange, signal, setCredentialExpiry }) {
      const { token, expiresAt, extensions } = (await source.get(signal)) ?? {};
      if (typeof token !== "string" || !/^[!-~]+$/.test(token)) {
        throw invalidConfig(
          '"sasl.oauthbearer.token.provider" must give { token }: text with no "Bearer " and no spaces.',
        );
      }
      if (expiresAt !== undefined) setCredentialExpiry(Number(expiresAt));
      const fields = ["n,,", `auth=Bearer ${token}`, ...fieldsOf({ ...fixedExtensions, ...extensions }), SEPARATOR];
      try {
        const challenge = await exchange(encodeUtf8(fields.join(SEPARATOR)));
        if (challenge.length === 0) return;
        // A challenge means that the token was rejected. After our acknowledgement, the broker sends it again as an
        // error.
        await exchange(encodeUtf8(SEPARATOR));
        throw authenticationError("It refused the token.");
      } catch (error) {
        if (hasCode(error, "SASL_AUTHENTICATION_FAILED")) source.invalidate();
        rethrowWithAdvice(token, "Check the token's expiry, audience, issuer and scope.")(error);
      }
    },
  };
}

function fieldsOf(extensions: Record<string, string>): string[] {
  return Object.entries(extensions).map(([key, value]) => {
    if (/^[a-z]+$/i.test(key) && key !== "auth" && /^[!-~ \t\r\n]+$/.test(value ?? "")) return `${key}=${value}`;
    throw invalidConfig('A SASL extension must have a name of letters, other than "auth", and a value in ASCII.');
  });
}

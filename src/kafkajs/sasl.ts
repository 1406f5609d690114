import { Buffer } from "node:buffer";
import { encodeUtf8 } from "../common/bytes.ts";
import type { SaslMechanism } from "../common/sasl.ts";
import { rethrowWithAdvice } from "../network/sasl/authentication-error.ts";
import { oauthBearer } from "../network/sasl/oauthbearer.ts";
import { scram } from "../network/sasl/scram.ts";
import { KafkaJSSASLAuthenticationError } from "./errors.ts";
import type { Logger } from "./logger.ts";

export interface OauthbearerProviderResponse {
  value: string;
  extensions?: Record<string, string>;
}

interface Password {
  username: string;
  password: string;
}

interface AwsKeys {
  authorizationIdentity: string;
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken?: string;
}

export type SASLOptions =
  | ({ mechanism: "plain"; authorizationIdentity?: string } & Password)
  | ({ mechanism: "scram-sha-256" } & Password)
  | ({ mechanism: "scram-sha-512" } & Password)
  | ({ mechanism: "aws" } & AwsKeys)
  | { mechanism: "oauthbearer"; oauthBearerProvider: () => Promise<OauthbearerProviderResponse> };

export type SASLMechanism = SASLOptions["mechanism"];

export interface SaslAuthenticationRequest {
  /** The message, after its length as an int32. */
  encode(): Buffer | Promise<Buffer>;
}

export interface SaslAuthenticationResponse<ParseResult> {
  /** Gets the broker's message, after its length as an int32. */
  decode(rawResponse: Buffer): Buffer | Promise<Buffer>;
  parse(data: Buffer): ParseResult;
}

export interface SaslAuthenticateArgs<ParseResult> {
  request: SaslAuthenticationRequest;
  response?: SaslAuthenticationResponse<ParseResult>;
}

export interface AuthenticationProviderArgs {
  host: string;
  port: number;
  logger: Logger;
  // biome-ignore lint/suspicious/noConfusingVoidType: providers are written against this type
  saslAuthenticate<ParseResult>(args: SaslAuthenticateArgs<ParseResult>): Promise<ParseResult | void>;
}

export interface Authenticator {
  authenticate(): Promise<void>;
}

export interface Mechanism {
  mechanism: string;
  authenticationProvider(args: AuthenticationProviderArgs): Authenticator;
}

const LENGTH_BYTES = 4;

/**
 * @internal
 * Always a mechanism object, never our `sasl.` settings: those trim a password and look for placeholders in it. The
 * credentials are read at each authentication, since programs rotate them by changing the object.
 */
export function mechanismOf(sasl: SASLOptions | Mechanism, logger: Logger): SaslMechanism {
  if (!sasl.mechanism) throw new KafkaJSSASLAuthenticationError('sasl needs a mechanism, such as "plain"');
  const name = String(sasl.mechanism).toUpperCase();
  if ((sasl as Partial<Mechanism>).authenticationProvider) return custom(name, sasl as Mechanism, logger);
  const options = sasl as Password & AwsKeys & Extract<SASLOptions, { mechanism: "oauthbearer" }>;
  const need = (...keys: (keyof typeof options)[]) => {
    const missing = keys.find((key) => (options[key] ?? null) === null);
    if (missing) throw new KafkaJSSASLAuthenticationError(`SASL ${name}: Missing ${missing}`);
  };

  switch (name) {
    case "PLAIN":
      need("username", "password");
      return oneMessage(name, () => [options.authorizationIdentity, options.username, options.password], 2);
    case "AWS":
      need("authorizationIdentity", "accessKeyId", "secretAccessKey");
      return oneMessage(
        name,
        () => [options.authorizationIdentity, options.accessKeyId, options.secretAccessKey, options.sessionToken],
        2,
      );
    case "SCRAM-SHA-256":
    case "SCRAM-SHA-512":
      need("username", "password");
      return { name, authenticate: (session) => scram(name, options.username, options.password).authenticate(session) };
    case "OAUTHBEARER": {
      need("oauthBearerProvider");
      const get = async () => {
        const { value, extensions } = await options.oauthBearerProvider();
        return { token: value, extensions };
      };
      return oauthBearer({ get, invalidate() {} }, {});
    }
    default:
      throw new KafkaJSSASLAuthenticationError(
        `SASL ${name} needs an authenticationProvider. Built in are plain, scram-sha-256, scram-sha-512, oauthbearer and aws`,
      );
  }
}

/** A mechanism that sends its fields with a NUL between them. */
function oneMessage(name: string, fieldsNow: () => (string | undefined)[], secretAt: number): SaslMechanism {
  return {
    name,
    async authenticate({ exchange }) {
      const fields = fieldsNow();
      await exchange(encodeUtf8(fields.join("\0"))).catch(
        rethrowWithAdvice(fields[secretAt], "Check the credentials."),
      );
    },
  };
}

function custom(name: string, sasl: Mechanism, logger: Logger): SaslMechanism {
  return {
    name,
    async authenticate({ host, port, exchange }) {
      async function saslAuthenticate<Result>({ request, response }: SaslAuthenticateArgs<Result>) {
        const answer = await exchange((await request.encode()).subarray(LENGTH_BYTES));
        const raw = Buffer.concat([Buffer.alloc(LENGTH_BYTES), answer]);
        raw.writeInt32BE(answer.length);
        return response?.parse(await response.decode(raw));
      }
      const args = { host, port, logger: logger.namespace(`SaslAuthenticator-${name}`), saslAuthenticate };
      await sasl.authenticationProvider(args).authenticate();
    },
  };
}

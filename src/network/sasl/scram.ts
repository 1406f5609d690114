import { decodeUtf8, encodeUtf8, fromBase64, toBase64 } from "../../common/bytes.ts";
import type { SaslMechanism } from "../../common/sasl.ts";
import { authenticationError, rethrowWithAdvice } from "./authentication-error.ts";

/**
 * With too few iterations, a fake broker could guess the password cheaply. With too many, it could keep our CPU busy.
 * Kafka allows 4,096 to 16,384.
 */
const MIN_ITERATIONS = 4096;
const MAX_ITERATIONS = 1_000_000;
const SERVER_FIRST = /^r=([^,]+),s=((?:[a-zA-Z\d+/]{4})*(?:[a-zA-Z\d+/]{2}==|[a-zA-Z\d+/]{3}=)?),i=(\d+)(?:,|$)/;

/** RFC 5802 as Kafka implements it: no channel binding and no SASLprep. Delegation tokens use SCRAM too (KIP-48). */
export function scram(
  name: "SCRAM-SHA-256" | "SCRAM-SHA-512",
  username: string,
  password: string,
  isDelegationToken = false,
  newNonce = (): string => crypto.randomUUID(),
): SaslMechanism {
  const bits = name === "SCRAM-SHA-256" ? 256 : 512;
  const hash = `SHA-${bits}`;
  const addAdvice = rethrowWithAdvice(
    password,
    `Check the user name and the password, and whether the user was made for SCRAM-SHA-${bits === 256 ? 512 : 256} instead.`,
  );

  async function hmac(secret: ArrayBuffer, text: string): Promise<ArrayBuffer> {
    const key = await crypto.subtle.importKey("raw", secret, { name: "HMAC", hash }, false, ["sign"]);
    return crypto.subtle.sign("HMAC", key, encodeUtf8(text));
  }

  return {
    name,
    async authenticate({ exchange }) {
      const say = (text: string) => exchange(encodeUtf8(text)).then(readAnswer).catch(addAdvice);
      const ourNonce = newNonce();
      const saslName = username.replaceAll("=", "=3D").replaceAll(",", "=2C");
      const clientFirst = `n=${saslName},r=${ourNonce}${isDelegationToken ? ",tokenauth=true" : ""}`;
      const serverFirst = await say(`n,,${clientFirst}`);

      const [, nonce, salt = "", count] = SERVER_FIRST.exec(serverFirst) ?? [];
      const iterations = Number(count);
      if (!nonce?.startsWith(ourNonce)) throw authenticationError("Its challenge is not an answer to ours.");
      if (iterations < MIN_ITERATIONS || iterations > MAX_ITERATIONS) {
        throw authenticationError(
          `It asks for ${iterations} iterations, and we allow ${MIN_ITERATIONS} to ${MAX_ITERATIONS}.`,
        );
      }

      const saltedPassword = await saltPassword(bits, password, fromBase64(salt), iterations);
      const clientKey = await hmac(saltedPassword, "Client Key");
      const clientFinal = `c=biws,r=${nonce}`;
      const transcript = `${clientFirst},${serverFirst},${clientFinal}`;
      const signature = new Uint8Array(await hmac(await crypto.subtle.digest(hash, clientKey), transcript));
      const proof = new Uint8Array(clientKey).map((byte, at) => byte ^ (signature[at] as number));
      const [verifier] = (await say(`${clientFinal},p=${toBase64(proof)}`)).split(",");

      const expected = new Uint8Array(await hmac(await hmac(saltedPassword, "Server Key"), transcript));
      if (verifier !== `v=${toBase64(expected)}`) {
        throw authenticationError("It could not prove that it knows the password, and may be an impostor.");
      }
    },
  };
}

/** RFC 5802's SaltedPassword, with the SHA-2 hash of that many bits. */
export async function saltPassword(
  bits: number,
  password: string,
  salt: Uint8Array,
  iterations: number,
): Promise<ArrayBuffer> {
  const key = await crypto.subtle.importKey("raw", encodeUtf8(password), "PBKDF2", false, ["deriveBits"]);
  return crypto.subtle.deriveBits({ name: "PBKDF2", hash: `SHA-${bits}`, salt, iterations }, key, bits);
}

/** Kafka reports a failure with an error code. Other servers may use SCRAM's `e=` attribute. */
function readAnswer(bytes: Uint8Array): string {
  const answer = decodeUtf8(bytes);
  const [, error] = /^e=([^,]+)/.exec(answer) ?? [];
  if (error) throw authenticationError(`It says: ${error}.`);
  return answer;
}

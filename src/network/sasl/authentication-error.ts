import { hasCode, KafkaError } from "../../common/errors.ts";

/** A shorter secret may be a word of the broker's sentence, and blanking that would give it away. */
const MIN_BLANKED_LENGTH = 11;

export function authenticationError(message: string): KafkaError {
  return new KafkaError("SASL_AUTHENTICATION_FAILED", message);
}

/** For `catch`: adds advice to a broker's refusal, and blanks the secret if the broker has repeated it. */
export function rethrowWithAdvice(secret: string, advice: string): (error: unknown) => never {
  return (error) => {
    if (!hasCode(error, "SASL_AUTHENTICATION_FAILED")) throw error;
    const said = secret.length < MIN_BLANKED_LENGTH ? error.message : error.message.replaceAll(secret, "[secret]");
    throw authenticationError(`${said} ${advice}`);
  };
}

import { hasCode, KafkaError } from "../../common/errors.ts";

/**
 * A shorter secret may also be an ordinary word in the broker's message. Blanking that word would reveal the secret.
 */
const MIN_BLANKED_LENGTH = 11;

export function authenticationError(message: string): KafkaError {
  return new KafkaError("SASL_AUTHENTICATION_FAILED", message);
}

/**
 * For `catch`: adds advice to SASL_AUTHENTICATION_FAILED, and blanks the secret if the broker's message contains it.
 */
export function rethrowWithAdvice(secret: string | undefined, advice: string): (error: unknown) => never {
  return (error) => {
    if (!hasCode(error, "SASL_AUTHENTICATION_FAILED")) throw error;
    const said =
      !secret || secret.length < MIN_BLANKED_LENGTH ? error.message : error.message.replaceAll(secret, "[secret]");
    throw authenticationError(`${said} ${advice}`);
  };
}

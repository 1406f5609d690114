import { createPrivateKey, type KeyObject } from "node:crypto";

/** The contents of a keystore or truststore, in any file format. */
export interface KeyStore {
  /** As DER. */
  readonly certificates: Buffer[];
  /** Each function decrypts one key with that key's password. None is called if only the certificates are needed. */
  readonly keys: ((password: string) => KeyObject)[];
}

export function fromPkcs8(key: Buffer): KeyObject {
  return createPrivateKey({ key, format: "der", type: "pkcs8" });
}

/** Why a keystore cannot be read. Its message is safe to show; the message of any other error may quote the file. */
export class KeyStoreError extends Error {}

/**
 * Runs a decryption step. A wrong password yields garbage, which can cause any error, so report all as a wrong
 * password.
 */
export function withPassword<T>(password: string, step: () => T): T {
  try {
    return step();
  } catch (error) {
    if (error instanceof KeyStoreError) throw error;
    throw new KeyStoreError(password ? "the password is wrong" : "it needs a password");
  }
}

import { createPrivateKey, type KeyObject } from "node:crypto";

/** What a file of certificates and keys holds, whatever its format. */
export interface KeyStore {
  /** As DER. */
  readonly certificates: Buffer[];
  /** Each opens with its own password, and is left shut if only the certificates are wanted. */
  readonly keys: ((password: string) => KeyObject)[];
}

export function fromPkcs8(key: Buffer): KeyObject {
  return createPrivateKey({ key, format: "der", type: "pkcs8" });
}

/** A reason, fit to be shown, why a store cannot be read. Any other error may quote what is in it. */
export class KeyStoreError extends Error {}

/** For a step that fails with a wrong password in whatever way the garbage leads it to. */
export function withPassword<T>(password: string, step: () => T): T {
  try {
    return step();
  } catch (error) {
    if (error instanceof KeyStoreError) throw error;
    throw new KeyStoreError(password ? "the password is wrong" : "it needs a password");
  }
}

import { createPrivateKey, type KeyObject } from "node:crypto";

/** The contents of a keystore or truststore, in any file format. Certificates are DER. */
export interface KeyStore {
  /** "keystore" is JKS or PKCS#12. */
  readonly format: "keystore" | "certificates";
  readonly certificates: Buffer[];
  /** Those of the certificates that count when the file is used as a truststore. */
  readonly trusted: Buffer[];
  readonly keys: KeyEntry[];
}

export interface KeyEntry {
  /** Decrypts the key with its own password. It is not called if only the certificates are needed. */
  unlock(password: string): KeyObject;
  /** The key's own certificate, if the file says which one that is. */
  readonly certificate?: Buffer;
  /** The certificates to present with it, in order, if the file lists them. */
  readonly issuers?: Buffer[];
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

import { createHash } from "node:crypto";
import { Der } from "./der.ts";
import { fromPkcs8, type KeyStore, KeyStoreError, withPassword } from "./key-store.ts";

const DIGEST_BYTES = 20;
const PRIVATE_KEY_ENTRY = 1;

/**
 * Reads a JKS keystore or truststore. As in Java, certificates can be read with no password, but not with a wrong one.
 */
export function readJks(bytes: Buffer, password: string): KeyStore {
  const keyStore: KeyStore = { format: "keystore", certificates: [], trusted: [], keys: [] };
  let at = 8; // past the magic number and the version
  const number = (width: number) => {
    at += width;
    return bytes.readUIntBE(at - width, width);
  };
  const sized = (width: number) => {
    const length = number(width);
    at += length;
    return bytes.subarray(at - length, at);
  };

  for (let entries = number(4); entries > 0; entries--) {
    const isKey = number(4) === PRIVATE_KEY_ENTRY;
    sized(2); // the alias
    at += 8; // the date
    const encrypted = isKey ? new Der(sized(4)).at(1).octets : undefined;
    const chain: Buffer[] = [];
    for (let left = isKey ? number(4) : 1; left > 0; left--) {
      sized(2); // "X.509"
      chain.push(sized(4));
    }
    const [certificate, ...issuers] = chain;
    keyStore.certificates.push(...chain);
    // Of a key entry, Java trusts the key's own certificate, and not its issuers.
    if (certificate) keyStore.trusted.push(certificate);
    if (!encrypted) continue;
    const unlock = (keyPassword: string) => withPassword(keyPassword, () => decryptJksKey(encrypted, keyPassword));
    keyStore.keys.push({ unlock, certificate, issuers });
  }
  if (at + DIGEST_BYTES > bytes.length) throw new RangeError("Cut short.");
  const digest = digestOf(password, Buffer.from("Mighty Aphrodite"), bytes.subarray(0, at));
  if (password && !digest.equals(bytes.subarray(at, at + DIGEST_BYTES)))
    throw new KeyStoreError("the password is wrong, or the file was changed");
  return keyStore;
}

/** The input is a salt, then the key XORed with a chain of digests that starts from the salt, then a checksum. */
function decryptJksKey(encrypted: Buffer, password: string) {
  let pad = encrypted.subarray(0, DIGEST_BYTES);
  const key = Buffer.from(encrypted.subarray(DIGEST_BYTES, -DIGEST_BYTES));
  key.forEach((byte, at) => {
    if (at % DIGEST_BYTES === 0) pad = digestOf(password, pad);
    key[at] = byte ^ pad.readUInt8(at % DIGEST_BYTES);
  });
  return fromPkcs8(key);
}

function digestOf(password: string, ...parts: Buffer[]): Buffer {
  return createHash("sha1")
    .update(Buffer.concat([Buffer.from(password, "utf16le").swap16(), ...parts]))
    .digest();
}

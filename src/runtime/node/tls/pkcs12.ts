import { Der } from "./der.ts";
import { fromPkcs8, type KeyStore, withPassword } from "./key-store.ts";
import { decrypt, decryptKey } from "./password-encryption.ts";

const ENCRYPTED_DATA = "2a864886f70d010706";
const KEY_BAG = "2a864886f70d010c0a0101";
const SHROUDED_KEY_BAG = "2a864886f70d010c0a0102";
const CERTIFICATE_BAG = "2a864886f70d010c0a0103";

/**
 * Reads PKCS#12 (RFC 7292). Node's `pfx` option is not enough: it rejects truststores, which have no key, and the
 * ciphers of Java 8 and OpenSSL 1. The MAC is not checked, because decryption fails with a wrong password anyway.
 */
export function readPkcs12(file: Der, password: string): KeyStore {
  const keyStore: KeyStore = { certificates: [], keys: [] };
  for (const safe of new Der(file.at(1, 1).octets).children) {
    const content = safe.at(1, 0);
    const encrypted = safe.at(0).hex === ENCRYPTED_DATA && content.at(1);
    const bags = encrypted
      ? withPassword(password, () => new Der(decrypt(encrypted.at(1), encrypted.at(2).octets, password)))
      : new Der(content.octets);
    for (const bag of bags.children) {
      const [type, value] = [bag.at(0).hex, bag.at(1, 0)];
      if (type === CERTIFICATE_BAG) keyStore.certificates.push(value.at(1).octets);
      if (type === KEY_BAG) keyStore.keys.push(() => fromPkcs8(value.bytes));
      if (type === SHROUDED_KEY_BAG) keyStore.keys.push((own) => decryptKey(value, own));
    }
  }
  return keyStore;
}

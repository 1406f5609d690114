import { Der } from "./der.ts";
import { fromPkcs8, type KeyEntry, type KeyStore, withPassword } from "./key-store.ts";
import { checkMac, decrypt, decryptKey } from "./password-encryption.ts";

const ENCRYPTED_DATA = "2a864886f70d010706";
const KEY_BAG = "2a864886f70d010c0a0101";
const SHROUDED_KEY_BAG = "2a864886f70d010c0a0102";
const CERTIFICATE_BAG = "2a864886f70d010c0a0103";
const FRIENDLY_NAME = "2a864886f70d010914";
const LOCAL_KEY_ID = "2a864886f70d010915";
/** Java's mark on a certificate that is an entry of its own, and not part of a key's chain. */
const TRUSTED_KEY_USAGE = "6086480186f966adca7b0101";

interface Bag {
  readonly type: string;
  readonly value: Der;
  /** Each attribute's values as hex, by its object identifier. */
  readonly attributes: ReadonlyMap<string, string>;
}

/**
 * Reads PKCS#12 (RFC 7292). Node's `pfx` option is not enough: it rejects truststores, which have no key, and the
 * ciphers of Java 8 and OpenSSL 1.
 */
export function readPkcs12(file: Der, password: string): KeyStore {
  const content = file.at(1, 1).octets;
  const mac = file.children[2];
  // As in Java, the MAC is checked only if there is a password.
  if (mac && password) checkMac(mac, content, password);
  const bags = new Der(content).children.flatMap((safe) => bagsIn(safe, password));
  const certificateBags = bags.filter(({ type }) => type === CERTIFICATE_BAG);
  const keyBags = bags.filter(({ type }) => type === KEY_BAG || type === SHROUDED_KEY_BAG);

  const keys = keyBags.map((bag): KeyEntry => {
    const own = ownCertificateOf(bag, certificateBags) ?? (keyBags.length === 1 ? certificateBags[0] : undefined);
    return {
      unlock: (keyPassword) => (bag.type === KEY_BAG ? fromPkcs8(bag.value.bytes) : decryptKey(bag.value, keyPassword)),
      certificate: own && certificateIn(own),
    };
  });
  const certificates = certificateBags.map(certificateIn);
  const marked = certificateBags.filter(({ attributes }) => attributes.has(TRUSTED_KEY_USAGE)).map(certificateIn);
  // Java trusts the marked certificates and each key's own. It cannot use a file that has neither, as made by
  // `openssl pkcs12 -nokeys`. Such a file can only be meant as a list of CAs.
  const isPlainList = marked.length === 0 && keys.length === 0;
  const trusted = isPlainList ? certificates : [...marked, ...keys.flatMap(({ certificate }) => certificate ?? [])];
  return { format: "keystore", certificates, trusted, keys };
}

function bagsIn(safe: Der, password: string): Bag[] {
  const content = safe.at(1, 0);
  const encrypted = safe.at(0).hex === ENCRYPTED_DATA && content.at(1);
  const bags = encrypted
    ? withPassword(password, () => new Der(decrypt(encrypted.at(1), encrypted.at(2).octets, password)))
    : new Der(content.octets);
  return bags.children.map((bag) => ({
    type: bag.at(0).hex,
    value: bag.at(1, 0),
    attributes: new Map(bag.children[2]?.children.map((attribute) => [attribute.at(0).hex, attribute.at(1).hex])),
  }));
}

/** A key and its certificate have the same id, or else the same name. */
function ownCertificateOf(key: Bag, certificates: readonly Bag[]): Bag | undefined {
  const sharing = (name: string) =>
    certificates.find(({ attributes }) => attributes.has(name) && attributes.get(name) === key.attributes.get(name));
  return sharing(LOCAL_KEY_ID) ?? sharing(FRIENDLY_NAME);
}

function certificateIn({ value }: Bag): Buffer {
  return value.at(1).octets;
}

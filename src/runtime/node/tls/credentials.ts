import { createPublicKey, type KeyObject, X509Certificate } from "node:crypto";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import type { SecuritySettings } from "../../../common/config/security-config.ts";
import { invalidConfig } from "../../../common/config/settings.ts";
import { type KeyStore, KeyStoreError } from "./key-store.ts";
import { toPem } from "./pem.ts";
import { readKeyStore } from "./read-key-store.ts";

const TRUST = ["ssl.truststore.location", "ssl.truststore.certificates", "ssl.ca.location", "ssl.ca.pem"] as const;
const KEY = ["ssl.keystore.location", "ssl.keystore.key", "ssl.key.location", "ssl.key.pem"] as const;
const CHAIN = ["ssl.keystore.certificate.chain", "ssl.certificate.location", "ssl.certificate.pem"] as const;
type Source = (typeof TRUST | typeof KEY | typeof CHAIN)[number];

/** The certificates of all public CAs together take less than 1 MiB. */
const MAX_FILE_BYTES = 16 << 20;

/** The certificates to trust, as PEM. Undefined means the runtime's default CAs. */
export function trustedCertificatesOf(settings: SecuritySettings): string[] | undefined {
  const sources = TRUST.filter((source) => settings[source] && settings[source] !== "probe");
  if (sources.length === 0) return undefined;
  return sources.flatMap((source) => certificatesIn(settings, source, "ssl.truststore.password")).map(pemOf);
}

/** The client's private key, and its certificate chain with the client's own certificate first. */
export function identityOf(settings: SecuritySettings): { key: string; cert: string } | undefined {
  const [keySource, otherKey] = KEY.filter((source) => settings[source]);
  const chainSource = CHAIN.find((source) => settings[source]) ?? keySource;
  if (!chainSource) return undefined;
  if (otherKey) throw invalidConfig(`"${keySource}" and "${otherKey}" both give a private key: set one.`);

  const source = keySource ?? chainSource;
  const passwordKey = settings["ssl.key.password"] ? "ssl.key.password" : "ssl.keystore.password";
  const keyStores = open(settings, source, "ssl.keystore.password");
  const unlock = keyStores.flatMap(({ keys }) => keys)[0];
  if (!unlock) {
    throw invalidConfig(
      `"${source}" has no private key.${keySource ? "" : ' Give one there, or in "ssl.key.location".'}`,
    );
  }
  const key = reading(`The private key in "${source}"`, "ssl.key.password", () => unlock(settings[passwordKey]));

  const certificates = certificatesIn(settings, chainSource, "ssl.keystore.password");
  const own = certificates.find(({ publicKey }) => spkiOf(publicKey).equals(spkiOf(createPublicKey(key))));
  if (!own) throw invalidConfig(`No certificate in "${chainSource}" belongs to the private key in "${source}".`);
  // A keystore is not ordered and may hold unrelated CAs, so build the chain by following each issuer.
  const chain = new Set([own]);
  for (const link of chain) chain.add(signerOf(link, certificates) ?? own);
  return { key: key.export({ type: "pkcs8", format: "pem" }) as string, cert: [...chain].map(pemOf).join("") };
}

function signerOf(certificate: X509Certificate, candidates: X509Certificate[]): X509Certificate | undefined {
  const named = candidates.filter(({ subject }) => subject === certificate.issuer);
  // A CA keeps its name when its key is replaced, so several candidates may have the issuer's name.
  return named.length > 1 ? named.find(({ publicKey }) => certificate.verify(publicKey)) : named[0];
}

type PasswordKey = "ssl.truststore.password" | "ssl.keystore.password" | "ssl.key.password";

function certificatesIn(settings: SecuritySettings, source: Source, passwordKey: PasswordKey): X509Certificate[] {
  const found = open(settings, source, passwordKey).flatMap(({ certificates }) => certificates);
  if (found.length === 0) throw invalidConfig(`"${source}" has no certificate in PEM, DER, PKCS#12 or JKS.`);
  return reading(`"${source}"`, passwordKey, () => found.map((der) => new X509Certificate(der)));
}

function open(settings: SecuritySettings, source: Source, passwordKey: PasswordKey): KeyStore[] {
  const value = settings[source];
  return reading(`"${source}"`, passwordKey, () =>
    (source.endsWith(".location") ? filesAt(value) : [Buffer.from(value)]).map((bytes) =>
      readKeyStore(bytes, settings[passwordKey]),
    ),
  );
}

/** Reads one file, or every file in a directory such as /etc/ssl/certs. */
function filesAt(path: string): Buffer[] {
  // The value looks like PEM or base64. It may be a private key, so it must not appear in the error as a path.
  if (/-----|^[\w+/=\s]{200}/.test(path)) throw new KeyStoreError("it must be a file's path, not its content");
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) throw new KeyStoreError(`there is no file ${JSON.stringify(path)}`);
  if (stats.size > MAX_FILE_BYTES) throw new KeyStoreError("it is larger than 16 MiB");
  if (!stats.isDirectory()) return [readFileSync(path)];
  const paths = readdirSync(path).map((name) => join(path, name));
  return paths.filter((each) => statSync(each, { throwIfNoEntry: false })?.isFile()).flatMap(filesAt);
}

function reading<T>(what: string, passwordKey: PasswordKey, step: () => T): T {
  try {
    return step();
  } catch (error) {
    const { message, syscall } = error as NodeJS.ErrnoException;
    const reason = error instanceof KeyStoreError || syscall ? message : "it is damaged, or not PEM, PKCS#12 or JKS";
    throw invalidConfig(
      `${what} cannot be read: ${reason}.${/password/.test(reason) ? ` Check "${passwordKey}".` : ""}`,
    );
  }
}

const pemOf = ({ raw }: X509Certificate) => toPem("CERTIFICATE", raw);
const spkiOf = (key: KeyObject) => key.export({ type: "spki", format: "der" });

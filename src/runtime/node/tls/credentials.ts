import { createPublicKey, type KeyObject, X509Certificate } from "node:crypto";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import type { SecuritySettings } from "../../../common/config/security-config.ts";
import { invalidConfig } from "../../../common/config/settings.ts";
import { messageOf } from "../../../common/errors.ts";
import { readFileUpTo } from "../read-file.ts";
import { type KeyEntry, type KeyStore, KeyStoreError } from "./key-store.ts";
import { toPem } from "./pem.ts";
import { readKeyStore } from "./read-key-store.ts";

const TRUST = ["ssl.truststore.location", "ssl.truststore.certificates", "ssl.ca.location", "ssl.ca.pem"] as const;
const KEY = ["ssl.keystore.location", "ssl.keystore.key", "ssl.key.location", "ssl.key.pem"] as const;
const CHAIN = ["ssl.keystore.certificate.chain", "ssl.certificate.location", "ssl.certificate.pem"] as const;
type Source = (typeof TRUST | typeof KEY | typeof CHAIN)[number];

/** The certificates to trust, as PEM. Undefined means the runtime's default CAs. */
export function trustedCertificatesOf(settings: SecuritySettings): string[] | undefined {
  const sources = TRUST.filter((source) => settings[source] && settings[source] !== "probe");
  if (sources.length === 0) return undefined;
  return sources.flatMap((source) => {
    const trusted = open(settings, source, "ssl.truststore.password").flatMap((store) => store.trusted);
    return parseCertificates(source, trusted).map(pemOf);
  });
}

/** A private key, and its certificate chain with the key's own certificate first. Both are PEM. */
export interface Identity {
  readonly key: string;
  readonly cert: string;
}

/** What the client can present: one identity for each private key, in the order of the keystore. */
export function identitiesOf(settings: SecuritySettings): Identity[] {
  const [keySource, otherKey] = KEY.filter((source) => settings[source]);
  const chainSource = CHAIN.find((source) => settings[source]) ?? keySource;
  if (!chainSource) return [];
  if (otherKey) throw invalidConfig(`"${keySource}" and "${otherKey}" both give a private key: set one.`);

  const source = keySource ?? chainSource;
  const keyStores = open(settings, source, "ssl.keystore.password");
  const entries = keyStores.flatMap(({ keys }) => keys);
  if (entries.length === 0) {
    // Java accepts a JKS or PKCS#12 keystore without a key, and presents nothing. Many configs name the truststore twice.
    const isJavaKeyStore = source === "ssl.keystore.location" && keyStores[0]?.format === "keystore";
    if (isJavaKeyStore && chainSource === source) return [];
    throw invalidConfig(
      `"${source}" has no private key.${keySource ? "" : ' Give one there, or in "ssl.key.location".'}`,
    );
  }
  const chainStores = chainSource === source ? keyStores : open(settings, chainSource, "ssl.keystore.password");
  const certificates = parseCertificates(
    chainSource,
    chainStores.flatMap((store) => store.certificates),
  );
  const password = settings["ssl.key.password"] || settings["ssl.keystore.password"];
  const identityOf = (entry: KeyEntry): Identity => {
    const key = reading(`The private key in "${source}"`, "ssl.key.password", () => entry.unlock(password));
    const chain = chainOf(key, chainSource === source ? entry : {}, certificates);
    if (!chain) throw invalidConfig(`No certificate in "${chainSource}" belongs to the private key in "${source}".`);
    return {
      key: key.export({ type: "pkcs8", format: "pem" }) as string,
      cert: chain.map((der) => toPem("CERTIFICATE", der)).join(""),
    };
  };

  // A key that has another password, or no certificate, is someone else's. It is an error only if no key is usable.
  const errors: unknown[] = [];
  const identities = entries.flatMap((entry) => {
    try {
      return identityOf(entry);
    } catch (error) {
      errors.push(error);
      return [];
    }
  });
  if (identities.length === 0) throw errors[0];
  return identities;
}

/** A value that changes whenever one of the configured files does. It follows links, which Kubernetes swaps. */
export function fileVersionsOf(settings: SecuritySettings): string {
  const sources = [...TRUST, ...KEY, ...CHAIN].filter((source) => source.endsWith(".location") && settings[source]);
  return sources.map((source) => versionOf(settings[source])).join();
}

function versionOf(path: string): string {
  try {
    const stats = statSync(path);
    if (stats.isDirectory()) return filesIn(path).map(versionOf).join();
    // A pipe can be read only once.
    return stats.isFile() ? `${stats.ino} ${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}` : "";
  } catch {
    // Reading the file reports the reason.
    return "unreadable";
  }
}

function chainOf(
  key: KeyObject,
  { certificate, issuers }: Pick<KeyEntry, "certificate" | "issuers">,
  certificates: X509Certificate[],
): Buffer[] | undefined {
  const spki = spkiOf(createPublicKey(key));
  const matching = certificates.filter(({ publicKey }) => spkiOf(publicKey).equals(spki));
  // A renewed certificate may have the key of the old one, so prefer the one that the entry names.
  const own = matching.find(({ raw }) => certificate?.equals(raw)) ?? matching[0];
  if (!own) return undefined;
  if (issuers) return [own.raw, ...issuers];
  // The other formats are not ordered and may hold unrelated CAs, so build the chain by following each issuer.
  const chain = new Set([own]);
  for (const link of chain) chain.add(signerOf(link, certificates) ?? own);
  return [...chain].map(({ raw }) => raw);
}

function signerOf(certificate: X509Certificate, candidates: X509Certificate[]): X509Certificate | undefined {
  const named = candidates.filter(({ subject }) => subject === certificate.issuer);
  // A CA keeps its name when its key is replaced, so several candidates may have the issuer's name.
  return named.length > 1 ? named.find(({ publicKey }) => certificate.verify(publicKey)) : named[0];
}

type PasswordKey = "ssl.truststore.password" | "ssl.keystore.password" | "ssl.key.password";

function parseCertificates(source: Source, found: Buffer[]): X509Certificate[] {
  if (found.length === 0) throw invalidConfig(`"${source}" has no certificate in PEM, DER, PKCS#12 or JKS.`);
  return reading(`"${source}"`, "ssl.keystore.password", () => found.map((der) => new X509Certificate(der)));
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
  try {
    return (stats.isDirectory() ? filesIn(path) : [path]).map((file) => readFileUpTo(file));
  } catch (error) {
    throw new KeyStoreError(messageOf(error));
  }
}

function filesIn(directory: string): string[] {
  const paths = readdirSync(directory).map((name) => join(directory, name));
  return paths.filter((each) => statSync(each, { throwIfNoEntry: false })?.isFile());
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

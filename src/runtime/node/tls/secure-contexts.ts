import { createSecureContext, type SecureContext, type SecureVersion } from "node:tls";
import type { SecuritySettings } from "../../../common/config/security-config.ts";
import { invalidConfig } from "../../../common/config/settings.ts";
import { messageOf } from "../../../common/errors.ts";
import { fileVersionsOf, identitiesOf, trustedCertificatesOf } from "./credentials.ts";

/** A client's TLS contexts, one for each key in its keystore. They follow the files on disk. */
export class SecureContexts {
  /** Why the files, which have changed, could not be read again. The old contexts stay in use meanwhile. */
  reloadError: unknown;
  readonly #settings: SecuritySettings;
  #fileVersions: string;
  #contexts: readonly SecureContext[];

  /** Throws if the settings or the files are unusable. */
  constructor(settings: SecuritySettings) {
    this.#settings = settings;
    // Before the read, so that a change during it is noticed next time.
    this.#fileVersions = fileVersionsOf(settings);
    this.#contexts = load(settings);
  }

  /** At least one. Reads the files again if any has changed. */
  current(): readonly SecureContext[] {
    const fileVersions = fileVersionsOf(this.#settings);
    if (fileVersions === this.#fileVersions && !this.reloadError) return this.#contexts;
    this.#fileVersions = fileVersions;
    try {
      this.#contexts = load(this.#settings);
      this.reloadError = undefined;
    } catch (error) {
      // A renewal may be half done: one file is new and the other old, or a file is still being written.
      this.reloadError = error;
    }
    return this.#contexts;
  }
}

function load(settings: SecuritySettings): SecureContext[] {
  const versions = versionsOf(settings);
  const ca = trustedCertificatesOf(settings);
  const identities = identitiesOf(settings);
  const options = {
    ca,
    // Java trusts every certificate in a truststore, so many hold only an intermediate CA or the broker's certificate.
    allowPartialTrustChain: ca !== undefined,
    minVersion: versions[0],
    maxVersion: versions.at(-1),
    ciphers: listOf(settings["ssl.cipher.suites"]).map(openSslName).join(":") || undefined,
  };
  try {
    return (identities.length > 0 ? identities : [{}]).map((identity) =>
      createSecureContext({ ...options, ...identity }),
    );
  } catch (error) {
    throw invalidConfig(`The "ssl." settings cannot be used together: ${messageOf(error)}.`);
  }
}

/** The TLS versions to offer, oldest first. */
function versionsOf(settings: SecuritySettings): SecureVersion[] {
  const listed = listOf(settings["ssl.enabled.protocols"] || "TLSv1.2,TLSv1.3");
  const enabled = (["TLSv1.2", "TLSv1.3"] as const).filter((version) => listed.includes(version));
  if (enabled.length === 0) throw invalidConfig('"ssl.enabled.protocols" must include TLSv1.2 or TLSv1.3.');

  // Java offers a version only if a suite for it is listed. In librdkafka, OpenSSL's names say nothing about TLS 1.3.
  const suites = listOf(settings["ssl.cipher.suites"]);
  if (!suites.some((suite) => suite.startsWith("TLS_"))) return enabled;
  const usable = enabled.filter((version) => suites.some((suite) => versionOfSuite(suite) === version));
  if (usable.length === 0) throw invalidConfig(`"ssl.cipher.suites" has no suite for ${enabled.join(" or ")}.`);
  return usable;
}

function versionOfSuite(suite: string): SecureVersion {
  return /^TLS_(?:AES|CHACHA20)_/.test(suite) ? "TLSv1.3" : "TLSv1.2";
}

function listOf(text: string): string[] {
  return text.match(/[^\s,:]+/g) ?? [];
}

/**
 * Converts a Java cipher suite name to OpenSSL's: TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256 becomes
 * ECDHE-RSA-AES128-GCM-SHA256. TLS 1.3 suites have the same name in both.
 */
function openSslName(suite: string): string {
  if (!suite.includes("_WITH_")) return suite;
  return suite
    .replace(/^TLS_(?:RSA_(?=WITH))?|WITH_|_CBC|(?<=POLY1305)_SHA256/g, "")
    .replace("AES_", "AES")
    .replaceAll("_", "-");
}

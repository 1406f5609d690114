import { createPrivateKey, X509Certificate } from "node:crypto";
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { afterAll, describe, expect, test } from "vitest";
import { securitySettings } from "../../src/common/config/security-config.ts";
import { resolveSettings } from "../../src/common/config/settings.ts";
import { identitiesOf, trustedCertificatesOf } from "../../src/runtime/node/tls/credentials.ts";
import { toPem } from "../../src/runtime/node/tls/pem.ts";
import { SEEDED } from "../support/properties.ts";
import { fixture, KEY_PASSWORD, pem, STORE_PASSWORD } from "./credentials.ts";

const directory = mkdtempSync(join(tmpdir(), "kafka-wire-stores-"));
afterAll(() => rmSync(directory, { recursive: true }));

function saved(content: string | Uint8Array): string {
  const path = join(directory, "store");
  writeFileSync(path, content);
  return path;
}

const settingsOf = (config) => resolveSettings(securitySettings, { "security.protocol": "SSL", ...config });
const trust = (config) => trustedCertificatesOf(settingsOf(config));
const identity = (config) => identitiesOf(settingsOf(config))[0];
const truststore = (path, password = STORE_PASSWORD) =>
  trust({ "ssl.truststore.location": path, "ssl.truststore.password": password });
const keystore = (name, password = STORE_PASSWORD) => ({
  "ssl.keystore.location": fixture(name),
  "ssl.keystore.password": password,
});
const separate = (key) => ({
  "ssl.key.location": fixture(key),
  "ssl.certificate.location": fixture("client-chain.pem"),
});

describe("what to trust", () => {
  test.each([
    ["trust.jks", STORE_PASSWORD],
    ["trust.jks", ""],
    ["trust-pkcs12.jks", STORE_PASSWORD],
    ["trust-java8.p12", STORE_PASSWORD],
  ])("%s gives the certificates that keytool was given (password %j)", (name, password) => {
    expect(truststore(fixture(name), password).sort()).toEqual([pem("ca.pem"), pem("other-ca.pem")].sort());
  });

  // These are the accepted issuers of Java 17's trust manager, given the same file.
  test.each([
    ["client.jks", ["client", "other-ca"]],
    ["client-pkcs12.jks", ["client", "other-ca"]],
    ["client-openssl.p12", ["client"]],
    ["client-with-ca.p12", ["client"]],
    ["two-keys.p12", ["client", "stranger"]],
    ["two-keys.jks", ["client", "stranger"]],
  ])("of the keystore %s, each key's own certificate is trusted, and its issuers are not", (name, expected) => {
    expect(truststore(fixture(name)).sort()).toEqual(expected.map((each) => pem(`${each}.pem`)).sort());
  });

  test("a PKCS#12 file of CAs alone is trusted, unless its MAC does not match", () => {
    expect(truststore(fixture("ca-openssl.p12"))).toEqual([pem("ca.pem")]);
    expect(() => truststore(fixture("ca-openssl.p12"), "wrong")).toThrow("the password is wrong");
    const changed = readFileSync(fixture("ca-openssl.p12"));
    changed[changed.indexOf(new X509Certificate(pem("ca.pem")).raw) + 20] ^= 1;
    expect(() => truststore(saved(changed))).toThrow("or the file was changed");
  });

  test("a device that never ends is refused", () => {
    expect(() => truststore("/dev/zero")).toThrow("larger than the limit of 16 MiB");
  });

  const ca = pem("ca.pem");
  test.each([
    ["DER", readFileSync(fixture("ca.der"))],
    ["a BOM and CRLF", `\ufeff${ca.replaceAll("\n", "\r\n")}`],
    ["UTF-16", Buffer.from(`\ufeff${ca}`, "utf16le")],
    ["text around it", `0: the CA\n\nsubject=CN = ca\n${ca}\n\nverify return:1`],
    ["one line", ca.replaceAll("\n", " ")],
    ["no breaks at all", ca.replaceAll("\n", "")],
    ["breaks spelled out", ca.replaceAll("\n", "\\n")],
  ])("a certificate saved with %s", (_, content) => {
    expect(truststore(saved(content), "")).toEqual([ca]);
  });

  test("librdkafka's spellings, its directory and its probe", () => {
    cpSync(fixture("ca.pem"), join(directory, "certs/1a2b.0"));
    writeFileSync(join(directory, "certs/README"), "Not a certificate.");
    expect(trust({ "ssl.ca.location": join(directory, "certs") })).toEqual([ca]);
    expect(trust({ "ssl.ca.pem": ca })).toEqual([ca]);
    expect(trust({ "ssl.ca.location": "probe" })).toBeUndefined();
  });
});

test.each([
  ["JKS, whose key has its own password", { ...keystore("client.jks"), "ssl.key.password": KEY_PASSWORD }],
  ["PKCS#12 named .jks", keystore("client-pkcs12.jks")],
  ["PKCS#12 from Java 8", keystore("client-java8.p12")],
  ["PKCS#12 from OpenSSL 3", keystore("client-openssl.p12")],
  ["PKCS#12 from OpenSSL 1", keystore("client-openssl1.p12")],
  ["PKCS#12 with an empty password", keystore("client-no-password.p12", "")],
  ["PEM files", separate("client.key")],
  ["an encrypted key", { ...separate("client-encrypted.key"), "ssl.key.password": KEY_PASSWORD }],
  ["a key encrypted the old way", { ...separate("client-traditional.key"), "ssl.key.password": KEY_PASSWORD }],
  [
    "inline PEM in the wrong order",
    {
      "ssl.keystore.key": pem("client.key").replaceAll("\n", " "),
      "ssl.keystore.certificate.chain": pem("intermediate.pem") + pem("other-ca.pem") + pem("client.pem"),
    },
  ],
])("%s gives the client's key and its chain, and nothing else", (_, config) => {
  expect(identity(config)).toEqual({
    key: createPrivateKey(pem("client.key")).export({ type: "pkcs8", format: "pem" }),
    cert: pem("client-chain.pem"),
  });
});

test.each([
  [keystore("client.jks", "wrong"), 'the password is wrong, or the file was changed. Check "ssl.keystore.password"'],
  [keystore("client.jks"), 'the password is wrong. Check "ssl.key.password"'],
  [
    keystore("client-openssl.p12", "wrong"),
    'the password is wrong, or the file was changed. Check "ssl.keystore.password"',
  ],
  [
    keystore("client-java8.p12", "wrong"),
    'the password is wrong, or the file was changed. Check "ssl.keystore.password"',
  ],
  [keystore("client-openssl.p12", ""), 'it needs a password. Check "ssl.keystore.password"'],
  [separate("client-encrypted.key"), 'it needs a password. Check "ssl.key.password"'],
  [separate("stranger.key"), 'No certificate in "ssl.certificate.location" belongs to the private key'],
  [keystore("client.pem"), '"ssl.keystore.location" has no private key'],
  [keystore("client.key"), '"ssl.keystore.location" has no certificate'],
  [keystore("absent.jks"), "there is no file"],
  [{ "ssl.key.location": pem("client.key") }, "it must be a file's path, not its content."],
  [{ ...keystore("client.jks"), "ssl.key.pem": pem("client.key") }, "both give a private key"],
])("a mistake is named (%#)", (config, message) => {
  expect(() => identity(config)).toThrow(message);
});

test.each(["trust.jks", "trust-pkcs12.jks"])(
  "as in Java, the keystore %s, which has no key, presents nothing",
  (name) => {
    expect(identitiesOf(settingsOf(keystore(name)))).toEqual([]);
  },
);

test.each(["two-keys.p12", "two-keys.jks"])("each key of %s has its own chain", (name) => {
  const chains = identitiesOf(settingsOf(keystore(name))).map(({ cert }) => cert);
  expect(chains.sort()).toEqual([pem("stranger.pem"), pem("client-chain.pem") + pem("ca.pem")].sort());
});

test("of two CAs with one name, as after a renewal, the chain has the one that signed", () => {
  const keyIn = (name) => new X509Certificate(pem(name)).publicKey.export({ type: "spki", format: "der" });
  const twin = Buffer.from(new X509Certificate(pem("intermediate.pem")).raw);
  twin.set(keyIn("other-ca.pem"), twin.indexOf(keyIn("intermediate.pem")));
  const chain = toPem("CERTIFICATE", twin) + pem("client-chain.pem");
  expect(identity({ "ssl.key.pem": pem("client.key"), "ssl.certificate.pem": chain }).cert).toBe(
    pem("client-chain.pem"),
  );
});

describe("a PEM key in the older ciphers that Java needs", () => {
  const opened = (name, password = KEY_PASSWORD) =>
    identity({
      "ssl.key.pem": toPem("ENCRYPTED PRIVATE KEY", Buffer.from(OLD_KEYS[name], "base64")),
      "ssl.certificate.pem": pem("stranger.pem"),
      "ssl.key.password": password,
    });
  // openssl pkcs8 -topk8 -v1 NAME, of a key that no certificate has.
  const OLD_KEYS = {
    "PBE-SHA1-3DES":
      "MFgwHAYKKoZIhvcNAQwBAzAOBAjTpDNdbYm37AICCAAEOF9OwxsRFdZJz/8lObgP+/Rr9XzWAao1RmE/ovg8blorvomgO7p4lR0FURB5+y+5NnU7wmnmVVi4",
    "PBE-SHA1-RC2-40":
      "MFgwHAYKKoZIhvcNAQwBBjAOBAjKH//p9WNKVwICCAAEOPWbwT8HZs8+S0tC9qWP7q4nMf56FxamAgId34n3wxUdII33egy1rk6hHiWDoOaWwT1UxJM0p6Jv",
    "PBE-MD5-DES":
      "MFcwGwYJKoZIhvcNAQUDMA4ECBaXJQuCU5+hAgIIAAQ4txYhhsqOVFa47qTs9e/6wjHiU4QxPkzZvKIoCwr7PwcQEjWfUTTYLQzXfvtNW9Wc4wWsSvhQpXU=",
  };

  test.each(["PBE-SHA1-3DES", "PBE-SHA1-RC2-40"])("%s is opened, with its password only", (name) => {
    expect(() => opened(name)).toThrow("belongs to the private key");
    expect(() => opened(name, "wrong")).toThrow("the password is wrong");
  });

  test("one that is not supported is not blamed on the password", () => {
    expect(() => opened("PBE-MD5-DES")).toThrow("its cipher is not supported");
  });
});

test("a damaged store gives certificates or an error of ours", () => {
  const files = ["trust.jks", "ca.der", "client-chain.pem", "client-no-password.p12"].map((name) =>
    readFileSync(fixture(name)),
  );
  fc.assert(
    fc.property(fc.constantFrom(...files), fc.nat(), fc.nat(255), fc.boolean(), (file, at, byte, isCut) => {
      const bytes = Buffer.from(isCut ? file.subarray(0, at % file.length) : file);
      if (!isCut) bytes[at % Math.min(file.length, 200)] = byte;
      let outcome;
      try {
        outcome = truststore(saved(bytes), "")[0];
      } catch (error) {
        outcome = `${error.code} ${error.message}`;
      }
      expect(outcome).toMatch(/^-----BEGIN CERTIFICATE|^INVALID_CONFIG "ssl.truststore.location" /);
    }),
    SEEDED,
  );
});

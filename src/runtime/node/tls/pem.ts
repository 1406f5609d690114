import { createPrivateKey } from "node:crypto";
import { Der } from "./der.ts";
import { type KeyEntry, type KeyStore, withPassword } from "./key-store.ts";
import { decryptKey, PBES2 } from "./password-encryption.ts";

const BLOCK = /-----BEGIN ([A-Z ]+)-----((?:[^-]|-(?!-))*)-----END/g;

/**
 * Also accepts PEM that is on one line (from a properties file), has a literal `\n` (from a shell), or is in UTF-16.
 */
export function readPem(bytes: Buffer): KeyStore {
  const certificates: Buffer[] = [];
  const keys: KeyEntry[] = [];
  const text = bytes
    .toString("latin1")
    .replaceAll("\0", "")
    .replace(/\\[nr]/g, "\n");
  for (const [, label = "", body = ""] of text.matchAll(BLOCK)) {
    // OpenSSL's older way to encrypt a key.
    const [headers = "", cipher] = /^\s*Proc-Type:\s*\S+\s+DEK-Info:\s*(\S+)/.exec(body) ?? [];
    const der = Buffer.from(body.slice(headers.length), "base64");
    if (label === "CERTIFICATE") certificates.push(der);
    if (!label.endsWith("PRIVATE KEY")) continue;
    const key = toPem(label, der, cipher && `Proc-Type: 4,ENCRYPTED\nDEK-Info: ${cipher}\n\n`);
    const unlock = (passphrase: string) => {
      const encrypted = label.startsWith("ENCRYPTED") && new Der(der);
      // The runtime lacks most older ciphers, and its error for them looks like a wrong password. So decrypt those
      // here.
      if (encrypted && encrypted.at(0, 0).hex !== PBES2) return decryptKey(encrypted, passphrase);
      return encrypted || cipher
        ? withPassword(passphrase, () => createPrivateKey({ key, passphrase }))
        : createPrivateKey(key);
    };
    keys.push({ unlock });
  }
  return { format: "certificates", certificates, trusted: certificates, keys };
}

export function toPem(label: string, der: Buffer, headers = ""): string {
  const lines = der.toString("base64").replace(/.{1,64}/g, "$&\n");
  return `-----BEGIN ${label}-----\n${headers}${lines}-----END ${label}-----\n`;
}

import { createDecipheriv, createHash, createHmac, type KeyObject, pbkdf2Sync } from "node:crypto";
import type { Der } from "./der.ts";
import { fromPkcs8, KeyStoreError, withPassword } from "./key-store.ts";
import { decryptRc2 } from "./rc2.ts";

export const PBES2 = "2a864886f70d01050d";
const SHA1_AND_3DES = "2a864886f70d010c0103";
const SHA1_AND_RC2_40 = "2a864886f70d010c0106";
const HMACS: Record<string, string> = {
  "2a864886f70d0207": "sha1",
  "2a864886f70d0209": "sha256",
  "2a864886f70d020b": "sha512",
};
const DIGESTS: Record<string, string> = {
  "2b0e03021a": "sha1",
  "608648016503040201": "sha256",
  "608648016503040202": "sha384",
  "608648016503040203": "sha512",
  "608648016503040204": "sha224",
};
const AES_BITS: Record<string, number> = { "608648016503040102": 128, "60864801650304012a": 256 };
/** The same limit as in Java. */
const MAX_ITERATIONS = 5_000_000;

/** Decrypts part of a PKCS#12 file. `scheme` is the AlgorithmIdentifier that describes the encryption. */
export function decrypt(scheme: Der, data: Buffer, password: string): Buffer {
  const [name, parameters] = [scheme.at(0).hex, scheme.at(1)];
  const derive = (purpose: number, length: number) =>
    pkcs12Key("sha1", password, parameters.at(0).octets, iterationsOf(parameters.at(1)), purpose, length);
  if (name === SHA1_AND_RC2_40) return decryptRc2(derive(1, 5), derive(2, 8), data);
  if (name === SHA1_AND_3DES) return decipher("des-ede3-cbc", derive(1, 24), derive(2, 8), data);
  if (name === PBES2) {
    const derivation = parameters.at(0, 1);
    const hmac = derivation.children.find(({ children }) => children.length > 0);
    const [hash, bits] = [hmac ? HMACS[hmac.at(0).hex] : "sha1", AES_BITS[parameters.at(1, 0).hex]];
    if (hash && bits) {
      const key = pbkdf2Sync(password, derivation.at(0).octets, iterationsOf(derivation.at(1)), bits / 8, hash);
      return decipher(`aes-${bits}-cbc`, key, parameters.at(1, 1).octets, data);
    }
  }
  throw new KeyStoreError("its cipher is not supported; export it again with AES-256");
}

/** Decrypts an EncryptedPrivateKeyInfo (RFC 5208). */
export function decryptKey(encrypted: Der, password: string): KeyObject {
  return withPassword(password, () => fromPkcs8(decrypt(encrypted.at(0), encrypted.at(1).octets, password)));
}

/** Throws unless a PKCS#12 file's MAC matches. A MAC of a kind that Java 17 lacks too, such as PBMAC1, is skipped. */
export function checkMac(mac: Der, content: Buffer, password: string): void {
  const hash = DIGESTS[mac.at(0, 0, 0).hex];
  if (!hash) return;
  const iterations = mac.children[2] ? iterationsOf(mac.children[2]) : 1;
  const key = pkcs12Key(hash, password, mac.at(1).octets, iterations, 3, createHash(hash).digest().length);
  if (createHmac(hash, key).update(content).digest().equals(mac.at(0, 1).octets)) return;
  throw new KeyStoreError("the password is wrong, or the file was changed");
}

function decipher(algorithm: string, key: Buffer, iv: Buffer, data: Buffer): Buffer {
  const cipher = createDecipheriv(algorithm, key, iv);
  return Buffer.concat([cipher.update(data), cipher.final()]);
}

function iterationsOf({ number: iterations }: Der): number {
  if (iterations <= MAX_ITERATIONS) return iterations;
  throw new KeyStoreError(`it asks for more than ${MAX_ITERATIONS} iterations`);
}

/** RFC 7292, appendix B.2. `purpose` is 1 for a key, 2 for an IV and 3 for a MAC's key. */
function pkcs12Key(
  hash: string,
  password: string,
  salt: Buffer,
  iterations: number,
  purpose: number,
  length: number,
): Buffer {
  const BLOCK = hash === "sha384" || hash === "sha512" ? 128 : 64;
  const repeated = (bytes: Buffer) => Buffer.alloc(Math.ceil(bytes.length / BLOCK) * BLOCK, bytes);
  const input = Buffer.concat([salt, Buffer.from(`${password}\0`, "utf16le").swap16()].map(repeated));
  let key = Buffer.alloc(0);
  while (key.length < length) {
    let digest: Buffer = Buffer.concat([Buffer.alloc(BLOCK, purpose), input]);
    for (let left = iterations; left > 0; left--) digest = createHash(hash).update(digest).digest();
    key = Buffer.concat([key, digest]);
    // Treat each block of the input as one big number, and add the repeated digest plus 1 to it.
    for (let at = input.length - 1, sum = 0; at >= 0; at--) {
      const place = at % BLOCK;
      sum = input.readUInt8(at) + digest.readUInt8(place % digest.length) + (place === BLOCK - 1 ? 1 : sum >> 8);
      input[at] = sum;
    }
  }
  return key.subarray(0, length);
}

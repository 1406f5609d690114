import { Der } from "./der.ts";
import { readJks } from "./jks.ts";
import { type KeyStore, KeyStoreError } from "./key-store.ts";
import { readPem } from "./pem.ts";
import { readPkcs12 } from "./pkcs12.ts";

const JKS = "feedfeed";
const JCEKS = "cececece";
const INTEGER = 2;

/** Detects the format from the content, because keytool writes PKCS#12 or JKS under any file name. */
export function readKeyStore(bytes: Buffer, password: string): KeyStore {
  const start = bytes.toString("hex", 0, 4);
  if (start === JKS) return readJks(bytes, password);
  if (start === JCEKS) throw new KeyStoreError("JCEKS is not supported; convert it with keytool -importkeystore");
  // DER and PKCS#12 files start with a SEQUENCE of long or indefinite length. No text file starts with those bytes.
  if (!start.startsWith("308")) return readPem(bytes);
  const file = new Der(bytes);
  if (file.at(0).tag === INTEGER) return readPkcs12(file, password);
  return { format: "certificates", certificates: [file.bytes], trusted: [file.bytes], keys: [] };
}

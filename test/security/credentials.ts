import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

/** A file that fixtures/tls/make.sh made. */
export const fixture = (name: string) => fileURLToPath(new URL(`../../fixtures/tls/${name}`, import.meta.url));
export const pem = (name: string) => readFileSync(fixture(name), "utf8");

export const STORE_PASSWORD = "store-Secret-7f3a";
export const KEY_PASSWORD = "key-Secret-91c4";
export const PASSWORD = "login-Secret-5be2";

export const TRUST = { "ssl.truststore.location": fixture("ca.pem") };

export function login(mechanism: string, username = "alice", password = PASSWORD) {
  return { "sasl.mechanism": mechanism, "sasl.username": username, "sasl.password": password };
}

/** A token that a broker's default, unsecured validator takes. */
export function unsecuredToken(subject: string, lifetimeSeconds: number): string {
  const now = Date.now() / 1000;
  const parts = [{ alg: "none" }, { sub: subject, iat: now - 1, exp: now + lifetimeSeconds }];
  return `${parts.map((part) => Buffer.from(JSON.stringify(part)).toString("base64url")).join(".")}.`;
}

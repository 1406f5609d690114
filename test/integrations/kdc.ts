import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { devNull, tmpdir } from "node:os";
import { join } from "node:path";
import { vi } from "vitest";
import { Janitor } from "../../tools/kafka/janitor.ts";
import { HOST } from "../../tools/kafka/plan.ts";
import { freePort } from "../../tools/kafka/ports.ts";
import { requireProgram } from "../debug/tools.ts";

export const REALM = "EXAMPLE.TEST";

/** MIT's KDC on loopback, with all its files in a temporary directory. Nothing is looked up in DNS. */
export async function startKdc() {
  const program = (name: string, debian: string) =>
    requireProgram([name, `/usr/sbin/${name}`], `apt install ${debian}`);
  const directory = mkdtempSync(join(tmpdir(), "kafka-wire-kdc-"));
  const janitor = new Janitor(directory);
  const path = (name: string) => join(directory, name);
  const address = `${HOST}:${await freePort()}`;
  const config = path("krb5.conf");
  writeFileSync(path("kdc.log"), "");
  writeFileSync(
    config,
    `[libdefaults]
      default_realm = ${REALM}
      dns_lookup_kdc = false
      dns_lookup_realm = false
      dns_uri_lookup = false
      dns_canonicalize_hostname = false
      rdns = false
      qualify_shortname = ""
      udp_preference_limit = 1
      default_client_keytab_name = ${path("none.keytab")}
    [realms]
      ${REALM} = {
        kdc = ${address}
        kdc_listen = ${address}
        kdc_tcp_listen = ${address}
        database_name = ${path("principals")}
        key_stash_file = ${path("stash")}
      }
    [logging]
      kdc = FILE:${path("kdc.log")}
    `.replace(/^ +/gm, ""),
  );
  const env = { ...process.env, KRB5_CONFIG: config, KRB5_KDC_PROFILE: devNull, KRB5CCNAME: "MEMORY:tools" };
  const run = (name: string, debian: string, ...args: string[]) =>
    execFileSync(program(name, debian), args, { env, stdio: "pipe" });
  const kadmin = (...args: string[]) => run("kadmin.local", "krb5-admin-server", ...args);
  const count = (pattern: string) => readFileSync(path("kdc.log"), "utf8").split(new RegExp(pattern)).length - 1;

  let kdc: ReturnType<typeof spawn>;
  async function start() {
    const starts = count("commencing operation");
    kdc = janitor.watch(spawn(program("krb5kdc", "krb5-kdc"), ["-n"], { env, stdio: "ignore" }));
    await vi.waitUntil(() => count("commencing operation") > starts, 60_000);
  }

  run("kdb5_util", "krb5-kdc", "create", "-s", "-P", "master-key");
  await start();
  return {
    config,
    path,
    start,
    async stop() {
      kdc.kill();
      await once(kdc, "exit");
    },
    /** Gives the principal's keytab. */
    addPrincipal(name: string, ...flags: string[]): string {
      const keytab = path(`${name.replace("/", "-")}.keytab`);
      kadmin("addprinc", "-randkey", ...flags, name);
      kadmin("ktadd", "-k", keytab, name);
      return keytab;
    },
    kinit: (name: string, cache: string) => run("kinit", "krb5-user", "-c", cache, "-kt", path(`${name}.keytab`), name),
    /** How many ticket-granting tickets the principal has been given. */
    ticketsOf: (name: string) => count(`AS_REQ.*ISSUE.* ${name}@`),
    destroy: () => janitor.sweep(),
  };
}

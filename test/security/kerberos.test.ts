import fc from "fast-check";
import { afterEach, describe, expect, test, vi } from "vitest";
import { clientSettings } from "../../src/common/config/client-config.ts";
import { resolveSettings } from "../../src/common/config/settings.ts";
import { mechanismOf } from "../../src/network/sasl/mechanisms.ts";
import { ManualClock } from "../support/manual-clock.ts";
import { SEEDED } from "../support/properties.ts";

afterEach(() => void vi.unstubAllEnvs());

const base64 = (text: string) => Buffer.from(text, "latin1").toString("base64");

/** Has the shape of the `kerberos` package, and wraps nothing. test/integrations runs the real one. */
function scriptedLibrary(username = "alice@EXAMPLE.TEST") {
  return {
    initializeClient: vi.fn(async (_service: string, _options: object) => ({
      contextComplete: false,
      username,
      async step(challenge: string) {
        if (challenge === "" && !this.isStarted) {
          this.isStarted = true;
          return base64("ticket");
        }
        if (challenge !== base64("proof")) throw new Error("Invalid token was supplied");
        this.contextComplete = true;
        return null;
      },
      wrap: async (message: string) => message,
      unwrap: async (message: string) => message,
    })),
  };
}

function mechanismFor(config: object) {
  const base = { "bootstrap.servers": "a.test:1", "security.protocol": "SASL_SSL" };
  const settings = resolveSettings(clientSettings, { ...base, "sasl.kerberos.library": scriptedLibrary(), ...config });
  return mechanismOf(settings, new ManualClock());
}

async function converse(mechanism, answers = ["proof", "\x01\0\x10\0"], signal = new AbortController().signal) {
  const said = [];
  const exchange = async (bytes) => Buffer.from(answers[said.push(Buffer.from(bytes).toString("latin1")) - 1] ?? "");
  await mechanism.authenticate({ host: "a.test", port: 1, exchange, signal });
  return said;
}

const jaas = (options: string) => ({
  "sasl.jaas.config": `com.sun.security.auth.module.Krb5LoginModule required ${options};`,
});

describe("the exchange", () => {
  test("sends the ticket, and then chooses no security layer", async () => {
    expect(await converse(mechanismFor({}))).toEqual(["ticket", "", "\x01\0\0\0"]);
  });

  test.each([
    [["forgery"], "may be an impostor"],
    [[""], "may be an impostor"],
    [["proof", "\x04\0\x10\0"], "requires a SASL security layer"],
    [["proof", ""], "requires a SASL security layer"],
  ])("a broker that answers %j is refused", async (answers, message) => {
    await expect(converse(mechanismFor({}), answers)).rejects.toThrow(message);
  });

  test.each(["bob", "ali", "alice@OTHER.TEST"])("alice's ticket is not used for %s", async (principal) => {
    await expect(converse(mechanismFor({ "sasl.kerberos.principal": principal }))).rejects.toThrow(
      `The ticket is that of alice@EXAMPLE.TEST, and the principal must be ${principal}.`,
    );
  });

  test("a process asks for one ticket at a time, and for none for a closed connection", async () => {
    const library = scriptedLibrary();
    let giveUp: (error: Error) => void;
    const isAsked = new Promise((resolve) =>
      library.initializeClient.mockImplementationOnce(() => {
        resolve(true);
        return new Promise((_, reject) => (giveUp = reject));
      }),
    );
    const closed = new AbortController();
    const outcomes = Promise.allSettled(
      [undefined, closed.signal, undefined].map((signal) =>
        converse(mechanismFor({ "sasl.kerberos.library": library }), undefined, signal),
      ),
    );
    await isAsked;
    await new Promise(setImmediate);
    expect(library.initializeClient).toHaveBeenCalledTimes(1);
    closed.abort("closed");
    giveUp(new Error("Cannot contact any KDC for realm 'EXAMPLE.TEST'"));
    expect(await outcomes).toMatchObject([
      { reason: { retriable: true } },
      { reason: "closed" },
      { status: "fulfilled" },
    ]);
    expect(library.initializeClient).toHaveBeenCalledTimes(2);
  });
});

describe("the settings", () => {
  test.each([
    [{}, "kafka", {}],
    [{ "sasl.mechanism": "gssapi", "sasl.kerberos.service.name": "broker" }, "broker", {}],
    [jaas('useTicketCache=true serviceName="broker" ticketCache="/run/cache"'), "broker", {}],
    [jaas('useKeyTab=true storeKey=true keyTab="/a.keytab" principal="alice"'), "kafka", { principal: "alice" }],
    [jaas("useTicketCache=TRUE doNotPrompt=true renewTGT=false debug=false client=true"), "kafka", {}],
    [{ "sasl.kerberos.keytab": "FILE:/a.keytab", "sasl.kerberos.principal": "alice" }, "kafka", { principal: "alice" }],
    [{ "sasl.kerberos.kinit.cmd": "/usr/bin/kinit", "sasl.kerberos.ticket.renew.jitter": "0.05" }, "kafka", {}],
  ])("%j reaches the library", async (config, service, options) => {
    vi.stubEnv("KRB5_CLIENT_KTNAME", "/a.keytab").stubEnv("KRB5CCNAME", "FILE:/run/cache");
    const library = scriptedLibrary();
    await converse(mechanismFor({ ...config, "sasl.kerberos.library": library }));
    expect(library.initializeClient).toHaveBeenCalledWith(`${service}@a.test`, options);
  });

  const WITHOUT = { "sasl.kerberos.library": undefined };
  test.each([
    [{ ...WITHOUT, "sasl.mechanism": "GSSAPI" }, 'Install the npm package "kerberos"'],
    [{ ...WITHOUT, "sasl.kerberos.service.name": "kafka" }, 'Install the npm package "kerberos"'],
    [{ ...WITHOUT, ...jaas("useTicketCache=true") }, 'Install the npm package "kerberos"'],
    [{ "sasl.kerberos.library": "kerberos" }, "itself, as an import gives it"],
    [{ "sasl.kerberos.service.nam": "kafka" }, 'Did you mean "sasl.kerberos.service.name"'],
    [{ "sasl.kerberos.service.name": "kafka/a.test@EXAMPLE.TEST" }, "only the first part"],
    [{ "sasl.kerberos.service.name": "a", ...jaas("useTicketCache=true serviceName=b") }, "differ"],
    [{ "sasl.kerberos.kinit.cmd": "kinit -k -t a.keytab alice" }, "no command is run"],
    [{ "sasl.kerberos.keytab": "/b.keytab", "sasl.kerberos.principal": "alice" }, "Set KRB5_CLIENT_KTNAME"],
    [{ "sasl.password": "hunter2" }, 'does not use "sasl.password"'],
    [{ "sasl.mechanism": "GSSAPI", "sasl.jaas.config": "PlainLoginModule required;" }, "must be Krb5LoginModule"],
    [jaas('useKeyTab=true keyTab="/b.keytab" principal=alice'), "Set KRB5_CLIENT_KTNAME"],
    [jaas('useKeyTab=true keyTab="/a.keytab"'), "A keytab needs"],
    [jaas('useTicketCache=true keyTab="/a.keytab" principal=alice'), "keyTab needs useKeyTab=true"],
    [jaas('useTicketCache=true ticketCache="/other"'), "Set KRB5CCNAME"],
    [jaas("principal=alice"), "needs useKeyTab=true or useTicketCache=true"],
    [jaas("useTicketCache=yes"), "useTicketCache must be true or false"],
    [jaas("useTicketCache=true renewTGT=true"), "remove renewTGT=true"],
    [jaas("useTicketCache=true isInitiator=false"), "remove isInitiator=false"],
    [jaas("useKeytab=true"), "though useKeyTab is"],
  ])("%j is refused", (config, message) => {
    vi.stubEnv("KRB5_CLIENT_KTNAME", "/a.keytab").stubEnv("KRB5CCNAME", undefined);
    expect(() => mechanismFor(config)).toThrow(message);
  });

  test("any unknown option is refused, and not repeated", () => {
    fc.assert(
      fc.property(fc.stringMatching(/^hunter2[a-zA-Z]{0,8}$/), (word) => {
        expect(() => mechanismFor(jaas(`useTicketCache=true ${word}=${word}`))).toThrow(
          /^(?!.*hunter2).*option 2 is not one of Krb5LoginModule/,
        );
      }),
      SEEDED,
    );
  });
});

import { encodeUtf8 } from "../../common/bytes.ts";
import type { SecuritySettings } from "../../common/config/security-config.ts";
import { invalidConfig } from "../../common/config/settings.ts";
import type { SaslMechanism } from "../../common/sasl.ts";
import type { Clock } from "../../common/time/clock.ts";
import { rethrowWithAdvice } from "./authentication-error.ts";
import { ClientCredentials } from "./client-credentials.ts";
import { gssapi } from "./gssapi.ts";
import { type LoginModule, parseJaas } from "./jaas.ts";
import { kerberosConfigOf } from "./kerberos-config.ts";
import { oauthBearer } from "./oauthbearer.ts";
import { scram } from "./scram.ts";

type Options = LoginModule["options"];

const BY_LOGIN_MODULE = new Map([
  ["PlainLoginModule", "PLAIN"],
  ["OAuthBearerLoginModule", "OAUTHBEARER"],
  ["Krb5LoginModule", "GSSAPI"],
  ["IAMLoginModule", "AWS_MSK_IAM"],
]);

/** The SASL mechanism that the config selects, with its credentials. */
export function mechanismOf(settings: SecuritySettings, clock: Clock): SaslMechanism {
  const given = settings["sasl.mechanism"];
  if (typeof given !== "string") return given;
  const module = settings["sasl.jaas.config"] ? parseJaas(settings["sasl.jaas.config"]) : undefined;
  const options: Options = module?.options ?? new Map();
  const hasTokens = settings["sasl.oauthbearer.token.provider"] || settings["sasl.oauthbearer.token.endpoint.url"];
  const hasKerberos = settings["sasl.kerberos.library"] || settings["sasl.kerberos.service.name"];
  const byModule = module ? BY_LOGIN_MODULE.get(module.name) : hasKerberos && "GSSAPI";
  const name = given.toUpperCase() || (hasTokens ? "OAUTHBEARER" : byModule);

  switch (name) {
    case "PLAIN":
      return plain(...usernameAndPassword(settings, options));
    case "SCRAM-SHA-256":
    case "SCRAM-SHA-512":
      return scram(name, ...usernameAndPassword(settings, options), options.get("tokenauth")?.toLowerCase() === "true");
    case "OAUTHBEARER":
      return oauthMechanism(settings, options, clock);
    case "GSSAPI":
      return gssapi(kerberosConfigOf(settings, module));
    case "AWS_MSK_IAM":
      throw invalidConfig('For MSK IAM, use OAUTHBEARER, with AWS\'s signer as "sasl.oauthbearer.token.provider".');
    default:
      throw invalidConfig(
        `"sasl.mechanism" ${name ? "is not valid" : "is missing"}: it must be "PLAIN", "SCRAM-SHA-256", ` +
          '"SCRAM-SHA-512", "OAUTHBEARER", "GSSAPI", or a mechanism of your own.',
      );
  }
}

function plain(username: string, password: string): SaslMechanism {
  return {
    name: "PLAIN",
    async authenticate({ exchange }) {
      const addAdvice = rethrowWithAdvice(password, "Check the user name and the password.");
      await exchange(encodeUtf8(`\0${username}\0${password}`)).catch(addAdvice);
    },
  };
}

function usernameAndPassword(settings: SecuritySettings, options: Options): [username: string, password: string] {
  const username = settings["sasl.username"] || options.get("username");
  const password = settings["sasl.password"] || options.get("password");
  if (username && password) return [username, password];
  const missing = username ? "password" : "username";
  throw invalidConfig(`"sasl.${missing}" is missing: set it, or give a ${missing} in "sasl.jaas.config".`);
}

function oauthMechanism(settings: SecuritySettings, options: Options, clock: Clock): SaslMechanism {
  const listed = settings["sasl.oauthbearer.extensions"].split(",").filter((pair) => pair.trim() !== "");
  const extensions = Object.fromEntries([
    ...[...options].flatMap(([key, value]) =>
      key.startsWith("extension_") ? [[key.replace("extension_", ""), value]] : [],
    ),
    ...listed.map((pair) => pair.split(/=(.*)/s, 2).map((part) => part.trim())),
  ]);
  const provider = settings["sasl.oauthbearer.token.provider"];
  if (provider) return oauthBearer({ get: async () => provider(), invalidate() {} }, extensions);

  const strimzi = (option: string) => options.get(`oauth.${option}`);
  const credential = (part: "id" | "secret", option: string) => {
    const key = `sasl.oauthbearer.client.credentials.client.${part}` as const;
    const value = settings[key] || options.get(option) || strimzi(`client.${part}`);
    if (!value) throw invalidConfig(`"${key}" is missing: set it, or give a ${option} in "sasl.jaas.config".`);
    return settings["sasl.oauthbearer.header.urlencode"] ? encodeURIComponent(value) : value;
  };
  const url = settings["sasl.oauthbearer.token.endpoint.url"] || strimzi("token.endpoint.uri");
  if (!url) {
    throw invalidConfig(
      'OAUTHBEARER needs "sasl.oauthbearer.token.provider" or "sasl.oauthbearer.token.endpoint.url".',
    );
  }
  const scope = settings["sasl.oauthbearer.scope"] || options.get("scope") || strimzi("scope");
  const client = {
    id: credential("id", "clientId"),
    secret: credential("secret", "clientSecret"),
    scope,
    audience: strimzi("audience"),
  };
  return oauthBearer(new ClientCredentials(url, client, clock), extensions);
}

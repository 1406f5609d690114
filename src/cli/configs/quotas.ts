// Users, clients and IP addresses have quotas, and users also have SCRAM credentials.
import { hasCode } from "../../common/errors.ts";
import { didYouMean } from "../../common/nearest.ts";
import type { AdminClient } from "../../index.ts";
import { usageError } from "../flags.ts";
import { floatingPointText } from "../format/java-text.ts";
import { outcomesOf } from "../outcomes.ts";
import type { Report } from "../report.ts";
import type { Changes } from "./changes.ts";
import type { Entity } from "./entities.ts";

const PARTS = [
  { type: "users", field: "user", label: "user-principal" },
  { type: "clients", field: "clientId", label: "client-id" },
  { type: "ips", field: "ip", label: "ip" },
] as const;

const CLIENT_QUOTAS = ["producer_byte_rate", "consumer_byte_rate", "request_percentage", "controller_mutation_rate"];
const IP_QUOTAS = ["connection_creation_rate"];
const MECHANISMS = ["SCRAM-SHA-256", "SCRAM-SHA-512"] as const;

type Mechanism = (typeof MECHANISMS)[number];
type QuotaEntity<Any = never> = { [Field in (typeof PARTS)[number]["field"]]?: string | null | Any };

const isMechanism = (key: string): key is Mechanism => MECHANISMS.includes(key as Mechanism);

/** `true` stands for any name. */
function filterOf(entities: Entity[]): QuotaEntity<true> {
  const fieldOf = (type: string) => PARTS.find((part) => part.type === type)?.field;
  return Object.fromEntries(entities.map(({ type, name = true }) => [fieldOf(type), name]));
}

export async function alterQuotas(admin: AdminClient, entities: Entity[], changes: Changes): Promise<void> {
  const entity = filterOf(entities) as QuotaEntity;
  const user = entities.length === 1 ? entity.user : undefined;
  const keys = [...Object.keys(changes.set), ...changes.delete];
  if (keys.some(isMechanism)) {
    if (!user) throw usageError("SCRAM credentials belong to one named user, with no client.");
    if (keys.every(isMechanism)) return alterCredentials(admin, user, changes);
    throw usageError("Change SCRAM credentials in a command of their own, as SCRAM-SHA-256=[password=...].");
  }
  const known = "ip" in entity ? IP_QUOTAS : CLIENT_QUOTAS;
  const unknown = keys.find((key) => !known.includes(key));
  if (unknown !== undefined) {
    const names = user ? [...known, ...MECHANISMS] : known;
    throw usageError(`The configs of ${entities[0]?.type} are ${names.join(", ")}.${didYouMean(unknown, names)}`);
  }
  const set = Object.fromEntries(Object.entries(changes.set).map(([key, text]) => [key, parseQuota(key, text)]));
  if (changes.delete.length > 0) {
    const [current] = await admin.describeClientQuotas(entity, { strict: true });
    const unset = changes.delete.filter((key) => current?.quotas[key] === undefined);
    if (unset.length > 0) throw usageError(`Invalid config(s): ${unset}. Only a quota that is set can be deleted.`);
  }
  await admin.alterClientQuotas([{ entity, set, delete: changes.delete }]);
}

function parseQuota(key: string, text: string): number {
  if (/^\+?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?$/i.test(text.trim())) return Number(text);
  throw usageError(`${key} takes a positive number with no unit, such as 1048576.`);
}

async function alterCredentials(admin: AdminClient, user: string, changes: Changes): Promise<void> {
  await admin.alterUserScramCredentials([
    ...changes.delete.map((key) => ({ user, mechanism: key as Mechanism, delete: true as const })),
    ...Object.entries(changes.set).map(([key, text]) => ({
      user,
      mechanism: key as Mechanism,
      ...parseCredential(key, text),
    })),
  ]);
}

export function parseCredential(key: string, text: string): { password: string; iterations?: number } {
  // A file needs no brackets, but people copy them from the command line.
  const inner = /^\[(.*)\]$/s.exec(text)?.[1] ?? text;
  const [, iterations = "-1", password] = /^(?:iterations=(-1|\d+),\s*)?password=(.+)$/s.exec(inner) ?? [];
  // In the other order, Kafka's tool makes the iterations a part of the password.
  if (password === undefined || /,\s*iterations=\d+$/.test(password)) {
    throw usageError(`Write ${key}=[password=...] or ${key}=[iterations=8192,password=...], in that order.`);
  }
  return iterations === "-1" ? { password } : { password, iterations: Number(iterations) };
}

export async function describeQuotas(admin: AdminClient, entities: Entity[], report: Report): Promise<void> {
  const filter = filterOf(entities);
  const found = await admin.describeClientQuotas(filter, { strict: true });
  await report.print(found, () =>
    found.map(({ entity, quotas }) => {
      const values = Object.entries(quotas).map(([key, value]) => `${key}=${floatingPointText(value, Number)}`);
      return `Quota configs for ${entityText(entity)} are ${values.sort().join(", ")}`;
    }),
  );
  if (entities.length > 1 || !filter.user) return;
  const outcomes = await outcomesOf(
    admin.describeUserScramCredentials(filter.user === true ? undefined : [filter.user]),
  );
  const users = report.successes(outcomes.filter((outcome) => !hasCode(outcome, "RESOURCE_NOT_FOUND")));
  await report.print(
    users.map(({ user, credentials }) => ({ entity: { user }, credentials })),
    () =>
      users.map(({ user, credentials }) => {
        const values = credentials.map(({ mechanism, iterations }) => `${mechanism}=iterations=${iterations}`);
        return `SCRAM credential configs for user-principal '${user}' are ${values.join(", ")}`;
      }),
  );
}

function entityText(entity: QuotaEntity): string {
  return PARTS.filter(({ field }) => entity[field] !== undefined)
    .map(({ field, label }) => (entity[field] ? `${label} '${entity[field]}'` : `the default ${label}`))
    .join(", ");
}

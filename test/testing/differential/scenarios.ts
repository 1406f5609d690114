import { classicGroups } from "./classic-groups.ts";
import { consumerGroups } from "./consumer-groups.ts";
import { lifecycle } from "./lifecycle.ts";
import { logs } from "./logs.ts";
import { mixedGroups } from "./mixed-groups.ts";
import { Session } from "./session.ts";
import { shareGroups } from "./share-groups.ts";
import { topics } from "./topics.ts";
import { transactions } from "./transactions.ts";

export const SCENARIOS = {
  topics,
  logs,
  transactions,
  classicGroups,
  consumerGroups,
  mixedGroups,
  shareGroups,
  lifecycle,
};

export async function transcriptOf(scenario, seed: number, servers: string, isReal: boolean) {
  const session = new Session(servers, isReal, seed);
  try {
    await scenario(session);
  } finally {
    session.close();
  }
  return session.transcript;
}
